package show

import (
	"io"

	"weft/internal/api"
)

func disabled(d *api.Disabled) string {
	return "disabled for " + age(d.Since) + when(d.Reason != "", ": "+d.Reason)
}

// DisabledPorts lists them.
func DisabledPorts(w io.Writer, ports []api.SwitchPort) {
	rows := table{{"PORT", "TO", "STATE", "FOR", "REASON"}}
	for _, p := range ports {
		if p.Disabled == nil {
			rows.add(End(p.End), peer(p.Peer), p.State, "-", "(not by this weft's command, so a reboot of the switch may end it)")
		} else {
			rows.add(End(p.End), peer(p.Peer), p.State, age(p.Disabled.Since), p.Disabled.Reason)
		}
	}
	rows.writeOr(w, "No port is disabled.")
}

// Port says what an action has made of one.
func Port(w io.Writer, o api.PortOutcome, action string) {
	port, link := withGUID(o.End), "its link"
	if o.Peer != nil {
		link += " to " + withGUID(*o.Peer)
	}
	done := when(action == api.Enable, "enabled") + when(action == api.Reset, "reset")
	switch {
	case action == api.Disable && o.State == "absent":
		Line(w, "%s is absent, and is disabled when it returns.", port)
	case action == api.Disable && !o.Changed:
		Line(w, "%s was disabled already.", port)
	case action == api.Disable:
		Line(w, "%s is disabled%s. It stays so until 'weft port enable'.", port, when(o.Peer != nil, ", and "+link+" is down"))
	case o.State == "absent":
		Line(w, "%s is absent, and is no longer kept disabled. If 'weft port' lists it when it returns, enable it again.", port)
	case o.State == "active":
		Line(w, "%s is %s, and %s is active.", port, done, link)
	case o.Peer == nil:
		Line(w, "%s is %s, and has no link yet.", port, done)
	default:
		Line(w, "%s is %s, but %s has not come into service: it is %s.", port, done, link, o.State)
	}
}
