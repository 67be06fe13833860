package apply

import (
	"cmp"
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// revokeKeys takes from the ports in service whatever they are to lose, before
// any gains a key. Otherwise two hosts that swap partitions could, for a
// moment, share one that neither the old policy nor the new gives them both.
func (r *Round) revokeKeys(ctx context.Context, tables [][]ib.PKey) error {
	for id, p := range r.fabric.AllPorts() {
		if want := tables[id]; want != nil && !slices.Equal(want, p.PKeys) && r.fabric.InUse(id) {
			r.writePKeys(id, surviving(p.PKeys, want), func() {})
		}
	}
	return r.client.Wait(ctx)
}

// surviving is held with no more membership than want has.
func surviving(held, want []ib.PKey) []ib.PKey {
	kept := make([]ib.PKey, len(held))
	for i, key := range held {
		switch {
		case !key.IsValid() || slices.Contains(want, key):
			kept[i] = key
		case slices.ContainsFunc(want, key.SamePartition):
			kept[i] = key.Partition()
		}
	}
	return kept
}

// writePKeys writes the blocks of a port's table that differ from want, one
// after another, and then calls done. After a failure the table is unknown.
func (r *Round) writePKeys(id fabric.PortID, want []ib.PKey, done func()) {
	p := &r.fabric.Ports[id]
	held := p.PKeys
	if want == nil || held == nil || slices.Equal(held, want) {
		done()
		return
	}
	if p.IsEnd && r.fabric.InUse(id) {
		p.FormerPKeys = lastHeld(p.FormerPKeys, held)
	}
	var writeFrom func(first, attemptsLeft int)
	writeFrom = func(first, attemptsLeft int) {
		if first >= len(held) {
			p.PKeys = want
			done()
			return
		}
		end := min(first+mad.PKeyBlockSize, len(held))
		if slices.Equal(held[first:end], want[first:end]) {
			writeFrom(end, attempts)
			return
		}
		block := new(mad.PKeyBlock)
		copy(block[:], want[first:end])
		r.client.Set(p.Route, r.fabric.PKeyModifier(id, first/mad.PKeyBlockSize), block, func(err error) {
			switch {
			case err == nil && slices.Equal(block[:end-first], want[first:end]):
				writeFrom(end, attempts)
			case attemptsLeft > 1:
				writeFrom(first, attemptsLeft-1)
			default:
				r.faults.Add(fault.SetFailed, "cannot set the P_Key table of %s: %v", r.fabric.PortName(id), cmp.Or(err, errNotKept))
				p.PKeys = nil
				done()
			}
		})
	}
	writeFrom(0, attempts)
}

// lastHeld is former, brought up to date with a table that is about to change.
func lastHeld(former, held []ib.PKey) []ib.PKey {
	last := make([]ib.PKey, len(held))
	copy(last, former)
	for i, key := range held {
		if key.IsValid() {
			last[i] = key
		}
	}
	return last
}
