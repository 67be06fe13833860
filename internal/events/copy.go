package events

import (
	"bytes"
	"encoding/json"
	"time"

	"weft/internal/api"
	"weft/internal/ib"
)

// MaxCopy bounds the text of a Copy.
const MaxCopy = window

// Copy is the latest events, for a standby. The caller must not change it.
func (l *Log) Copy() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return tail(l.recent, window)
}

// Source is a master whose copies a standby takes, one after another.
type Source struct {
	Name string
	// taken is the ID there of the last event that has been seen.
	taken uint64
}

// identity tells events apart in any manager's history, where their IDs may differ.
type identity struct {
	time       int64
	kind, text string
}

func identityOf(e *api.Event) identity { return identity{e.Time.UnixNano(), e.Kind, e.Text} }

func decode(lines []byte) (events []api.Event) {
	for line := range bytes.Lines(lines) {
		var e api.Event
		if id := idOf(line); id > 0 && id <= maxID && json.Unmarshal(line, &e) == nil && e.ID == id {
			events = append(events, e)
		}
	}
	return events
}

// Take adds the events of a master's Copy that this log lacks. Each keeps its ID, unless that is past here. One goroutine at a time calls it.
func (l *Log) Take(from *Source, text []byte) {
	had := map[identity]int{}
	var horizon time.Time
	if from.taken == 0 || len(after(text, from.taken-1)) == 0 {
		// The two may have been master in turn, so some of its events may be this one's own.
		l.mu.Lock()
		recent := l.recent
		l.mu.Unlock()
		for i, e := range decode(recent) {
			if had[identityOf(&e)]++; i == 0 && len(recent) > window/2 {
				horizon = e.Time
			}
		}
		from.taken = 0
	}
	for _, e := range decode(after(text, from.taken)) {
		from.taken = e.ID
		if key := identityOf(&e); had[key] > 0 || e.Time.Before(horizon) {
			had[key]--
			continue
		}
		if e.Manager == "" {
			e.Manager = from.Name
		}
		e.Kind, e.Code, e.Text, e.Manager = ib.Printable(e.Kind), ib.Printable(e.Code), ib.Printable(e.Text), ib.Printable(e.Manager)
		for i := range e.Ends {
			e.Ends[i].Node, e.Ends[i].Name = ib.Printable(e.Ends[i].Node), ib.Printable(e.Ends[i].Name)
		}
		l.mu.Lock()
		l.add(e)
		l.mu.Unlock()
	}
	l.SkipTo(from.taken)
}

// Ahead is the last ID if that is beyond the master's, and otherwise zero.
func (l *Log) Ahead(of *Source) uint64 {
	if last, _ := l.Last(); last > of.taken {
		return last
	}
	return 0
}
