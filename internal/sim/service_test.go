package sim_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

const oneSwitch = "Ca 1 \"A\"\n[1] \"S\"[1]\n\nSwitch 2 \"S\"\n[1] \"A\"[1]\n"

func TestAFullQueueDrops(t *testing.T) {
	for resends, want := range []string{
		"1ms 2ms 200ms:lost 200ms:lost 200ms:lost map[S:3]",
		"1ms 2ms 201ms 202ms 400ms:lost map[S:4]",
	} {
		synctest.Test(t, func(t *testing.T) {
			r := rigOn(t, oneSwitch, sim.Options{Agents: sim.Agents{ServiceTime: time.Millisecond, Queue: 2, Resends: resends}})
			began, got := time.Now(), ""
			for range 5 {
				r.send(r.manager, transport.Directed(), mad.NewDirectedSMP(toS1, mad.MethodGet, mad.AttrNodeInfo, 0))
			}
			for range 5 {
				_, packet := r.receive(r.manager)
				if got += time.Since(began).String(); packet.Undelivered {
					got += ":lost"
				}
				got += " "
			}
			equal(t, "the outcomes", got+fmt.Sprint(r.Drops()), want)
		})
	}
}

func TestAnAgentTakesItsTimeOverEveryClassThatItServes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil).bringUp()
		to := transport.Address{LID: r.portInfo(toB, 1).LID, QP: 1}
		must(t, r.SetAgents(sim.Agents{ServiceTime: time.Millisecond}))
		for class, want := range map[mad.Class]time.Duration{mad.ClassPerformance: time.Millisecond, mad.ClassCongestion: time.Millisecond, mad.ClassSA: 0} {
			request, began := mad.NewDirectedSMP("", mad.MethodGet, mad.AttrClassPortInfo, 0), time.Now()
			request.Class = class
			r.exchange(to, request)
			equal(t, fmt.Sprint("the time for class ", class), time.Since(began), want)
		}
	})
}

func TestThePunctualClockServes(t *testing.T) {
	r := rigOn(t, oneSwitch, sim.Options{Agents: sim.Agents{ServiceTime: time.Millisecond}, Punctual: true})
	began := time.Now()
	for range 3 {
		r.portInfo(toS1, 1)
	}
	equal(t, "three service times have passed", time.Since(began) >= 3*time.Millisecond, true)
}

// BenchmarkServiceTime shows what one request to an agent of 50 µs takes in real time.
func BenchmarkServiceTime(b *testing.B) {
	for _, punctual := range []bool{false, true} {
		b.Run(fmt.Sprint("punctual=", punctual), func(b *testing.B) {
			r := rigOn(b, oneSwitch, sim.Options{Agents: sim.Agents{ServiceTime: 50 * time.Microsecond}, Punctual: punctual})
			for b.Loop() {
				r.portInfo(toS1, 1)
			}
		})
	}
}
