package transport

import (
	"fmt"
	"maps"
	"slices"
)

// ErrSkipped ends a request to a slow agent while slow agents are not waited for.
var ErrSkipped = fmt.Errorf("%w in time", ErrNoAnswer)

// A device that takes more than one part in slowPart of the timeout to answer is slow.
const slowPart = 4

// slowAgents are the devices that have been dead or slow. They outlast a Reset.
type slowAgents struct {
	// seen is false for one that has not lagged since the last call of ForgetSlowAgents.
	seen     map[string]bool
	skipping bool
	skipped  int
	// byTraceOnly says that time alone makes no device a slow agent.
	byTraceOnly bool
}

// note leaves out the manager's own port, without which nothing can be done.
func (l *slowAgents) note(device string) {
	if device != "" && !l.byTraceOnly {
		l.seen[device] = true
	}
}

func (l *slowAgents) skips(device string) bool {
	if !l.skipping {
		return false
	}
	_, lags := l.seen[device]
	return lags
}

// SkipSlowAgents decides whether requests to dead and slow devices fail at once, those on the wire too.
func (w *Window) SkipSlowAgents(skip bool) {
	w.slowAgents.skipping = skip
	for _, serial := range slices.Sorted(maps.Keys(w.flights)) {
		if f := w.flights[serial]; w.slowAgents.skips(f.device.name) {
			w.slowAgents.skipped++
			w.finish(f, ErrSkipped)
		}
	}
}

// Skipped counts the requests that have ended with ErrSkipped.
func (w *Window) Skipped() int { return w.slowAgents.skipped }

// ForgetSlowAgents forgets those that have not lagged since it was last called.
func (w *Window) ForgetSlowAgents() {
	maps.DeleteFunc(w.slowAgents.seen, func(_ string, again bool) bool { return !again })
	for device := range w.slowAgents.seen {
		w.slowAgents.seen[device] = false
	}
}
