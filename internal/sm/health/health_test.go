package health

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/mad"
)

var epoch = time.Unix(1e9, 0)

func TestEveryTrapIsFollowedByAnActionAndActionsAreBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var throttle Throttle
		now, actions, last := epoch, 0, time.Time{}
		pauses := rapid.SampledFrom([]time.Duration{0, 0, time.Millisecond, 100 * time.Millisecond, time.Second})
		for i, pause := range rapid.SliceOfN(pauses, 100, 400).Draw(t, "pauses") {
			now = now.Add(pause)
			if wait, act := throttle.Admit(Sender{LID: 1}, now); act {
				actions, last = actions+1, now.Add(wait)
			}
			if last.Before(now) || last.Sub(now) > Interval {
				t.Fatalf("the action for a trap comes after %v", last.Sub(now))
			}
			if most := Burst + int(last.Sub(epoch)/Interval); actions > most {
				t.Fatalf("%d actions, want at most %d", actions, most)
			}
			if wait, act := throttle.Admit(Sender{LID: ib.LID(2 + i)}, now); !act || wait != 0 {
				t.Fatal("another sender was held up")
			}
		}
	})
}

func TestTheThrottleHoldsBoundedMemory(t *testing.T) {
	var throttle Throttle
	for i := range 2 * maxSenders {
		throttle.Admit(Sender{ib.LID(i), mad.TrapNumber(i >> 16)}, epoch)
	}
	if len(throttle.senders) != maxSenders {
		t.Errorf("%d senders are held", len(throttle.senders))
	}
	if throttle.Admit(Sender{}, epoch.Add(time.Minute)); len(throttle.senders) != 1 {
		t.Errorf("%d senders are held a minute later", len(throttle.senders))
	}
}

func TestMarks(t *testing.T) {
	for _, c := range []struct {
		symptom          Symptom
		events           int
		gap, then        time.Duration
		marked, babbling bool
	}{
		{Errors, 9, time.Second, 0, false, false},
		{Errors, 10, time.Second, 59 * time.Second, true, false},
		{Errors, 10, time.Second, time.Minute, false, false},
		{Errors, 300, 5 * time.Second, 0, false, false},
		{Errors, 249, time.Second, 0, true, false},
		{Errors, 250, time.Second, 0, true, true},
		{Flaps, 4, time.Second, 0, false, false},
		{Flaps, 5, 119 * time.Second, 119 * time.Second, true, false},
		{Flaps, 5, time.Second, 2 * time.Minute, false, false},
		{Flaps, 300, time.Second, 0, true, false},
	} {
		var ports Ports
		now, marks := epoch, 0
		for range c.events {
			if now = now.Add(c.gap); ports.Record(ib.NodePort{Node: 1, Port: 2}, "p", c.symptom, now) {
				marks++
			}
		}
		marks -= len(ports.Expire(now.Add(c.then)))
		if got := len(ports.Unhealthy()); got != marks || (got == 1) != c.marked {
			t.Errorf("%+v: %d marks stand, and %d were announced", c, got, marks)
		}
		if got := len(ports.TakeBabbling()) == 1; got != c.babbling || len(ports.TakeBabbling()) > 0 {
			t.Errorf("%+v: babbling is %v, or was listed twice", c, got)
		}
		if ports.Expire(now.Add(time.Hour)); len(ports.runs) > 0 {
			t.Errorf("%+v: a run is left", c)
		}
	}
}
