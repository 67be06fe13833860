package apply

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/smp"
)

// setPort writes a PortInfo. A failed Set may have worked all the same, or
// have failed because an earlier try did, so then the port is read again.
// done gets the Set's error, and judges by what the port now holds.
func (r *Round) setPort(id fabric.PortID, set mad.PortInfo, done func(error)) {
	p, modifier := r.fabric.Port(id), r.fabric.PortInfoModifier(id)
	r.client.Set(r.fabric.Route(id), modifier, &set, func(setErr error) {
		if setErr == nil {
			p.Observe(&set)
			done(nil)
			return
		}
		r.client.Get(r.fabric.Route(id), modifier, &set, func(err error) {
			if err == nil {
				p.Observe(&set)
			}
			done(setErr)
		})
	})
}

// setFields writes some fields of want. One bad field fails a whole Set, so after a refusal the
// essential ones go by themselves, and then the others one by one. Those that are refused or not kept are declined.
func (r *Round) setFields(id fabric.PortID, want *mad.PortInfo, fields difference, done func(error)) {
	p := r.fabric.Port(id)
	set := func(fields difference, done func(error)) {
		_, unsent := r.differ(id, want).split(fields.contains)
		r.setPort(id, toSet(&p.Info, want, fields), func(err error) {
			if err == nil && p.IsAlive() {
				r.declineNotKept(id, want, unsent)
				if fields.contains(reregister) {
					r.registered[r.fabric.NameOf(id)] = true
				}
			}
			done(err)
		})
	}
	var setEach func(left difference, err error)
	setEach = func(left difference, err error) {
		if err != nil || len(left) == 0 || !p.IsAlive() {
			done(err)
			return
		}
		set(left[:1], func(err error) {
			if smp.Refused(err) && p.IsAlive() {
				r.decline(id, left[0].name, left[0].get(want))
				err = nil
			}
			setEach(left[1:], err)
		})
	}
	set(fields, func(err error) {
		essential, others := fields.split(r.isEssential)
		if !smp.Refused(err) || len(others) == 0 || !p.IsAlive() {
			done(err)
			return
		}
		// With nothing essential, this tells a port that refuses a field from one that refuses everything.
		set(essential, func(err error) { setEach(others, err) })
	})
}

// declineNotKept follows at once on a Set that a port took with its link up. Any later,
// what a reboot has cleared would look the same as what was not kept.
func (r *Round) declineNotKept(id fabric.PortID, want *mad.PortInfo, unsent difference) {
	_, notKept := r.differ(id, want).split(unsent.contains)
	if !slices.ContainsFunc(notKept, r.isEssential) {
		r.declineFields(id, want, notKept)
	}
}

// update writes what differs, where that does not bear on whether the port is Ready.
func (r *Round) update(id fabric.PortID, want *mad.PortInfo) {
	fields := r.differ(id, want)
	if fields == nil || !r.fabric.Port(id).IsAlive() {
		return
	}
	r.setFields(id, want, fields, func(err error) {
		if left := r.differ(id, want); left != nil && r.fabric.Port(id).IsAlive() {
			r.faults.Add(fault.SetFailed, "cannot set %v on %s: %v", left, r.fabric.PortName(id), cmp.Or(err, errNotKept))
		}
	})
}
