// Package jobs says which hosts run collectives together: as a file lists
// them, or as a scheduler might place them. It does no I/O.
package jobs

import (
	"cmp"
	"slices"
	"strings"

	"weft/internal/nodename"
	"weft/internal/route/graph"
)

// Host is a port, as its index in Graph.Ends, and its adapter's description.
type Host struct {
	End         int
	Description string
}

// Machine is the adapters whose descriptions share a first word, in order of description.
type Machine struct {
	Name  string
	Rails graph.Machine
}

// IsFactoryName reports whether a description is the maker's, and so names no host.
func IsFactoryName(description string) bool {
	return strings.TrimSpace(description) != "" && nodename.Host(description) == ""
}

// Machines stand in natural order of name. Hosts with no description of their own are left out.
func Machines(hosts []Host) (machines []Machine) {
	named := slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return nodename.Host(h.Description) == "" })
	name := func(h Host) string {
		word, _, _ := strings.Cut(strings.TrimSpace(h.Description), " ")
		return word
	}
	slices.SortStableFunc(named, func(a, b Host) int {
		return cmp.Or(CompareNaturally(name(a), name(b)), CompareNaturally(a.Description, b.Description))
	})
	for i, host := range named {
		if i == 0 || name(host) != name(named[i-1]) {
			machines = append(machines, Machine{Name: name(host)})
		}
		last := &machines[len(machines)-1]
		last.Rails = append(last.Rails, host.End)
	}
	return machines
}

// Alike keeps the machines that have the commonest number of rails. Of two such numbers it takes the greater.
func Alike(machines []Machine) (alike []graph.Machine) {
	counts, commonest := map[int]int{}, 0
	for _, m := range machines {
		rails := len(m.Rails)
		if counts[rails]++; cmp.Or(cmp.Compare(counts[rails], counts[commonest]), cmp.Compare(rails, commonest)) > 0 {
			commonest = rails
		}
	}
	for _, m := range machines {
		if len(m.Rails) == commonest {
			alike = append(alike, m.Rails)
		}
	}
	return alike
}

// CompareNaturally puts n2 before n10. Only equal strings are equal.
func CompareNaturally(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		xDigits, yDigits := leadingDigits(x), leadingDigits(y)
		order := cmp.Compare(x[0], y[0])
		if xDigits != "" && yDigits != "" {
			m, n := strings.TrimLeft(xDigits, "0"), strings.TrimLeft(yDigits, "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		}
		x, y = x[max(len(xDigits), 1):], y[max(len(yDigits), 1):]
		if order == 0 && (x == "" || y == "") {
			order = cmp.Compare(len(x), len(y))
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(a, b)
}

func leadingDigits(s string) string {
	end := 0
	for end < len(s) && '0' <= s[end] && s[end] <= '9' {
		end++
	}
	return s[:end]
}
