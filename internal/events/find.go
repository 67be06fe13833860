package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"slices"

	"weft/internal/api"
)

const (
	// maxAnswer bounds the bytes of a page, as one event may have thousands of ends.
	maxAnswer = 8 << 20
	// maxVerdicts is above the nodes of any subnet.
	maxVerdicts = 1 << 16
)

// search is one call of Find.
type search struct {
	api.EventFilter
	isAt func(api.End) bool
	// verdicts has what isAt says of each node, by its JSON.
	verdicts map[string]bool
	// found is in the order of the search, which goes back in time unless After is set.
	found  []api.Event
	size   int
	buffer bytes.Buffer
}

// Find goes by isAt, unless that is nil, in place of the filter's Node. isAt must take port 0 of a node if it takes any port of it.
// An After that is yet to come is from a history that has been deleted, and counts as none.
func (l *Log) Find(filter api.EventFilter, isAt func(api.End) bool) (api.EventPage, error) {
	s := &search{EventFilter: filter, isAt: isAt, verdicts: map[string]bool{}, found: []api.Event{}}
	l.mu.Lock()
	recent, files, page := l.recent, l.files, api.EventPage{Last: l.last, More: l.awaited()}
	if s.Since.Before(l.oldest) {
		s.Since = l.oldest
	}
	l.mu.Unlock()
	if s.Limit, s.Before = cmp.Or(s.Limit, api.MaxEvents), cmp.Or(s.Before, math.MaxUint64); s.After > page.Last {
		s.After = 0
	}
	var err error
	if onDiskBelow := cmp.Or(idOf(recent), page.Last+1); s.After == 0 {
		s.scan(recent, s.Before)
		err = l.scanFiles(s, files, min(s.Before, onDiskBelow))
		slices.Reverse(s.found)
	} else {
		err = l.scanFiles(s, files, min(s.Before, onDiskBelow))
		if s.scan(after(recent, s.After), s.Before); s.isFull() {
			now := make(chan struct{})
			close(now)
			page.Last, page.More = s.found[len(s.found)-1].ID, now
		}
	}
	page.Events = s.found
	return page, err
}

func (s *search) isFull() bool { return len(s.found) >= s.Limit || s.size >= maxAnswer }

func (l *Log) scanFiles(s *search, files []file, below uint64) error {
	var wanted []file
	for i, f := range files {
		if f.first < below && s.After+1 < below && (i == len(files)-1 || files[i+1].first > s.After+1 && !files[i+1].began.Before(s.Since)) {
			wanted = append(wanted, f)
		}
	}
	if len(wanted) == 0 || s.isFull() {
		return nil
	}
	if s.After == 0 {
		slices.Reverse(wanted)
	}
	l.searching.Lock()
	defer l.searching.Unlock()
	for i := 0; i < len(wanted) && !s.isFull(); i++ {
		// One may have expired meanwhile, or be a later weft's.
		lines, err := wanted[i].read(&s.buffer)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errUnknownFormat) {
			return api.Errorf(api.Unavailable, "cannot read the history: %v", err)
		}
		s.scan(lines, below)
	}
	return nil
}

// scan passes over lines that are damaged. A quote within a string is escaped, so no text can pass for a field.
func (s *search) scan(lines []byte, below uint64) {
	if s.isFull() {
		return
	}
	var likely [][]byte
	for line := range bytes.Lines(lines) {
		if id := idOf(line); id > s.After && id < below && (!s.Warnings || bytes.Contains(line, []byte(`warning":true`))) && (s.isAt == nil || s.hasNode(line)) {
			likely = append(likely, line)
		}
	}
	if s.After == 0 {
		slices.Reverse(likely)
	}
	for i := 0; i < len(likely) && !s.isFull(); i++ {
		var e api.Event
		if json.Unmarshal(likely[i], &e) == nil && !e.Time.Before(s.Since) && (e.Warning || !s.Warnings) && (s.isAt == nil || slices.ContainsFunc(e.Ends, s.isAt)) {
			s.found, s.size = append(s.found, e), s.size+len(likely[i])
		}
	}
}

func (s *search) hasNode(line []byte) bool {
	for {
		_, line, _ = bytes.Cut(line[min(len(line), 1):], []byte(`{"node":"`))
		node, rest, found := bytes.Cut(line, []byte(`port":`))
		if !found {
			return false
		}
		verdict, known := s.verdicts[string(node)]
		if !known {
			// What cannot be read here is left to the whole line's decoding.
			var end api.End
			verdict = json.Unmarshal([]byte(`{"node":"`+string(node)+`port":0}`), &end) != nil || s.isAt(end)
			if len(s.verdicts) < maxVerdicts {
				s.verdicts[string(node)] = verdict
			}
		}
		if line = rest; verdict {
			return true
		}
	}
}
