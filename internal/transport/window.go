package transport

import (
	"maps"
	"time"
)

const (
	// MaxInFlight is the largest window. ibsim and its client block each other a little above it.
	MaxInFlight = 128
	// MaxRetries is the most that a request may be repeated.
	MaxRetries = 100

	// perDevice bounds the requests at one agent, which drops what it cannot queue.
	perDevice = 4
	// longestStreak is how long a device keeps its place on the wire. Going round thousands for each request would miss every cache.
	longestStreak = 32
	// giveUpAfter failed requests in a row, a device's other requests fail unsent.
	giveUpAfter = 3

	// One part in reservedPart of the window is for first tries only.
	reservedPart = 4

	tryBits    = 8
	serialBits = 20
)

// Window decides which request goes next, and when one is repeated or given
// up. It takes devices in turn, so that a slow one holds up only its own
// requests, and keeps a part of itself from repeats, so that dead ones cannot
// fill it. It backs off on loss. It has no I/O and no clock, and one goroutine owns it.
type Window struct {
	limits  Limits
	devices map[string]*device
	// turn holds each device that has queued requests and room for one more, once. It may hold others.
	turn queue[*device]
	// streaks holds devices that go before their turn, as they have just run out of work.
	streaks queue[*device]
	// flights holds what was sent and is not finished, by serial number.
	flights map[uint32]*flight
	// again holds flights whose last try has failed.
	again queue[*flight]
	// probesAgain and probers hold the repeats and the devices that found no room for a probe.
	probesAgain queue[*flight]
	probers     queue[*device]
	// timers is in order of deadline, since every try waits equally long. It may hold stale entries.
	timers queue[timer]
	serial uint32
	// onWire counts the tries that may yet be answered in time, and repeats those that are not a first.
	onWire, repeats int
	slowAgents      slowAgents
	backoff         backoff
	// roundTrip is a moving average of the time that an answer takes.
	roundTrip time.Duration
	// cuts are the beginnings of the names of devices that cannot be reached.
	cuts []string
}

type device struct {
	name    string
	waiting queue[Request]
	// inFlight counts its flights, and onWire those with a try on the wire.
	inFlight, onWire int
	// again holds repeats that wait for one of those tries to end.
	again []*flight
	// depth is nil unless it has dropped a request.
	depth   *allowance
	answers int
	// failures counts the requests given up since the last answer.
	failures int
	hasTurn  bool
	// streak counts the requests since its last turn.
	streak int
}

type flight struct {
	request Request
	device  *device
	serial  uint32
	// began and sent are when the first and the last try left.
	began, sent time.Time
	// try counts from 0, and moves on as soon as a try is known to have failed.
	try int
	// ahead and answersBefore are its device's onWire and answers when the last try left.
	ahead, answersBefore int
	onWire               bool
	finished             bool
	isProbe              bool
	// explained says that its loss has been put down to its device, or to other probes.
	explained bool
	// traced says that the last try has been overdue, and was looked into.
	traced bool
	// reported says that the port has given the first try up, and that its repeat waits for the trace.
	reported bool
}

type timer struct {
	flight   *flight
	try      int
	deadline time.Time
}

func (t timer) isStale() bool { return t.flight.finished || t.try != t.flight.try }

// NewWindow returns an empty window.
func NewWindow(limits Limits) *Window {
	if limits.InFlight <= 0 || limits.InFlight > MaxInFlight {
		limits.InFlight = MaxInFlight
	}
	limits.Retries = min(limits.Retries, MaxRetries)
	w := &Window{limits: limits, slowAgents: slowAgents{seen: map[string]bool{}}, backoff: newBackoff(limits.InFlight)}
	w.Reset()
	return w
}

// Reset forgets every request without finishing it, and which devices were given up or cut off.
func (w *Window) Reset() {
	w.backoff.whole.held, w.backoff.probes.held = nil, nil
	*w = Window{
		limits: w.limits, serial: w.serial, slowAgents: w.slowAgents, backoff: w.backoff, roundTrip: w.roundTrip,
		devices: map[string]*device{}, flights: map[uint32]*flight{},
	}
}

func (w *Window) forgetIdleDevices() {
	clear(w.slowAgents.seen)
	maps.DeleteFunc(w.devices, func(_ string, d *device) bool { return d.inFlight == 0 && d.waiting.len() == 0 })
}

