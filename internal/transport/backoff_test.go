package transport_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/transport"
)

// IsProbe holds for devices with a capital letter.
func (r *request) IsProbe() bool { return r.name[0] < 'a' }

func (b *bench) answers(names string) {
	for name := range strings.FieldsSeq(names) {
		b.Answered(b.tokens[name][len(b.tokens[name])-1], []byte("ok"), b.now)
	}
}

// step begins another, as a Requester's Wait does.
func (b *bench) step(names string) {
	b.Reset()
	b.submit(names)
}

// serves answers that many requests of a device, one by one.
func (b *bench) serves(device string, count int) {
	b.t.Helper()
	for i := range count {
		name := fmt.Sprint(device, i)
		b.step(name)
		b.sends(name)
		b.answers(name)
	}
}

// overrun has a device drop the second of two requests.
func (b *bench) overrun(device string) {
	b.t.Helper()
	first, second := device+"1", device+"2"
	b.step(first + " " + second)
	b.sends(first + " " + second)
	b.answers(first)
	b.wait(time.Second)
	b.sends(second)
	b.answers(second)
}

// burst checks what a new step sends at once.
func (b *bench) burst(names, want string) {
	b.t.Helper()
	b.step(names)
	b.sends(want)
}

func TestADeviceGetsNoMoreThanItHasHeld(t *testing.T) {
	b := newBench(t, 8, 3, "a1 a2 a3 a4")
	b.sends("a1 a2 a3 a4")
	b.answers("a1")
	b.wait(time.Second)
	b.sends("a2")
	b.answers("a2")
	b.sends("a3")
	b.answers("a3")
	b.sends("a4")
	b.burst("a1 a2 a3 b1 b2 b3", "a1 b1 b2 b3")
}

func TestADeviceRecoversMoreSlowlyEachTime(t *testing.T) {
	b := newBench(t, 8, 3, "")
	b.overrun("a")
	b.serves("a", 511)
	b.burst("a1 a2 a3", "a1")
	b.serves("a", 1)
	b.burst("a1 a2 a3", "a1 a2")
	b.overrun("a")
	b.serves("a", 1023)
	b.burst("a1 a2 a3", "a1")
	b.serves("a", 1+1024)
	b.burst("a1 a2 a3 a4 a5", "a1 a2 a3 a4")
}

func TestOnlyOverrunsCloseTogetherCountAgainstEveryDevice(t *testing.T) {
	b := newBench(t, 8, 3, "")
	for _, device := range "abcdef" {
		b.overrun(string(device))
		b.serves("z", 100)
	}
	b.burst("z1 z2 z3 z4", "z1 z2 z3 z4")
	for _, device := range "ghij" {
		b.overrun(string(device))
	}
	b.burst("z1 z2 z3 z4", "z1 z2")
}

func TestSilenceIsNotTakenForCrowding(t *testing.T) {
	b := newBench(t, 8, 1, "a1 a2 b1 b2 c1 c2 d1 d2")
	b.sends("a1 b1 c1 d1 a2 b2 c2 d2")
	b.wait(time.Second)
	b.burst("a1 a2 a3 a4 b1 b2 b3 b4", "a1 b1 a2 b2 a3 b3 a4 b4")

	b.overrun("e")
	b.burst("e1 e2 e3 e4 e5 e6", "e1")
	b.wait(time.Second)
	b.sends("e1")
	b.wait(time.Second)
	b.sends("e2 e3 e4 e5")
}

func TestLostProbesAreRepeatedApartAndHoldUpNothingElse(t *testing.T) {
	b := newBench(t, 8, 3, "A1 B1 C1 D1 E1 F1 G1 H1")
	b.sends("A1 B1 C1 D1 E1 F1 G1 H1")
	b.wait(time.Second)
	b.submit("I1 a1")
	b.sends("A1 B1 a1")
	b.answers("A1")
	b.sends("C1")
	if deadline, _ := b.Deadline(); deadline.Sub(b.now) != time.Second/4 {
		t.Errorf("two places of eight are held for %v", deadline.Sub(b.now))
	}
	b.wait(time.Second / 4)
	b.sends("D1 E1")
	b.burst("A1 B1 C1 D1 E1", "A1 B1")
	b.serves("Z", 256)
	b.burst("A1 B1 C1 D1 E1", "A1 B1 C1 D1")
}

func TestWidespreadLossNarrowsTheWindow(t *testing.T) {
	const all = "a1 b1 c1 d1 e1 f1 g1 h1"
	b := newBench(t, 8, 3, "")
	for _, narrowed := range []string{"a1 b1 c1 d1", "a1 b1", "a1 b1"} {
		for _, name := range strings.Fields(all)[:4] {
			b.burst(name, name)
			b.wait(time.Second)
			b.sends(name)
			b.answers(name)
		}
		b.burst(all, narrowed)
	}
	b.serves("z", 2*256)
	b.burst(all, all)
}

// BenchmarkWindow is the cost of a request when none is lost.
func BenchmarkWindow(b *testing.B) {
	w, ok := transport.NewWindow(transport.Limits{InFlight: 32, Timeout: time.Second}), []byte("ok")
	requests := make([]request, 1024)
	for i := range requests {
		requests[i].name = string(rune('A' + i/16))
	}
	for done := 0; done < b.N; done += len(requests) {
		for i := range requests {
			requests[i].outcomes = requests[i].outcomes[:0]
			w.Submit(&requests[i])
		}
		for try, more := w.Next(time.Time{}); more; try, more = w.Next(time.Time{}) {
			w.Answered(try.Token, ok, time.Time{})
			w.Deadline()
		}
	}
}
