package show

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"weft/internal/api"
)

// Nodes lists them, and the ports of one that has them.
func Nodes(w io.Writer, nodes []api.Node) {
	rows := table{{"NAME", "TYPE", "GUID", "LID", "LINKS", "NOTES"}}
	for _, n := range nodes {
		rows.add(n.Name, n.Type, n.GUID, orDash(n.LID), fmt.Sprint(n.LinksUp, "/", n.PortCount),
			join(when(n.Drained, "drained"), when(n.LinksDisabled > 0, count(n.LinksDisabled, "link", "links")+" disabled"), when(n.Description != n.Name && n.Description != "", `calls itself "`+n.Description+`"`)))
	}
	rows.writeOr(w, "No nodes.")
	if len(nodes) != 1 || len(nodes[0].Ports) == 0 {
		return
	}
	ports := table{{"PORT", "STATE", "SPEED", "MTU", "PEER", "LID", "GUID", "P_KEYS"}}
	for _, p := range nodes[0].Ports {
		ports.add(p.Number, p.State, speed(p.Speed, p.Gbps), orDash(p.MTU), cmp.Or(subnetNote(p.Subnet), peer(p.Peer)), orDash(p.LID), orDash(p.GUID), orDash(strings.Join(p.PKeys, " ")))
	}
	fmt.Fprintln(w)
	ports.write(w)
	var vports vportTable
	for _, p := range nodes[0].Ports {
		if p.Disabled != nil {
			Line(w, "The link of port %d is %s", p.Number, disabled(p.Disabled))
		}
		if note := virtualizationNote(p.Virtual); note != "" {
			Line(w, "Port %d has %s.", p.Number, note)
		}
		vports.add(End(api.End{Node: nodes[0].GUID, Name: nodes[0].Name, Port: p.Number}), p.VPorts)
	}
	vports.write(w)
}

// Links lists those that a filter picked.
func Links(w io.Writer, links []api.Link, filter api.LinkFilter) {
	if !filter.Since.IsZero() {
		records(w, links, filter.Since)
		return
	}
	rows := table{{"FROM", "TO", "STATE", "SPEED", "NOTES"}}
	for _, l := range links {
		rows.add(End(l.A), End(l.B), l.State, speed(l.Speed, l.Gbps), linkNotes(l))
	}
	asked := join(when(filter.Down, "down"), when(filter.Slow, "slow"), when(filter.Erroring, "erroring"), when(filter.Drained, "drained"),
		when(filter.Disabled, "disabled"))
	rows.writeOr(w, "No links"+when(asked != "", " are "+strings.ReplaceAll(asked, ", ", " or "))+".")
}

func linkNotes(l api.Link) string {
	var down string
	if l.Disabled != nil {
		down = when(l.State != "down", "to be ") + disabled(l.Disabled)
	} else if l.DownSince != nil {
		down = "down for " + age(*l.DownSince)
	}
	return join(down, when(l.Slow, "slow: should be "+l.Expected), when(l.Unhealthy, "unhealthy"), when(l.Erroring && !l.Unhealthy, "erroring"),
		when(l.Errors > 0, fmt.Sprint("errors: ", l.Errors)), stoppedNote(l.Stopped), when(l.Drained, "drained"), when(l.Load >= 0.005, fmt.Sprintf("load %.0f%%", 100*l.Load)))
}

func stoppedNote(counters []string) string {
	return when(len(counters) > 0, "stopped at the maximum: "+strings.Join(counters, " "))
}

// Path puts the verdict on the first line.
func Path(w io.Writer, p api.Path) {
	from, to := fmt.Sprintf("%s (LID %s)", p.FromVPort.Of()+End(p.From), orDash(p.SLID)), fmt.Sprintf("%s (LID %s)", p.ToVPort.Of()+End(p.To), orDash(p.DLID))
	if p.Reachable {
		Line(w, "%s reaches %s over %s.", from, to, count(len(p.Hops), "link", "links"))
	} else {
		Line(w, "%s cannot reach %s: %s", from, to, p.Reason)
	}
	if p.DroppedAt != nil {
		Line(w, "A packet gets no further than %s.", End(*p.DroppedAt))
	}
	if t := p.Terms; t != nil {
		fmt.Fprintln(w)
		table{{"P_Key", t.PKey, t.PKeyRule}, {"SL", t.SL, t.SLRule}, {"MTU", t.MTU, t.MTURule}, {"Rate", fmt.Sprintf("%g Gb/s", t.Gbps), t.RateRule}}.write(w)
	}
	if len(p.Hops) > 0 {
		hops := table{{"HOP", "FROM", "TO", "SPEED", "NOTES"}}
		for i, l := range p.Hops {
			hops.add(i+1, End(l.A), End(l.B), speed(l.Speed, l.Gbps), join(when(l.State != "active", l.State), linkNotes(l), group(l.Group)))
		}
		fmt.Fprintln(w)
		hops.write(w)
	}
}

func group(ports []int) string {
	return when(len(ports) > 0, "or by adaptive routing, port "+strings.Trim(fmt.Sprint(ports), "[]"))
}

// Drains lists them.
func Drains(w io.Writer, drains []api.Drain) {
	rows := table{{"DRAINED", "FOR", "ROUTES", "REASON"}}
	for _, d := range drains {
		rows.add(End(d.End)+when(d.Absent, " ("+d.Node+", absent)"), age(d.Since), cmp.Or(when(d.Carrying, "still some"), "none"), d.Reason)
	}
	rows.writeOr(w, "Nothing is drained.")
}

// withGUID is for what a command has changed, as a name alone may be anyone's.
func withGUID(end api.End) string { return End(end) + when(end.Name != end.Node, " ("+end.Node+")") }

// Drain says whether the work can begin.
func Drain(w io.Writer, d api.Drain) {
	if d.Carrying {
		Line(w, "%s is drained, but still carries routes, as some hosts have no other way. The drain stays until 'weft undrain'.", withGUID(d.End))
	} else {
		Line(w, "%s is drained, and carries no routes between hosts.", withGUID(d.End))
	}
}

// Undrain names the drain that has ended.
func Undrain(w io.Writer, d api.Drain) {
	Line(w, "%s%s is no longer drained.", withGUID(d.End), when(d.Absent, ", which is absent,"))
}

// Copies lists them.
func Copies(w io.Writer, copies []api.Copy) {
	rows := table{{"BEHIND", "SWITCH GUID", "COPIED GUID", "NOTES"}}
	for _, c := range copies {
		rows.add(End(c.End), c.Node, c.GUID, when(c.LeftOut, "left out now"))
	}
	rows.writeOr(w, "No port is known to have copied a GUID.")
}

// Accept names each GUID that a port may now have.
func Accept(w io.Writer, copies []api.Copy) {
	for _, c := range copies {
		Line(w, "The device behind %s may now have %s.", withGUID(c.End), cmp.Or(when(c.GUID == "any", "any GUID"), "the GUID "+c.GUID))
	}
}
