package perf

import (
	"errors"
	"math"
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/mad"
)

// agent is what is remembered of the performance agent behind one end port.
type agent struct {
	// caps has a meaning if asked is true.
	caps  capabilities
	asked bool
	// noPhysical says that it refuses or drops PortExtendedSpeedsCounters.
	noPhysical bool
	redirect   *mad.Destination
	seen       time.Time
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
				v.round.close(port, v.round.open(port), err)
			}
			v.round.nextVisit()
			return
		}
		// An agent that will not say has only what every agent has.
		v.caps, v.asked, v.noPhysical = capabilitiesOf(&info), true, false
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
	if v.round.mustPause() {
		v.round.waiting = append(v.round.waiting, v)
		v.round.nextVisit()
		return
	}
	port := v.ports[0]
	a := v.round.open(port)
	if a.redirect == nil {
		a.redirect = v.redirect
	}
	done := func(err error) {
		if err != nil {
			// The device may be another by the time that it answers again.
			v.asked, v.redirect = false, nil
		}
		v.round.close(port, a, err)
		v.ports = v.ports[1:]
		v.nextPort()
	}
	v.read(a, &basic, true, func(err error) {
		if err != nil {
			done(err)
			return
		}
		v.readExtended(a, func(err error) {
			if err != nil {
				done(err)
				return
			}
			v.readPhysical(port, a, done)
		})
	})
}

// errNoWideErrors is about counters that are all ones, which no count reaches in 64 bits.
var errNoWideErrors = errors.New("it does not keep the 64-bit error counters that it declares")

// readExtended falls back on PortCounters for an agent that refuses what it has declared.
func (v *visit) readExtended(a *account, done func(error)) {
	v.read(a, &extended, true, func(err error) {
		switch {
		case errors.Is(err, mad.StatusUnsupportedAttribute):
			v.caps &^= capExtended | capExtendedNoCast
			v.read(a, &basic, true, done)
		case errors.Is(err, errNoWideErrors):
			v.caps &^= capWideErrors
			v.read(a, &basic, true, func(err error) {
				if err != nil {
					done(err)
					return
				}
				v.readExtended(a, done)
			})
		default:
			done(err)
		}
	})
}

// read takes one attribute into the account, and clears the counters that are filling up. It then reads
// them again instead of assuming zeros, which is right whether or not the clear was lost, repeated or ignored.
func (v *visit) read(a *account, from *attribute, mayClear bool, done func(error)) {
	use := v.caps.takenFrom(from)
	if use == 0 {
		done(nil)
		return
	}
	values := &mad.CounterValues{Set: from.CounterSet, Port: a.Port.Port}
	if from == &extended && use&errorCounters == 0 {
		values.Set = &extendedTraffic
	}
	v.ask(mad.MethodGet, values, &a.redirect, func(err error) {
		if err == nil && from == &extended && slices.Contains(values.Values[mad.FirstWideError:mad.WideXmitWait], math.MaxUint64) {
			err = errNoWideErrors
		}
		if err != nil {
			done(err)
			return
		}
		a.Read = time.Now()
		full, stopped := a.take(from, use, values)
		if from == &extended {
			full &= 1<<mad.FirstWideError - 1
		}
		v.round.stats.Saturations += uint64(stopped)
		if full == 0 || !mayClear || !v.round.mayClear() {
			done(nil)
			return
		}
		selection := &mad.CounterValues{Set: values.Set, Port: a.Port.Port, Select: uint16(full), Select2: uint8(full >> 16)}
		v.ask(mad.MethodSet, selection, &a.redirect, func(error) { v.read(a, from, false, done) })
	})
}
