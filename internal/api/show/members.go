package show

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"weft/internal/api"
)

// Partitions counts their members.
func Partitions(w io.Writer, partitions []api.Partition) {
	rows := table{{"P_KEY", "NAME", "IPOIB", "SOURCE", "FULL", "LIMITED", "ABSENT"}}
	for _, p := range partitions {
		var limited, absent int
		for _, m := range p.Members {
			if m.Membership == "limited" {
				limited++
			}
			if !m.Present {
				absent++
			}
		}
		rows.add(p.PKey, orDash(p.Name), cmp.Or(when(p.IPoIB, "yes"), "no"), p.Source, len(p.Members)-limited, limited, absent)
	}
	rows.writeOr(w, "No partitions.")
}

// PartitionMembers lists each with its members.
func PartitionMembers(w io.Writer, partitions []api.Partition) {
	Partitions(w, partitions)
	rows := table{{"MEMBER", "GUID", "MEMBERSHIP", "SOURCE"}}
	for _, p := range partitions {
		if p.Flags != nil {
			Line(w, "%s has %v.", p.PKey, *p.Flags)
		}
		for _, m := range p.Members {
			rows.add(cmp.Or(when(!m.Present, "(absent)"), orDash(m.VPort.Of()+m.Name)), m.GUID, membership(m), m.Source)
		}
	}
	fmt.Fprintln(w)
	rows.writeOr(w, "No members.")
}

func membership(m api.Member) string {
	return join(m.Membership, when(m.Isolated, "isolated"), when(m.Present && m.Unserved != "", "but not served"))
}

func memberName(m api.Member) string {
	if !m.Present {
		return m.GUID + " (absent)"
	}
	return m.VPort.Of() + m.Name + " (" + m.GUID + ")"
}

func partitionName(o api.PartitionOutcome) string {
	return o.PKey + when(o.Name != "", " ("+o.Name+")")
}

// Added says what became of each member.
func Added(w io.Writer, o api.PartitionOutcome) {
	if o.Created {
		Line(w, "Created partition %s.", partitionName(o))
	}
	for _, m := range o.Changed {
		Line(w, "%s is now in %s: %s.", memberName(m), partitionName(o), membership(m))
	}
	for _, m := range o.Unchanged {
		Line(w, "%s was in %s already: %s.", memberName(m), partitionName(o), membership(m))
	}
	notes(w, o)
}

// Set says what became of each member, and of those that were left out.
func Set(w io.Writer, o api.PartitionOutcome, members []api.Member) {
	stays := map[string]bool{}
	for _, m := range members {
		stays[m.GUID] = true
	}
	for _, m := range o.Changed {
		if !stays[m.GUID] {
			removed(w, o, m)
		}
	}
	o.Changed = slices.DeleteFunc(slices.Clone(o.Changed), func(m api.Member) bool { return !stays[m.GUID] })
	Added(w, o)
}

func removed(w io.Writer, o api.PartitionOutcome, m api.Member) {
	Line(w, "Removed %s from %s%s.", memberName(m), when(m.Membership != "none", "the API's part of "), partitionName(o))
}

// Removed says what became of each member.
func Removed(w io.Writer, o api.PartitionOutcome) {
	for _, m := range o.Changed {
		removed(w, o, m)
	}
	for _, m := range o.Unchanged {
		Line(w, "%s was not in %s.", memberName(m), partitionName(o))
	}
	if o.Deleted {
		Line(w, "Deleted partition %s.", partitionName(o))
	} else if len(o.Changed)+len(o.Unchanged) == 0 {
		Line(w, "Removed the API's part of %s, which had no members.", partitionName(o))
	}
	notes(w, o)
}

func notes(w io.Writer, o api.PartitionOutcome) {
	for _, note := range o.Notes {
		Line(w, "%s.", note)
	}
}

// Groups counts their members.
func Groups(w io.Writer, groups []api.Group) {
	rows := table{{"MGID", "MLID", "P_KEY", "SL", "MTU", "RATE", "MEMBERS"}}
	for _, g := range groups {
		if g.MGID == "" {
			rows.add("-", fmt.Sprintf("0x%04x", g.MLID), "-", "-", "-", "-", len(g.Members))
			continue
		}
		rows.add(g.MGID, fmt.Sprintf("0x%04x", g.MLID), g.PKey, g.SL, g.MTU, fmt.Sprintf("%g Gb/s", g.Gbps), len(g.Members))
	}
	rows.writeOr(w, "No multicast groups.")
}

// GroupMembers lists each with its members.
func GroupMembers(w io.Writer, groups []api.Group) {
	Groups(w, groups)
	rows := table{{"MEMBER", "NODE GUID", "NOTES"}}
	for _, g := range groups {
		for _, m := range g.Members {
			rows.add(m.VPort.Of()+End(m.End), m.Node, when(m.SendOnly, "sends only"))
		}
	}
	fmt.Fprintln(w)
	rows.writeOr(w, "No members.")
}
