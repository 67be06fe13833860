package apply

import (
	"cmp"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp"
)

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
			if held != wanted && !r.hasDeclined(port0, field, wanted) {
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
