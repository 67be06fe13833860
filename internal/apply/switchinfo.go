package apply

import (
	"cmp"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

const (
	lifeTimeField, multicastTopField = "LifeTimeValue", "MulticastFDBTop"
	// noMulticastTopField is the value 0, which lifts the limit.
	noMulticastTopField = "no MulticastFDBTop"
)

// configureSwitch calls then once the switch has confirmed its LinearFDBTop.
func (r *Round) configureSwitch(id fabric.SwitchID, top ib.LID, lifeTime uint8, attemptsLeft int, then func()) {
	setTop := func() { r.setLinearTop(id, top, lifeTime, attemptsLeft, then) }
	// Any other value that is no MLID exposes the whole table.
	const empty = ib.MinMulticastLID - 1
	if !r.fabric.HasMulticastTop(id) || r.fabric.ForwardingBlocks(id) > 0 || r.fabric.Switches[id].Info.MulticastFDBTop == empty {
		setTop()
		return
	}
	r.setMulticastTop(id, empty, setTop)
}

func (r *Round) setLinearTop(id fabric.SwitchID, top ib.LID, lifeTime uint8, attemptsLeft int, then func()) {
	sw, port0 := &r.fabric.Switches[id], r.fabric.Port0(id)
	lacksLifeTime := func() bool {
		return sw.Info.LifeTime != lifeTime && !r.hasDeclined(port0, lifeTimeField, uint64(lifeTime))
	}
	finish := func(err error) {
		if err != nil || sw.Info.LinearFDBTop != top {
			r.reportSwitchInfo(id, cmp.Or(err, errNotKept))
			return
		}
		if lacksLifeTime() {
			r.decline(port0, lifeTimeField, uint64(lifeTime))
		}
		then()
	}
	topAlone := sw.Info.ForSet()
	topAlone.LinearFDBTop = top
	switch both := topAlone; {
	case lacksLifeTime():
		both.LifeTime = lifeTime
		r.setSwitchInfo(id, both, attemptsLeft, func(err error) {
			if smp.Refused(err) {
				r.setSwitchInfo(id, topAlone, attemptsLeft, finish)
			} else {
				finish(err)
			}
		})
	case sw.Info.LinearFDBTop != top:
		r.setSwitchInfo(id, topAlone, attemptsLeft, finish)
	default:
		then()
	}
}

// setMulticastTop has a Set of its own, as some switches declare the field and refuse it.
// It calls then unless the switch is silent. One that has declined has no top from then on.
func (r *Round) setMulticastTop(id fabric.SwitchID, top ib.LID, then func()) {
	sw, port0 := &r.fabric.Switches[id], r.fabric.Port0(id)
	set := sw.Info.ForSet()
	set.MulticastFDBTop = top
	r.setSwitchInfo(id, set, attempts, func(err error) {
		if err != nil && !smp.Refused(err) {
			r.reportSwitchInfo(id, err)
			return
		}
		switch {
		case sw.Info.MulticastFDBTop == top:
		case sw.RefusesMulticastTop:
			r.giveUp(port0, noMulticastTopField, 0)
		default:
			r.decline(port0, multicastTopField, 0)
			r.fabric.DropMulticastTop(id)
		}
		then()
	})
}

func (r *Round) setSwitchInfo(id fabric.SwitchID, want mad.SwitchInfo, attemptsLeft int, done func(error)) {
	answer := want
	r.client.Set(r.fabric.Switches[id].Route, 0, &answer, func(err error) {
		if err != nil && !smp.Refused(err) && attemptsLeft > 1 {
			r.setSwitchInfo(id, want, attemptsLeft-1, done)
			return
		}
		if err == nil {
			r.fabric.Switches[id].Info = answer
		}
		done(err)
	})
}

func (r *Round) reportSwitchInfo(id fabric.SwitchID, err error) {
	r.faults.Add(fault.SetFailed, "cannot set SwitchInfo on %s: %v", r.fabric.Node(r.fabric.Switches[id].Node).Name(), err)
}
