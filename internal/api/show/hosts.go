package show

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"weft/internal/api"
)

// Hosts has a row for each adapter port, and under them their vports, and what the SA has refused.
func Hosts(w io.Writer, hosts []api.Host) {
	rows := table{{"PORT", "STATE", "LID", "LEAF", "SPEED", "ERRORS", "PARTITIONS", "JOB", "NOTES"}}
	refusals := table{{"PORT", "REFUSED", "WHEN", "REASON"}}
	var vports vportTable
	for _, host := range hosts {
		for _, p := range host.Ports {
			leaf, link := "-", cmp.Or(p.Link, &api.Link{Unmeasured: true})
			if p.Link != nil {
				leaf = End(link.A)
			}
			notes := *link
			notes.Errors = 0
			rows.add(End(p.End), p.State, orDash(p.LID), leaf, speed(link.Speed, link.Gbps), errorCount(link), partitionsOf(p), orDash(p.Job),
				join(subnetNote(p.Subnet), linkNotes(notes), virtualizationNote(p.Virtual)))
			vports.add(End(p.End), p.VPorts)
			addRefusals(&refusals, End(p.End), p.Refusals)
			for _, v := range p.VPorts {
				addRefusals(&refusals, v.Of()+End(p.End), v.Refusals)
			}
		}
	}
	rows.writeOr(w, "No hosts.")
	vports.write(w)
	if len(refusals) > 1 {
		fmt.Fprintln(w)
		refusals.write(w)
	} else if slices.ContainsFunc(hosts, func(h api.Host) bool { return !h.RefusalsKnown }) {
		Line(w, "Only the master knows which joins and paths were refused.")
	}
}

func addRefusals(rows *table, port string, refusals []api.Refusal) {
	for _, r := range refusals {
		what := map[string]string{"join": "join of ", "path": "path to "}[r.Kind] + r.Target
		rows.add(port, what, join(age(r.Time)+" ago", when(r.Count > 1, fmt.Sprint(r.Count, " times")), when(r.Joined, "has joined since")), r.Reason)
	}
}

// errorCount has no 0 for what is not measured.
func errorCount(l *api.Link) string {
	switch {
	case l.Errors > l.CableErrors:
		return fmt.Sprintf("%d (%d of the cable)", l.Errors, l.CableErrors)
	case l.Errors > 0 || !l.Unmeasured:
		return fmt.Sprint(l.Errors)
	case l.Speed == "":
		return "-"
	default:
		return "not read"
	}
}

func partitionsOf(p api.HostPort) string {
	var names []string
	for _, in := range p.Partitions {
		names = append(names, cmp.Or(in.Name, in.PKey)+when(in.Membership == "limited", " (limited)"))
	}
	return orDash(join(names...))
}

func subnetNote(subnet string) string {
	return map[string]string{"unmanaged": "linked, on a subnet that has no manager", "other": "linked, on another subnet"}[subnet]
}
