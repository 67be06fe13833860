package apply

import (
	"cmp"
	"context"
	"errors"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

// ErrSwitchesLeftOut means that the routes have to be planned again, without some switches.
var ErrSwitchesLeftOut = errors.New("a new switch does not take its table")

// Routes gives each switch its settings and the blocks of its table that
// differ, and returns the switches that now hold all of their routes.
//
// Switches that no traffic reaches yet come first, so that none is sent to
// them before they can forward it. One that fails is no longer Ready.
func (r *Round) Routes(ctx context.Context, routes *plan.Routes, policy *plan.Policy) (map[fabric.SwitchID]bool, error) {
	defer r.reportDeclined()
	routed := make(map[fabric.SwitchID]bool, len(routes.Switches))
	busy := r.fabric.SwitchesWithTraffic()
	for _, wave := range []bool{false, true} {
		for i, id := range routes.Switches {
			if busy[id] != wave {
				continue
			}
			sw, entries := &r.fabric.Switches[id], routes.Tables[i]
			r.configureSwitch(id, ib.LID(len(entries)-1), policy.SwitchLifeTime, attempts, func() {
				// Entries that a higher top has exposed are not known, so they are written too.
				sw.Table = sw.Table.Toward(entries)
				r.writeTable(id, func() { routed[id] = true })
			})
		}
		if err := r.client.Wait(ctx); err != nil {
			return nil, err
		}
		if r.leaveOut(routes.Switches, func(id fabric.SwitchID) bool { return !busy[id] && !routed[id] }) {
			return nil, ErrSwitchesLeftOut
		}
	}
	return routed, nil
}

func (r *Round) leaveOut(switches []fabric.SwitchID, failed func(fabric.SwitchID) bool) (found bool) {
	for _, id := range switches {
		if failed(id) {
			found = true
			for _, p := range r.fabric.PortsOf(r.fabric.Switches[id].Node) {
				p.Ready = false
			}
		}
	}
	return found
}

// configureSwitch calls then once the switch has confirmed its top.
func (r *Round) configureSwitch(id fabric.SwitchID, top ib.LID, lifeTime uint8, attemptsLeft int, then func()) {
	sw, port0 := &r.fabric.Switches[id], r.fabric.Port0(id)
	want := sw.Info.ForSet()
	want.LinearFDBTop, want.LifeTime = top, lifeTime
	if r.fabric.HasMulticastTop(id) && r.fabric.ForwardingBlocks(id) == 0 {
		// Any other value that is no MLID exposes the whole table.
		want.MulticastFDBTop = ib.MinMulticastLID - 1
	}
	// These are the lesser settings that a switch does not hold yet.
	differing := func() map[string]uint64 {
		values := map[string]uint64{}
		note := func(field string, held, wanted uint64) {
			if held != wanted && !r.declined[declinedValue{r.key(port0), field, wanted}] {
				values[field] = wanted
			}
		}
		note("LifeTimeValue", uint64(sw.Info.LifeTime), uint64(want.LifeTime))
		note("MulticastFDBTop", uint64(sw.Info.MulticastFDBTop), uint64(want.MulticastFDBTop))
		return values
	}
	if sw.Info.LinearFDBTop == top && len(differing()) == 0 {
		then()
		return
	}
	set := want
	r.client.Set(r.fabric.Ports[port0].Route, 0, &set, func(err error) {
		switch {
		case err == nil && set.LinearFDBTop == top:
			sw.Info = set
			for field, value := range differing() {
				r.decline(port0, field, value)
			}
			then()
		case err != nil && !smp.Refused(err) && attemptsLeft > 1:
			r.configureSwitch(id, top, lifeTime, attemptsLeft-1, then)
		default:
			r.faults.Add(fault.SetFailed, "cannot set SwitchInfo on %s: %v", r.fabric.Nodes[sw.Node].Name(), cmp.Or(err, errNotKept))
		}
	})
}

// writeTable writes the blocks that the switch has not confirmed, and calls complete if it confirms them all.
func (r *Round) writeTable(id fabric.SwitchID, complete func()) {
	sw := &r.fabric.Switches[id]
	blocks := sw.Table.Unknown()
	left := len(blocks)
	if left == 0 {
		complete()
	}
	smp.Stream(blocks, func(b fabric.Block, next func()) {
		r.writeBlock(id, b, attempts, func(err error) {
			if err != nil {
				r.faults.Add(fault.SetFailed, "cannot write the forwarding table of %s: %v", r.fabric.Nodes[sw.Node].Name(), err)
			} else if left--; left == 0 {
				complete()
			}
			next()
		})
	})
}

func (r *Round) writeBlock(id fabric.SwitchID, b fabric.Block, attemptsLeft int, done func(error)) {
	table, block := &r.fabric.Switches[id].Table, new(mad.LinearBlock)
	for i := copy(block[:], table.Slice(b)); i < len(block); i++ {
		block[i] = ib.NoRoute
	}
	r.client.Set(r.fabric.Ports[r.fabric.Port0(id)].Route, uint32(b), block, func(err error) {
		switch {
		case err == nil && table.Matches(b, block):
			table.Confirm(b)
			done(nil)
		case err != nil && !smp.Refused(err) && attemptsLeft > 1:
			r.writeBlock(id, b, attemptsLeft-1, done)
		default:
			done(cmp.Or(err, errNotKept))
		}
	})
}
