package show

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"weft/internal/api"
)

// Status puts the verdict on the first line.
func Status(w io.Writer, s api.Status) {
	rows := table{{"State", verdict(s)}}
	if s.StalledSince != nil {
		rows = table{{"State", "STALLED for " + age(*s.StalledSince) + "; until then " + verdict(s)}}
	}
	if s.State != api.Failed {
		rows.add("Running", "for "+age(s.Started))
	}
	if s.State == "master" || s.HasView {
		rows.add("Fabric", join(count(s.Switches, "switch", "switches"), count(s.Hosts, "host", "hosts"), count(s.Links, "link", "links"),
			when(s.Drains > 0, count(s.Drains, "drain", "drains"))))
		if s.State == "master" {
			rows.add("Engine", orDash(s.Engine))
		} else {
			rows.add("Routes", audit(s.Audit))
		}
		if len(s.Roots) > 0 {
			rows.add("Roots", join(join(s.Roots[:min(len(s.Roots), 3)]...), when(len(s.Roots) > 3, "and "+count(len(s.Roots)-3, "other", "others"))))
		}
	}
	if n := s.VPorts; n != nil {
		rows.add("Vports", vportCounts(n))
	}
	if k := s.MKeys; k != nil {
		rows.add("M_Keys", join(fmt.Sprintf("%d of %s hold the wanted key", k.Done, count(k.Ports, "port", "ports")), when(k.PerPort, "each its own"),
			when(k.Unanswered > 0, "no answer behind "+count(k.Unanswered, "link", "links"))))
	}
	if s.LinksWaiting > 0 {
		rows.add("Waiting", count(s.LinksWaiting, "link", "links")+", for a new MTU or VLs at the next training")
	}
	if s.Sweep != nil && s.State == api.Watching {
		rows.add("Last look", age(s.Sweep.Ended)+" ago, "+join("took "+duration(s.Sweep.Seconds), count(s.Sweep.Gets, "Get", "Gets")))
	} else if s.Sweep != nil {
		rows.add("Last sweep", age(s.Sweep.Ended)+" ago, "+sweep(*s.Sweep))
	}
	if s.JoinsWithoutGroup > 0 {
		rows.add("Multicast", fmt.Sprint(s.JoinsWithoutGroup, " joins to groups that nobody had created"))
	}
	rows.add("Alarms", cmp.Or(when(len(s.Alarms) == 0, "none"), fmt.Sprint(len(s.Alarms))))
	rows.write(w)

	if len(s.Managers) > 0 {
		managers := table{{"MANAGER", "NODE GUID", "PRIORITY", "STATE"}}
		for _, m := range s.Managers {
			copies := map[string]string{"current": " (has a copy)", "behind": " (its copy is behind)", "none": " (takes no copy)"}
			managers.add(End(m.End), m.Node, m.Priority, m.State+when(m.IsSelf, " (this one)")+copies[m.Copy])
		}
		fmt.Fprintln(w)
		managers.write(w)
		for _, m := range s.Managers {
			if m.WouldLose != "" {
				Line(w, "A failover to %s would lose %s.", End(m.End), m.WouldLose)
			}
		}
	}
	if s.Reason != "" {
		Line(w, "Why: %s", s.Reason)
	}
	if len(s.Alarms) > 0 {
		alarms := table{{"ALARM", "FOR", "TEXT"}}
		for _, alarm := range s.Alarms {
			alarms.add(alarm.Code, age(alarm.Since), alarm.Text+when(alarm.Blocks, " (keeps the subnet from being up)"))
		}
		fmt.Fprintln(w)
		alarms.write(w)
	}
}

func verdict(s api.Status) string {
	if s.State == api.Failed {
		return "failed, and will be tried again"
	}
	if s.State == "master" {
		return "master, and the subnet is " + when(!s.Up, "NOT ") + "up"
	}
	for _, m := range s.Managers {
		if m.State == "master" && !m.IsSelf {
			return s.State + ", and the master is " + End(m.End) + when(s.State == api.Watching, "; the subnet is "+when(!s.Up, "NOT ")+"up")
		}
	}
	return s.State + ", and knows of no master"
}

func audit(a *api.Audit) string {
	if a == nil {
		return "not audited yet"
	}
	loops := map[string]string{"none": "no credit loop", "found": "a CREDIT LOOP", "unsure": "a credit loop unless the master keeps them apart on VLs"}
	return join(cmp.Or(when(a.LostPaths > 0, count(a.LostPaths, "path is", "paths are")+" LOST"), "no path is lost"), loops[a.CreditLoop],
		fmt.Sprintf("bandwidth %.2f", a.Bandwidth), when(a.AdaptiveSwitches > 0, "adaptive on "+count(a.AdaptiveSwitches, "switch", "switches")),
		when(a.AssumedSwitches > 0, "taken to be static on "+count(a.AssumedSwitches, "switch that does not say", "switches that do not say")),
		when(a.UnreadSwitches > 0, "not known on "+count(a.UnreadSwitches, "switch", "switches")))
}

func sweep(s api.Sweep) string {
	return join("took "+duration(s.Seconds), "routes "+s.Routes+when(s.RepairSeconds > 0, " in "+duration(s.RepairSeconds)),
		count(s.Gets, "Get", "Gets"), count(s.Sets, "Set", "Sets"))
}

// Sweep reports one that was asked for.
func Sweep(w io.Writer, s api.Sweep) { Line(w, "Swept: %s.", sweep(s)) }

// Reload reports one, with the configuration's warnings.
func Reload(w io.Writer, warnings []api.Alarm) {
	Line(w, "Reloaded%s.", when(len(warnings) > 0, ", with "+count(len(warnings), "warning", "warnings")))
	for _, warning := range warnings {
		Line(w, "%s: %s", warning.Code, warning.Text)
	}
}

// Events lists them, the oldest first.
func Events(w io.Writer, events []api.Event) {
	if len(events) == 0 {
		Line(w, "No events.")
	}
	// A standby gets its master's older events after its own first ones.
	for _, event := range slices.SortedStableFunc(slices.Values(events), func(a, b api.Event) int { return a.Time.Compare(b.Time) }) {
		Event(w, event)
	}
}

// Event has columns of fixed width, to line up with those that follow.
func Event(w io.Writer, e api.Event) {
	if e.Kind == "link-down" || e.Kind == "node-gone" {
		// The code would only say the same again.
		e.Code = ""
	}
	if e.Manager != "" && (e.Kind == "state" || e.Kind == "reload") {
		e.Text += " (on " + e.Manager + ")"
	}
	Line(w, "%s %1s %-9s  %s%s", e.Time.Local().Format(time.DateTime), when(e.Warning, "!"), e.Kind, when(e.Code != "", e.Code+": "), e.Text)
}
