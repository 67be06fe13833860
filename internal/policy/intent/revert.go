package intent

import (
	"maps"

	"weft/internal/ib"
)

// Step is one change of the state.
type Step struct{ Before, After State }

// Revert takes a step back. What others have changed since stays, and a step that was never made changes nothing.
func (s State) Revert(step Step) (State, error) {
	s.Drains = revert(s.Drains, step.Before.Drains, step.After.Drains, Drain.equal)
	s.Disabled = revert(s.Disabled, step.Before.Disabled, step.After.Disabled, Disabled.equal)
	s.Copies = revert(s.Copies, step.Before.Copies, step.After.Copies, same)
	s.Jobs = revert(s.Jobs, step.Before.Jobs, step.After.Jobs, Job.equal)
	now := s.Partitions
	s.Partitions = revert(now, step.Before.Partitions, step.After.Partitions, Partition.equal)
	for key, p := range now {
		before, after := step.Before.Partitions[key], step.After.Partitions[key]
		if p.equal(after) || before.equal(after) {
			continue
		}
		if _, existed := step.Before.Partitions[key]; existed && p.Flags == after.Flags {
			p.Flags = before.Flags
		}
		// Others have changed this partition too, and may rely on its name and its group.
		if p.Members = revert(p.Members, before.Members, after.Members, same); len(p.Members) > 0 {
			s.Partitions[key] = p
		} else if len(now[key].Members) > 0 {
			delete(s.Partitions, key)
		}
	}
	s.settleIndex0(now)
	return s, s.checkSize()
}

// settleIndex0 gives index 0 back to a partition only if no other, which has asked for it since, keeps it.
func (s State) settleIndex0(now map[ib.PKey]Partition) {
	keeps := map[ib.GUID]ib.PKey{}
	for key, p := range now {
		for guid, terms := range p.Members {
			if terms.Index0 && s.Partitions[key].Members[guid].Index0 {
				keeps[guid] = key
			}
		}
	}
	for key, p := range s.Partitions {
		for guid, terms := range p.Members {
			if holder, kept := keeps[guid]; terms.Index0 && kept && holder != key {
				p.Members, terms.Index0 = maps.Clone(p.Members), false
				p.Members[guid], s.Partitions[key] = terms, p
			}
		}
	}
}

func same[V comparable](a, b V) bool { return a == b }

// revert gives the entries that are still as in after their values from before.
func revert[K comparable, V any](now, before, after map[K]V, equal func(V, V) bool) map[K]V {
	reverted, keys := copyOf(now), copyOf(before)
	maps.Copy(keys, after)
	for key := range keys {
		is, exists := now[key]
		if made, existed := after[key]; exists != existed || !equal(is, made) {
			continue
		}
		if was, existed := before[key]; existed {
			reverted[key] = was
		} else {
			delete(reverted, key)
		}
	}
	return reverted
}
