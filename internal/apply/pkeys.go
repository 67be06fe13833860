package apply

import (
	"cmp"
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

// revokeKeys takes from the ports in service whatever they are to lose, before
// any gains a key. Otherwise two hosts that swap partitions could, for a
// moment, share one that neither the old policy nor the new gives them both.
// Where that fails, it takes the gains in that partition out of tables.
func (r *Round) revokeKeys(ctx context.Context, tables plan.PKeyTables) error {
	f := r.fabric
	for id, p := range r.ports() {
		if want := tables[id]; want != nil && p.PKeys != nil && len(excess(p, want)) > 0 && f.InUse(id) {
			r.writePKeys(id, plan.CloseGuestGaps(f.Fabric, id, surviving(p.PKeys, want), p.PKeys), func() {})
		}
	}
	if err := r.client.Wait(ctx); err != nil {
		return err
	}
	lingering := map[ib.PKey]bool{}
	for id, p := range r.ports() {
		// Behind a filter, a host's own table does not matter.
		filtered := p.IsEnd && p.Peer != fabric.NoPort && f.Port(p.Peer).Info.EnforceInbound && f.Port(p.Peer).Info.EnforceOutbound
		if tables[id] != nil && p.UnsurePKeys() != nil && !filtered {
			for _, key := range excess(p, tables[id]) {
				lingering[key.Partition()] = !key.SamePartition(ib.DefaultPKey)
			}
		}
	}
	for id, p := range r.ports() {
		// A host that is coming up is not kept from its partitions by another's fault.
		if len(lingering) > 0 && tables[id] != nil && f.InUse(id) {
			tables[id] = plan.CloseGuestGaps(f.Fabric, id, r.withhold(tables[id], p.PKeys, lingering), tables[id])
		}
	}
	return nil
}

// excess is the keys that a port may hold and that give it more than want does.
func excess(p *fabric.Port, want []ib.PKey) []ib.PKey {
	if p.UnsurePKeys() == nil && slices.Equal(p.PKeys, want) {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(p.PKeys, p.UnsurePKeys()), func(key ib.PKey) bool {
		return !key.IsValid() || slices.Contains(want, key) || slices.Contains(want, key.Full())
	})
}

// withhold is want with no more membership than held has in the lingering partitions.
func (r *Round) withhold(want, held []ib.PKey, lingering map[ib.PKey]bool) []ib.PKey {
	granted, kept := slices.Clone(want), surviving(want, held)
	for i, key := range want {
		if lingering[key.Partition()] && kept[i] != key {
			granted[i] = kept[i]
			r.faults.Add(fault.SetFailed, "partition %v gains no member until those that are to leave it have", key.Partition())
		}
	}
	return granted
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

const pKeysField = "the P_Key table"

// mayKeepPKeys reports whether a port's table keeps no hosts apart, so that it can serve with any.
func (r *Round) mayKeepPKeys(id fabric.PortID) bool {
	return !r.partitioned || r.fabric.Port(id).Num == 0
}

// keepsPKeys reports whether a port has refused its table, and may.
func (r *Round) keepsPKeys(id fabric.PortID) bool {
	return r.mayKeepPKeys(id) && r.hasDeclined(id, pKeysField, 0)
}

// writePKeys writes the blocks of a port's table that differ from want, one
// after another, and then calls done. While the table is unsure, every block differs.
func (r *Round) writePKeys(id fabric.PortID, want []ib.PKey, done func()) {
	p := r.fabric.Port(id)
	held := p.PKeys
	if want == nil || held == nil || slices.Equal(held, want) && p.UnsurePKeys() == nil || r.keepsPKeys(id) {
		done()
		return
	}
	if p.IsEnd && r.fabric.InUse(id) {
		p.SetFormerPKeys(lastHeld(p.FormerPKeys(), held))
	}
	var firsts []int
	for first := 0; first < len(held); first += mad.PKeyBlockSize {
		if end := min(first+mad.PKeyBlockSize, len(held)); !slices.Equal(held[first:end], want[first:end]) || p.UnsurePKeys() != nil {
			firsts = append(firsts, first)
		}
	}
	if p.Virtualization.IsOn() {
		// Guests' keys move only towards the end, and must be there before they leave their old place.
		slices.Reverse(firsts)
		r.rekeyed[id] = true
	}
	var writeFrom func(next, attemptsLeft int)
	writeFrom = func(next, attemptsLeft int) {
		if next == len(firsts) {
			p.SetPKeys(want, nil)
			done()
			return
		}
		first, block := firsts[next], new(mad.PKeyBlock)
		end := first + copy(block[:], want[first:])
		r.client.Set(r.fabric.Route(id), r.fabric.PKeyModifier(id, first/mad.PKeyBlockSize), block, func(err error) {
			switch {
			case err == nil && slices.Equal(block[:end-first], want[first:end]):
				writeFrom(next+1, attempts)
			case attemptsLeft > 1:
				writeFrom(next, attemptsLeft-1)
			case smp.Refused(err) && r.mayKeepPKeys(id) && p.UnsurePKeys() == nil:
				r.decline(id, pKeysField, 0)
				p.PKeys = slices.Clone(held)
				for _, written := range firsts[:next] {
					copy(p.PKeys[written:], want[written:min(written+mad.PKeyBlockSize, len(want))])
				}
				done()
			default:
				r.faults.Add(fault.SetFailed, "cannot set the P_Key table of %s: %v", r.fabric.PortName(id), cmp.Or(err, errNotKept))
				either := slices.Concat(p.UnsurePKeys(), held, want)
				slices.Sort(either)
				p.SetPKeys(surviving(held, want), slices.Compact(either))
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

// Unfiltered is the ports that have declined their P_Key table or its enforcement. That matters only where there are partitions.
func (w *Writer) Unfiltered(f *fabric.Fabric) fabric.Scope {
	lax := map[*refusal]bool{}
	for _, list := range w.refusals {
		for r := list; r != nil; r = r.earlier {
			lax[list] = lax[list] || r.field == pKeysField || slices.ContainsFunc(portFields, func(f portField) bool { return f.name == r.field && f.kind == enforcement })
		}
	}
	var ports []fabric.PortID
	for node, lists := range w.declined {
		for num, list := range lists {
			if lax[list] {
				ports = append(ports, f.FindPort(node, ib.PortNum(num)))
			}
		}
	}
	return fabric.Scope{}.With(ports...)
}
