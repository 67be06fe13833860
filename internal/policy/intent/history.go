package intent

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"iter"
	"maps"
	"slices"

	"weft/internal/ib"
)

// maxRemovals is how many removed members a history remembers. An older removal still holds against
// every manager that has seen the member, but not against one that added it meanwhile, unaware.
const maxRemovals = 4096

// Writer is one run of one manager, so that a folder which is copied or restored repeats no version.
type Writer uint64

// Versioned is a state, and what tells it from an older one or a rival.
type Versioned struct {
	State   State
	History History
}

// History has a version vector, and the change that last set each entry of a state.
// It is never changed once it is made. The zero value is that of a state which no master has had.
type History struct {
	seen   map[Writer]uint64
	stamps map[entry]stamp
	Roster
	// found wrote the entries that were there before the history began.
	found Writer
	// chose says that a merge has picked one of two changes. Merges in another order may pick the other, so Follow makes a new version.
	chose bool
}

// Roster is the managers that a state concerns, by port GUID, and what they have disagreed on. Each list is in order.
type Roster struct {
	// Managers have had a copy.
	Managers []ib.GUID
	// Awaited may have made changes that this state lacks.
	Awaited []ib.GUID
	// Unread was the master before the history began, and gave no copy. It may be an older weft, whose state is the true one.
	Unread []ib.GUID
	// Conflicts are those of merges that nobody has settled. They go with the state, as the manager that merges often hands over next.
	Conflicts []string
}

// Lost stands among the awaited for managers that have come back without their state. Only a command ends the wait for it.
const Lost ib.GUID = 0

// maxConflicts is how many a history keeps.
const maxConflicts = 1024

// AddConflicts takes a line of text for each.
func (r *Roster) AddConflicts(texts ...string) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Conflicts, texts))))
	r.Conflicts = all[:min(len(all), maxConflicts)]
}

func (r Roster) equal(other Roster) bool {
	return slices.Equal(r.Managers, other.Managers) && slices.Equal(r.Awaited, other.Awaited) && slices.Equal(r.Unread, other.Unread) &&
		slices.Equal(r.Conflicts, other.Conflicts)
}

type entryKind uint8

const (
	partitionEntry entryKind = iota
	memberEntry
	drainEntry
	copyEntry
	jobEntry
	disabledEntry
	numEntryKinds
)

// entry names one thing in a state.
type entry struct {
	kind entryKind
	key  ib.PKey
	at   Place
	guid ib.GUID
	name string
}

// stamp is a change. sum is a checksum of the value that it set, or zero for a removal.
type stamp struct {
	by      Writer
	counter uint64
	sum     uint64
}

func checksum(text string, numbers ...uint64) uint64 {
	h, data := fnv.New64a(), []byte(text)
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, n)
	}
	h.Write(data)
	return h.Sum64() | 1
}

func flags(set ...bool) (bits uint64) {
	for i, is := range set {
		if is {
			bits |= 1 << i
		}
	}
	return bits
}

// entries yields each with the checksum of its value.
func (s State) entries() iter.Seq2[entry, uint64] {
	return func(yield func(entry, uint64) bool) {
		more := true
		add := func(e entry, sum uint64) { more = more && yield(e, sum) }
		for key, p := range s.Partitions {
			// Flags at zero leave the sum as histories without them have it.
			add(entry{kind: partitionEntry, key: key}, checksum(p.Name, flags(p.IPoIB)|uint64(p.MTU)<<8|uint64(p.Rate)<<16|uint64(p.SL)<<24))
			for guid, m := range p.Members {
				add(entry{kind: memberEntry, key: key, guid: guid}, flags(true, m.Full, m.Index0, m.Isolated))
			}
		}
		for place, d := range s.Drains {
			add(entry{kind: drainEntry, at: place}, checksum(d.Name+"\n"+d.Reason, uint64(d.Since.UnixNano())))
		}
		for place, d := range s.Disabled {
			add(entry{kind: disabledEntry, at: place}, checksum(d.Name+"\n"+d.Reason+"\n"+d.PeerName, uint64(d.Since.UnixNano()),
				uint64(d.Peer.Node), uint64(d.Peer.Port), uint64(d.PeerGUID)))
		}
		for c := range s.Copies {
			add(entry{kind: copyEntry, at: c.At, guid: c.GUID}, 1)
		}
		for name, j := range s.Jobs {
			numbers := []uint64{uint64(j.Since.UnixNano()), uint64(j.Until.UnixNano())}
			for _, machine := range j.Machines {
				for _, guid := range machine {
					numbers = append(numbers, uint64(guid))
				}
				numbers = append(numbers, 0)
			}
			add(entry{kind: jobEntry, name: name}, checksum("", numbers...))
		}
	}
}

// IsZero reports whether no master has had the state.
func (h History) IsZero() bool { return len(h.seen) == 0 }

// Covers reports whether h has seen every change that other has.
func (h History) Covers(other History) bool {
	for by, counter := range other.seen {
		if h.seen[by] < counter {
			return false
		}
	}
	return true
}

func (h History) hasSeen(s stamp) bool { return h.seen[s.by] >= s.counter }

// Version is the same for histories that have seen the same changes, and zero for one that has seen none.
func (h History) Version() uint64 {
	if h.IsZero() {
		return 0
	}
	var numbers []uint64
	for _, by := range slices.Sorted(maps.Keys(h.seen)) {
		numbers = append(numbers, uint64(by), h.seen[by])
	}
	return checksum("", numbers...)
}

// Begin is the history of a state that has had none. found is a Writer that is not used again.
func Begin(s State, found Writer, roster Roster) History {
	return History{found: found, seen: map[Writer]uint64{found: 1}}.Follow(s, roster, found)
}

// Follow takes whatever differs in a state and a roster for one change, be it by command or by an edit of the file.
func (h History) Follow(s State, roster Roster, by Writer) History {
	next := History{seen: copyOf(h.seen), stamps: make(map[entry]stamp, len(h.stamps)), Roster: roster, found: h.found}
	next.seen[by]++
	now, changed := stamp{by: by, counter: next.seen[by]}, h.chose || !roster.equal(h.Roster)
	for e, sum := range s.entries() {
		if next.stamps[e] = h.stamps[e]; h.stamps[e].sum != sum {
			next.stamps[e], changed = stamp{by, now.counter, sum}, true
		}
	}
	var removals []entry
	for e, was := range h.stamps {
		if _, present := next.stamps[e]; present {
			continue
		}
		if was.sum != 0 {
			was, changed = now, true
		}
		// Only a key is so grave that its removal has to outweigh what another manager does meanwhile.
		if e.kind == memberEntry {
			next.stamps[e], removals = was, append(removals, e)
		}
	}
	if !changed {
		return h
	}
	if len(removals) > maxRemovals {
		age := func(e entry) uint64 { return flags(next.stamps[e].by != by)<<63 - next.stamps[e].counter + 1<<62 }
		slices.SortFunc(removals, func(a, b entry) int { return cmp.Compare(age(a), age(b)) })
		for _, e := range removals[maxRemovals:] {
			delete(next.stamps, e)
		}
	}
	return next
}

// Union is the GUIDs of all lists, in order.
func Union(lists ...[]ib.GUID) []ib.GUID {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Without is a list, less some GUIDs.
func Without(list []ib.GUID, guids ...ib.GUID) []ib.GUID {
	return slices.DeleteFunc(slices.Clone(list), func(guid ib.GUID) bool { return slices.Contains(guids, guid) })
}
