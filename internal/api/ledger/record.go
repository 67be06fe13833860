package ledger

import (
	"maps"
	"slices"
	"time"

	"weft/internal/api"
	"weft/internal/ib"
)

const (
	// Tallies are by the hour for hourlyFor, and then by the day.
	day, hourlyFor = 24 * time.Hour, 48 * time.Hour
	// maxTallies bounds the records of all links together. Beyond it, the oldest go.
	maxTallies = 1 << 18
)

// tally is what befell a link in one hour or day, and when it last did.
type tally struct {
	last           time.Time
	losses, errors uint64
}

func (l *Ledger) count(port ib.NodePort, t tally) {
	if l.records == nil {
		l.records = map[ib.NodePort][]tally{}
	}
	if l.records[port] == nil && len(l.records) >= maxTallies {
		return
	}
	var tallies []tally
	for _, next := range append(slices.Clip(l.records[port]), t) {
		span := time.Hour
		if t.last.Sub(next.last) > hourlyFor {
			span = day
		}
		if n := len(tallies) - 1; n >= 0 && !next.last.Truncate(span).After(tallies[n].last) {
			tallies[n] = tally{next.last, tallies[n].losses + next.losses, tallies[n].errors + next.errors}
		} else {
			tallies = append(tallies, next)
		}
	}
	l.records[port] = tallies
	l.version++
}

// CountErrors adds to the record of the link whose first end is a port.
func (l *Ledger) CountErrors(port ib.NodePort, errors uint64, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count(port, tally{now, 0, errors})
}

// Record sums up a link by its ends. It has all of the hour or day that since falls in, if something befell the link after since in it.
func (l *Ledger) Record(since time.Time, ends ...ib.NodePort) (record api.LinkRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, end := range ends {
		for _, t := range l.records[end] {
			if t.last.Before(since) {
				continue
			}
			if record.Losses, record.Errors = record.Losses+t.losses, record.Errors+t.errors; t.last.After(record.Last) {
				record.Last = t.last
			}
		}
	}
	return record
}

// Expire drops the tallies before a time, and the oldest of too many.
func (l *Ledger) Expire(oldest time.Time) {
	l.mu.Lock()
	records := maps.Clone(l.records)
	l.mu.Unlock()
	var times []int64
	for _, tallies := range records {
		for _, t := range tallies {
			times = append(times, t.last.Unix())
		}
	}
	if extra := len(times) - maxTallies; extra > 0 {
		slices.Sort(times)
		oldest = time.Unix(max(oldest.Unix(), times[extra]), 0)
	}
	for port, tallies := range records {
		if tallies[0].last.Before(oldest) {
			l.expire(port, oldest)
		}
	}
}

func (l *Ledger) expire(port ib.NodePort, oldest time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if rest := slices.DeleteFunc(slices.Clone(l.records[port]), func(t tally) bool { return t.last.Before(oldest) }); len(rest) > 0 {
		l.records[port] = rest
	} else {
		delete(l.records, port)
	}
	l.version++
}
