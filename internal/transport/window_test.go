package transport_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"weft/internal/transport"
)

// request is named by its device's letter and a number.
type request struct {
	name     string
	outcomes []error
}

func (r *request) Device() string                        { return r.name[:1] }
func (*request) Encode([]byte, uint32) transport.Address { return transport.Address{} }
func (*request) Accept(response []byte) bool             { return string(response) == "ok" }
func (r *request) Finish(err error)                      { r.outcomes = append(r.outcomes, err) }

// bench drives a window by hand.
type bench struct {
	*transport.Window
	t        *testing.T
	now      time.Time
	requests map[string]*request
	// tokens has every try of each request.
	tokens map[string][]uint32
}

func newBench(t *testing.T, inFlight, retries int, names string) *bench {
	b := &bench{t: t, requests: map[string]*request{}, tokens: map[string][]uint32{}}
	b.Window = transport.NewWindow(transport.Limits{InFlight: inFlight, Retries: retries, Timeout: time.Second})
	b.submit(names)
	return b
}

func (b *bench) submit(names string) {
	for name := range strings.FieldsSeq(names) {
		b.requests[name] = &request{name: name}
		b.Submit(b.requests[name])
	}
}

func (b *bench) sends(want string) {
	b.t.Helper()
	var sent []string
	for try, ok := b.Next(b.now); ok; try, ok = b.Next(b.now) {
		name := try.Request.(*request).name
		sent, b.tokens[name] = append(sent, name), append(b.tokens[name], try.Token)
	}
	if got := strings.Join(sent, " "); got != want {
		b.t.Fatalf("sent %q, want %q", got, want)
	}
}

func (b *bench) wait(d time.Duration) {
	b.now = b.now.Add(d)
	b.Expire(b.now)
}

func (b *bench) finished(name string, want ...error) {
	b.t.Helper()
	if got := b.requests[name].outcomes; !slices.EqualFunc(got, want, errors.Is) {
		b.t.Fatalf("%s finished with %v, want %v", name, got, want)
	}
}

func TestDevicesTakeTurns(t *testing.T) {
	b := newBench(t, 7, 0, "a1 a2 a3 a4 a5 a6 b1 b2 c1")
	b.sends("a1 b1 c1 a2 b2 a3 a4")
	b.Answered(b.tokens["b1"][0], []byte("ok"), b.now)
	b.sends("") // The window has room, but a has none.
	b.Answered(b.tokens["a2"][0], []byte("ok"), b.now)
	b.sends("a5")
}

func TestRetriesThenGivesUp(t *testing.T) {
	b := newBench(t, 1, 2, "a1 b1")
	b.sends("a1")
	b.wait(999 * time.Millisecond)
	b.sends("")
	b.wait(time.Millisecond)
	b.sends("a1")
	b.Lost(b.tokens["a1"][0]) // Old news.
	b.sends("")
	b.Lost(b.tokens["a1"][1])
	b.sends("a1")
	b.finished("a1")
	b.wait(time.Second)
	b.finished("a1", transport.ErrNoAnswer)
	b.sends("b1")
}

func TestALateAnswerToAnEarlyTryCounts(t *testing.T) {
	b := newBench(t, 1, 3, "a1")
	b.sends("a1")
	b.wait(time.Second)
	b.sends("a1")
	b.Answered(b.tokens["a1"][1], []byte("busy"), b.now)
	b.finished("a1")
	b.Answered(b.tokens["a1"][0], []byte("ok"), b.now)
	b.Answered(b.tokens["a1"][1], []byte("ok"), b.now)
	b.finished("a1", nil)
	if _, pending := b.Deadline(); pending {
		t.Error("a timer is left")
	}
}

func TestADeadDeviceFailsQuickly(t *testing.T) {
	b := newBench(t, 8, 0, "a1 a2 a3 a4 a5 a6 a7 a8 a9")
	b.sends("a1 a2 a3 a4")
	b.wait(time.Second)
	b.sends("")
	b.finished("a9", transport.ErrNoAnswer)
}

func TestDeadDevicesLeaveRoomForTheOthers(t *testing.T) {
	b := newBench(t, 4, 3, "a1 b1 c1 d1 e1 e2")
	b.sends("a1 b1 c1 d1")
	b.wait(time.Second)
	b.sends("a1 b1 c1 e1")
	b.Answered(b.tokens["e1"][0], []byte("ok"), b.now)
	b.sends("e2")
	b.Answered(b.tokens["e2"][0], []byte("ok"), b.now)
	b.sends("")
	b.wait(time.Second)
	b.sends("d1 a1 b1")
	b.Answered(b.tokens["c1"][0], []byte("ok"), b.now) // It was waiting for a place.
	b.finished("c1", nil)
	b.sends("")
}

func TestEveryRequestFinishesOnceWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := transport.Limits{InFlight: rapid.IntRange(1, 9).Draw(t, "window"), Retries: rapid.IntRange(0, 3).Draw(t, "retries"), Timeout: time.Second}
		w, now := transport.NewWindow(limits), time.Time{}
		var all []*request
		for i, device := range rapid.SliceOf(rapid.RuneFrom([]rune("abcdABCD"))).Draw(t, "devices") {
			all = append(all, &request{name: fmt.Sprint(string(device), i)})
			w.Submit(all[i])
		}
		var tokens []uint32
		tries := map[*request]int{}
		// onWire has the last try of each request, until it is lost.
		type sent struct {
			token uint32
			at    time.Time
		}
		onWire := map[*request]sent{}
		for {
			for try, ok := w.Next(now); ok; try, ok = w.Next(now) {
				tokens = append(tokens, try.Token)
				tries[try.Request.(*request)]++
				onWire[try.Request.(*request)] = sent{try.Token, now}
			}
			open := 0
			for r, n := range tries {
				if open += 1 - len(r.outcomes); n > limits.Retries+1 {
					t.Fatalf("%s was sent %d times", r.name, n)
				}
			}
			maps.DeleteFunc(onWire, func(r *request, s sent) bool { return len(r.outcomes) > 0 || now.Sub(s.at) >= limits.Timeout })
			if _, pending := w.Deadline(); len(onWire) > limits.InFlight || pending != (open > 0) {
				t.Fatalf("%d requests are open, %d on the wire, and pending is %v", open, len(onWire), pending)
			} else if !pending {
				break
			}
			switch token := rapid.SampledFrom(tokens).Draw(t, "token"); rapid.IntRange(0, 2).Draw(t, "event") {
			case 0:
				now = now.Add(600 * time.Millisecond)
				w.Expire(now)
			case 1:
				w.Answered(token, []byte("ok"), now)
			default:
				w.Lost(token)
				maps.DeleteFunc(onWire, func(_ *request, s sent) bool { return s.token == token })
			}
		}
		for _, r := range all {
			if len(r.outcomes) != 1 {
				t.Fatalf("%s finished %d times", r.name, len(r.outcomes))
			}
		}
	})
}