// Submit queues a request behind the others for its device.
func (w *Window) Submit(r Request) {
	d := w.devices[r.Device()]
	if d == nil {
		d = &device{name: r.Device()}
		d.depth = w.backoff.depths[d.name]
		w.devices[d.name] = d
	}
	d.waiting.push(r)
	w.offerTurn(d)
}

// Answered offers a response to the request that token belongs to.
func (w *Window) Answered(token uint32, response []byte, now time.Time) {
	if f, try := w.lookup(token); f != nil && f.request.Accept(response) {
		switch took := now.Sub(f.began); {
		case try > 0:
		case took > w.limits.Timeout/slowPart:
			w.slowAgents.note(f.device.name)
		default:
			w.roundTrip += (took - w.roundTrip) / roundTripWeight
		}
		f.device.failures = 0
		f.device.answers++
		w.backoff.answered(f, try)
		w.finish(f, nil)
	}
}

// Lost says that a try will get no answer.
func (w *Window) Lost(token uint32) {
	if f, try := w.lookup(token); f != nil && f.onWire && try == f.try {
		w.failTry(f)
	}
}

// Abort ends the request that token belongs to, because it cannot be sent.
func (w *Window) Abort(token uint32, err error) {
	if f, _ := w.lookup(token); f != nil {
		w.finish(f, err)
	}
}

// Deadline is when the oldest try runs out, or gives way to another. There is none if no try is on the wire.
func (w *Window) Deadline() (time.Time, bool) {
	deadline, pending := w.firstTimeout()
	return w.backoff.whole.sooner(w.backoff.probes.sooner(deadline)), pending
}

func (w *Window) firstTimeout() (time.Time, bool) {
	for w.timers.len() > 0 {
		if t := w.timers.first(); !t.isStale() {
			return t.deadline, true
		}
		w.timers.pop()
	}
	return time.Time{}, false
}

// Expire fails every try whose time has run out.
func (w *Window) Expire(now time.Time) {
	w.backoff.whole.release(now)
	w.backoff.probes.release(now)
	for {
		deadline, ok := w.firstTimeout()
		if !ok || deadline.After(now) {
			return
		}
		w.failTry(w.timers.pop().flight)
	}
}

func (w *Window) start(f *flight, now time.Time) Try {
	f.onWire, f.sent, f.traced = true, now, false
	f.ahead, f.answersBefore = f.device.onWire, f.device.answers
	f.device.onWire++
	w.onWire++
	if w.backoff.whole.enter(f, now, w.limits.Timeout); f.isProbe {
		w.backoff.probes.enter(f, now, w.limits.Timeout)
	}
	w.repeats += min(f.try, 1)
	w.timers.push(timer{f, f.try, now.Add(w.limits.Timeout)})
	return Try{
		Request:  f.request,
		Token:    f.serial<<tryBits | uint32(f.try),
		Patience: time.Duration(w.limits.Retries-f.try+1) * w.limits.Timeout,
	}
}

func (w *Window) lookup(token uint32) (f *flight, try int) {
	return w.flights[token>>tryBits%(1<<serialBits)], int(token % (1 << tryBits))
}

// land frees the place of a flight's last try.
func (w *Window) land(f *flight) {
	if f.onWire {
		f.onWire = false
		w.onWire--
		w.repeats -= min(f.try, 1)
		f.device.onWire--
		for _, held := range f.device.again {
			w.again.push(held)
		}
		f.device.again = nil
	}
}

func (w *Window) failTry(f *flight) {
	w.land(f)
	w.backoff.lost(f)
	if f.try < w.limits.Retries {
		f.try++
		w.again.push(f)
		return
	}
	f.device.failures++
	w.slowAgents.note(f.device.name)
	w.finish(f, ErrNoAnswer)
}

func (w *Window) finish(f *flight, err error) {
	w.land(f)
	f.finished = true
	delete(w.flights, f.serial)
	d := f.device
	d.inFlight--
	if d.inFlight == 0 && d.waiting.len() == 0 && d.failures == 0 {
		delete(w.devices, d.name)
	}
	if err == nil && d.inFlight == 0 && w.canTake(d) && d.streak < longestStreak {
		d.streak++
		w.streaks.push(d)
	}
	w.offerTurn(d)
	f.request.Finish(err)
}
