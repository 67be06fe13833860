package proc

import (
	"context"
	"fmt"
	"sync"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"weft/internal/heartbeat"
)

// feedsPerPeriod leaves a loop at least half of the watchdog's period between two answers.
const feedsPerPeriod = 4

// Loops are those for which systemd's watchdog is fed. A nil Loops is for a process without a watchdog.
type Loops struct {
	interval time.Duration
	// mu guards answered, which says of each loop whether it has since the last feed.
	mu       sync.Mutex
	answered map[*heartbeat.Heartbeat]bool
}

// NewLoops has none yet.
func NewLoops() (*Loops, error) {
	period, err := systemd.SdWatchdogEnabled(false)
	if err != nil {
		return nil, fmt.Errorf("cannot feed systemd's watchdog: %w", err)
	}
	var loops *Loops
	if period > 0 {
		loops = &Loops{interval: max(period/feedsPerPeriod, time.Millisecond), answered: map[*heartbeat.Heartbeat]bool{}}
	}
	return loops, nil
}

// Watchdog is for a process with one loop. It feeds until ctx ends, as long as the Heartbeat beats. That is nil if there is no watchdog.
func Watchdog(ctx context.Context) (*heartbeat.Heartbeat, error) {
	loops, err := NewLoops()
	loop, _ := loops.Add()
	go loops.Feed(ctx)
	return loop, err
}

// Add has the watchdog wait for one more loop, until remove is called.
func (l *Loops) Add() (loop *heartbeat.Heartbeat, remove func()) {
	if l == nil {
		return nil, func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	loop = heartbeat.New()
	l.answered[loop] = false
	return loop, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.answered, loop)
	}
}

// Feed feeds the watchdog whenever every loop has answered, until ctx ends.
func (l *Loops) Feed(ctx context.Context) {
	if l == nil {
		return
	}
	for tick := time.Tick(l.interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if l.haveAnswered() {
				notify(systemd.SdNotifyWatchdog)
			}
		}
	}
}

func (l *Loops) haveAnswered() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := true
	for loop, before := range l.answered {
		l.answered[loop] = loop.Beats() || before
		all = all && l.answered[loop]
	}
	for loop := range l.answered {
		l.answered[loop] = l.answered[loop] && !all
	}
	return all
}
