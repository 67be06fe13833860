// Package events keeps the latest events of a run, for any number of readers.
package events

import (
	"slices"
	"sync"
	"time"

	"weft/internal/api"
)

// Kept is how many events a reader can fall behind.
const Kept = 10_000

// Log is ready as it is. Any goroutine may use it, and no reader delays a writer for long.
type Log struct {
	mu sync.Mutex
	// events ends with the one whose ID is last.
	events []api.Event
	last   uint64
	// more is nil while nobody waits.
	more chan struct{}
}

// Post gives an event its ID and time.
func (l *Log) Post(e api.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	e.ID, e.Time = l.last, time.Now()
	if len(l.events) == 2*Kept {
		l.events = slices.Delete(l.events, 0, Kept)
	}
	l.events = append(l.events, e)
	if l.more != nil {
		close(l.more)
		l.more = nil
	}
}

// After lists the events that follow an ID, and gives a channel that is closed
// when there are more. An ID that is yet to come is from an earlier run, and gets them all.
func (l *Log) After(id uint64) ([]api.Event, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if id > l.last {
		id = 0
	}
	if l.more == nil {
		l.more = make(chan struct{})
	}
	count := int(min(l.last-id, uint64(len(l.events)), Kept))
	return append([]api.Event{}, l.events[len(l.events)-count:]...), l.more
}

// Find is After, as a page.
func (l *Log) Find(filter api.EventFilter, _ func(api.End) bool) (api.EventPage, error) {
	events, more := l.After(filter.After)
	page := api.EventPage{Events: events, Last: filter.After, More: more}
	if len(events) > 0 {
		page.Last = events[len(events)-1].ID
	}
	return page, nil
}
