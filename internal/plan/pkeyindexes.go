package plan

import (
	"encoding/binary"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// partitionSet is a list of partitions, whatever the membership, as the key of a map.
type partitionSet string

// partitionsOf is empty for a single key, which needs no layout.
func partitionsOf(keys []ib.PKey) partitionSet {
	if len(keys) < 2 {
		return ""
	}
	set := make([]byte, 0, 2*len(keys))
	for _, key := range keys {
		set = binary.BigEndian.AppendUint16(set, uint16(key.Partition()))
	}
	return partitionSet(set)
}

// Layouts counts, for each set of partitions, the hosts that have them at the same indexes. The zero value has none.
type Layouts struct {
	hosts map[partitionSet]map[partitionSet]int
	of    map[fabric.PortID]layout
}

// layout is a set of partitions, and the start of a table that has them.
type layout struct{ set, indexes partitionSet }

func layoutOf(wanted, table []ib.PKey) layout {
	for len(table) > 0 && !table[len(table)-1].IsValid() {
		table = table[:len(table)-1]
	}
	return layout{partitionsOf(wanted), partitionsOf(table)}
}

func (l *Layouts) add(id fabric.PortID, wanted, table []ib.PKey) {
	if len(wanted) < 2 {
		return
	}
	own := layoutOf(wanted, table)
	if l.hosts[own.set] == nil {
		l.hosts[own.set] = map[partitionSet]int{}
	}
	l.of[id] = own
	l.hosts[own.set][own.indexes]++
}

func (l *Layouts) forget(f *fabric.Fabric, scope fabric.Scope) {
	if scope.IsEverything() || l.of == nil {
		*l = Layouts{map[partitionSet]map[partitionSet]int{}, map[fabric.PortID]layout{}}
		return
	}
	for id := range f.PortsIn(scope) {
		if own, counted := l.of[id]; counted {
			delete(l.of, id)
			if l.hosts[own.set][own.indexes]--; l.hosts[own.set][own.indexes] == 0 {
				delete(l.hosts[own.set], own.indexes)
			}
			if len(l.hosts[own.set]) == 0 {
				delete(l.hosts, own.set)
			}
		}
	}
}

func (set partitionSet) keys() []ib.PKey {
	keys := make([]ib.PKey, len(set)/2)
	for i := range keys {
		keys[i] = ib.PKey(set[2*i])<<8 | ib.PKey(set[2*i+1])
	}
	return keys
}

// commonLayouts has a P_Key table for each set of partitions in a scope, for the hosts with that set to follow:
// programs such as NCCL give one index to all of a job's hosts. It is the commonest table among the
// hosts that have the fewest keys still to place. Those outside the scope have none, and others has their tables.
func (s *Settings) commonLayouts(scope fabric.Scope, wanted PKeyTables, others *Layouts) map[partitionSet][]ib.PKey {
	if others.forget(s.Fabric, scope); s.Policy.PackPKeys {
		return nil
	}
	type rank struct{ placed, hosts int }
	common, best, hosts := map[partitionSet][]ib.PKey{}, map[partitionSet]rank{}, map[layout]int{}
	count := func(own layout, placed, more int) {
		if hosts[own] += more; placed > best[own.set].placed || placed == best[own.set].placed && hosts[own] > best[own.set].hosts {
			common[own.set], best[own.set] = own.indexes.keys(), rank{placed, hosts[own]}
		}
	}
	counted := map[partitionSet]bool{}
	for id, p := range s.Fabric.PortsIn(scope) {
		set := partitionsOf(wanted[id])
		if set == "" || p.PKeys == nil || s.Fabric.OnSwitch(id) {
			continue
		}
		if !counted[set] {
			counted[set] = true
			for _, indexes := range slices.Sorted(maps.Keys(others.hosts[set])) {
				keys := indexes.keys()
				count(layout{set, indexes}, countPlaced(keys, keys), others.hosts[set][indexes])
			}
		}
		table := s.arrangeHost(id, nil, wanted[id])
		count(layoutOf(wanted[id], table), countPlaced(table, p.PKeys), 1)
	}
	return common
}

// countPlaced counts the keys of table whose partitions held has at the same index.
func countPlaced(table, held []ib.PKey) (placed int) {
	for i, key := range table {
		if key.IsValid() && key.SamePartition(held[i]) {
			placed++
		}
	}
	return placed
}

// keptEmpty is no key, and takes a place while a table is arranged.
const keptEmpty ib.PKey = 0x8000

// arrange places the wanted keys in a port's table. The first goes to index 0. Live queue pairs hold
// indexes, so every other key stays where it is. A new one goes where common has it, if that is free.
// Failing that, an index that was freed is the last to be given to another partition.
func arrange(held, former, common, wanted []ib.PKey) []ib.PKey {
	table := make([]ib.PKey, len(held))
	if len(table) == 0 || len(wanted) == 0 {
		return table
	}
	rest := slices.Clone(wanted)
	switch first := wanted[0]; {
	case first.SamePartition(held[0]) && slices.Contains(wanted, held[0]):
		// Of a partition's two keys, either will do.
		table[0], rest = held[0], slices.DeleteFunc(rest, func(key ib.PKey) bool { return key == held[0] })
	case first.SamePartition(ib.DefaultPKey) && !held[0].IsValid() && slices.ContainsFunc(held, first.SamePartition) && len(wanted) < len(held):
		// With allow_both_pkeys, OpenSM leaves index 0 empty on a limited member of the default partition.
		table[0] = keptEmpty
	default:
		table[0], rest = first, rest[1:]
	}
	place := func(places []ib.PKey, suits func(was, key ib.PKey) bool) {
		for i, was := range places[:min(len(places), len(table))] {
			if !was.IsValid() || table[i] != 0 {
				continue
			}
			if k := slices.IndexFunc(rest, func(key ib.PKey) bool { return suits(was, key) }); k >= 0 {
				table[i] = rest[k]
				rest = slices.Delete(rest, k, k+1)
			}
		}
	}
	for _, places := range [...][]ib.PKey{held, common, former} {
		place(places, func(was, key ib.PKey) bool { return was == key })
		place(places, ib.PKey.SamePartition)
	}
	if len(rest) > 0 {
		for n, i := range freeIndexes(table, held, former) {
			if n < len(rest) {
				table[i] = rest[n]
			}
		}
	}
	if table[0] == keptEmpty {
		table[0] = 0
	}
	keepDefault(table, wanted)
	if slices.Equal(table, held) {
		return held
	}
	return table
}

// freeIndexes lists the empty places of table: those never used, then those freed earlier, then those freed now.
func freeIndexes(table, held, former []ib.PKey) []int {
	highest := 0
	for i := range held {
		if held[i].IsValid() || i < len(former) && former[i].IsValid() {
			highest = i
		}
	}
	var unused, freed, justFreed []int
	for i, key := range table {
		switch {
		case key != 0:
		case i > highest:
			unused = append(unused, i)
		case held[i].IsValid():
			justFreed = append(justFreed, i)
		default:
			freed = append(freed, i)
		}
	}
	return slices.Concat(unused, freed, justFreed)
}
