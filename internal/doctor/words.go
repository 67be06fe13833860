package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
)

func (x *exam) ends(ports ...fabric.PortID) []api.End {
	ends := make([]api.End, len(ports))
	for i, id := range ports {
		ends[i] = x.End(id)
	}
	return ends
}

// bothEnds is a port, and its peer if it has one.
func (x *exam) bothEnds(id fabric.PortID) []fabric.PortID {
	if peer := x.Port(id).Peer; peer != fabric.NoPort {
		return []fabric.PortID{id, peer}
	}
	return []fabric.PortID{id}
}

// name is a port as commands take it, with its node's GUID where the name alone would not tell which is meant.
func (x *exam) name(end api.End) string {
	name := end.Name
	if end.Port != 0 {
		name = fmt.Sprintf("%s:%d", name, end.Port)
	}
	if holder, isHeld := x.holders[end.Name]; isHeld && holder != end.Node {
		return fmt.Sprintf("%s (%s)", name, end.Node)
	}
	return name
}

func (x *exam) portName(id fabric.PortID) string { return x.name(x.End(id)) }

func (x *exam) switchName(sw fabric.SwitchID) string { return x.portName(x.Port0(sw)) }

func (x *exam) linkName(id fabric.PortID) string {
	if peer := x.Port(id).Peer; peer != fabric.NoPort {
		return fmt.Sprintf("the link from %s to %s", x.portName(id), x.portName(peer))
	}
	return "the link at " + x.portName(id)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// some lists the first few.
func some[T any](values []T) string {
	const most = 4
	var words []string
	for _, value := range values[:min(len(values), most)] {
		words = append(words, fmt.Sprint(value))
	}
	if len(values) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(values)-most)
	}
	return strings.Join(words, ", ")
}

// commonest takes the greater of two that are as common.
func commonest[T cmp.Ordered](counts map[T]int) (value T, times int) {
	for v, n := range counts {
		if n > times || n == times && v > value {
			value, times = v, n
		}
	}
	return value, times
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// countFunc counts the values that meet a condition.
func countFunc[T any](values []T, meets func(T) bool) (n int) {
	for _, value := range values {
		if meets(value) {
			n++
		}
	}
	return n
}
