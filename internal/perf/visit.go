package perf

import (
	"errors"
	"time"

	"weft/internal/fabric"
	"weft/internal/mad"
)

// agent is what is remembered of the performance agent behind one end port.
type agent struct {
	// caps has a meaning if asked is true.
	caps     capabilities
	asked    bool
	redirect *mad.Destination
	seen     time.Time
}

// visit reads the ports that one agent serves. It has one request out at a
// time, so that an SMP never finds more than one of ours ahead of it at a device.
type visit struct {
	*agent
	round  *round
	end    fabric.PortID
	device string
	// ports are still to be read, and the first is being read.
	ports []fabric.PortID
}

func (v *visit) ask(method mad.Method, payload mad.Attribute, redirect **mad.Destination, done func(error)) {
	(&request{visit: v, method: method, payload: payload, redirect: redirect, done: done}).submit()
}

func (v *visit) start() {
	if !v.round.rules.AskCapabilities {
		v.caps, v.asked = 0, false
	}
	if v.asked || !v.round.rules.AskCapabilities {
		v.nextPort()
		return
	}
	var info mad.ClassPortInfo
	v.ask(mad.MethodGet, &info, &v.redirect, func(err error) {
		if err != nil && !isRefusal(err) {
			for _, port := range v.ports {
				v.round.miss(port, err)
			}
			v.round.nextVisit()
			return
		}
		// An agent that will not say has only what every agent has.
		v.caps, v.asked = capabilities(info.CapMask), true
		v.nextPort()
	})
}

// isRefusal tells an answer with a bad status from no answer.
func isRefusal(err error) bool {
	var status mad.Status
	return errors.As(err, &status)
}

func (v *visit) nextPort() {
	if len(v.ports) == 0 || v.round.deposed() {
		v.round.nextVisit()
		return
	}
	port := v.ports[0]
	a := v.round.accounts[v.round.view.NameOf(port)]
	if a.redirect == nil {
		a.redirect = v.redirect
	}
	done := func(err error) {
		if err != nil {
			// The device may be another by the time that it answers again.
			v.asked, v.redirect = false, nil
			v.round.miss(port, err)
		} else {
			a.finish(time.Now())
		}
		v.round.judge(port, a)
		v.ports = v.ports[1:]
		v.nextPort()
	}
	v.read(a, &basic, true, func(err error) {
		if err != nil || v.caps.takenFrom(&extended) == 0 {
			done(err)
			return
		}
		v.readExtended(a, done)
	})
}

// readExtended falls back on PortCounters for an agent that refuses what it has declared.
func (v *visit) readExtended(a *account, done func(error)) {
	v.read(a, &extended, true, func(err error) {
		if !errors.Is(err, mad.StatusUnsupportedAttribute) {
			done(err)
			return
		}
		v.caps &^= capExtended | capExtendedNoCast
		v.read(a, &basic, true, done)
	})
}

// read takes one attribute into the account, and clears the counters that are filling up. It then reads
// them again instead of assuming zeros, which is right whether or not the clear was lost, repeated or ignored.
func (v *visit) read(a *account, from *attribute, mayClear bool, done func(error)) {
	values := &mad.CounterValues{Set: from.CounterSet, Port: a.Port.Port}
	v.ask(mad.MethodGet, values, &a.redirect, func(err error) {
		if err != nil {
			done(err)
			return
		}
		a.Read = time.Now()
		full, stopped := a.take(from, v.caps.takenFrom(from), values, a.Read)
		v.round.stats.Saturations += uint64(stopped)
		if full == 0 || !mayClear || !v.round.mayClear() {
			done(nil)
			return
		}
		selection := &mad.CounterValues{Set: from.CounterSet, Port: a.Port.Port, Select: uint16(full), Select2: uint8(full >> 16)}
		v.ask(mad.MethodSet, selection, &a.redirect, func(error) { v.read(a, from, false, done) })
	})
}
