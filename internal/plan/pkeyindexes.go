package plan

import (
	"encoding/binary"
	"slices"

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

// commonLayouts has a P_Key table for each set of partitions, for the hosts with that set to follow:
// programs such as NCCL give one index to all of a job's hosts. It is the commonest table among the
// hosts that have the fewest keys still to place. wanted is by port.
func (s *Settings) commonLayouts(wanted [][]ib.PKey) map[partitionSet][]ib.PKey {
	if s.Policy.PackPKeys {
		return nil
	}
	type layout struct{ set, indexes partitionSet }
	type rank struct{ placed, hosts int }
	layouts, best, hosts := map[partitionSet][]ib.PKey{}, map[partitionSet]rank{}, map[layout]int{}
	for id, p := range s.Fabric.AllPorts() {
		set := partitionsOf(wanted[id])
		if set == "" || p.PKeys == nil || s.Fabric.OnSwitch(id) {
			continue
		}
		table := arrange(p.PKeys, p.FormerPKeys, nil, wanted[id])
		used, placed := 0, 0
		for i, key := range table {
			if key.IsValid() {
				used = i + 1
			}
			if key.IsValid() && key.SamePartition(p.PKeys[i]) {
				placed++
			}
		}
		own := layout{set, partitionsOf(table[:used])}
		if hosts[own]++; placed > best[set].placed || placed == best[set].placed && hosts[own] > best[set].hosts {
			layouts[set], best[set] = table[:used], rank{placed, hosts[own]}
		}
	}
	return layouts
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
