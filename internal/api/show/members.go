package show

import (
	"cmp"
	"fmt"
	"io"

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
		for _, m := range p.Members {
			rows.add(cmp.Or(when(!m.Present, "(absent)"), orDash(m.Name)), m.GUID, m.Membership, m.Source)
		}
	}
	fmt.Fprintln(w)
	rows.writeOr(w, "No members.")
}

// Groups counts their members.
func Groups(w io.Writer, groups []api.Group) {
	rows := table{{"MGID", "MLID", "P_KEY", "SL", "MTU", "RATE", "MEMBERS"}}
	for _, g := range groups {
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
			rows.add(End(m.End), m.Node, when(m.SendOnly, "sends only"))
		}
	}
	fmt.Fprintln(w)
	rows.writeOr(w, "No members.")
}
