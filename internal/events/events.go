// Package events keeps events for any number of readers: the latest in memory, and all in a folder if it is given one.
//
// Each is a line of JSON, in memory, on disk and in a standby's copy alike, so that a search decodes only what it answers with.
package events

import (
	"bytes"
	"encoding/json"
	"sort"
	"sync"
	"time"

	"weft/internal/api"
)

const (
	// window is how much of the latest events is held in memory, and copied to a standby: about 7,000.
	window = 2 << 20
	// maxLine leaves room for the ends of about 20,000 nodes.
	maxLine = window * 3 / 4
	// maxID is exact as a JavaScript number, with room to go on.
	maxID = 1 << 52
	// Unseen is more than a manager posts before its disk or its standby has them.
	Unseen = 10_000
)

// Log is ready as it is, and then keeps nothing on disk. Any goroutine may use it, and no reader delays a writer for long.
type Log struct {
	mu sync.Mutex
	// recent has whole lines, in order of ID. What it holds is never overwritten.
	recent []byte
	// last is the highest ID that has been given or skipped.
	last uint64
	// more is nil while nobody waits.
	more chan struct{}
	// files is never changed, only replaced. oldest is the time before which nothing is shown.
	files  []file
	oldest time.Time

	// searching is held while files are searched, which so takes one processor at most.
	searching sync.Mutex
}

// Post gives an event its ID and time. It does no I/O.
func (l *Log) Post(e api.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.ID, e.Time = 0, time.Now()
	l.add(e)
}

// add keeps the event's ID if that is yet to come.
func (l *Log) add(e api.Event) {
	l.last = max(l.last+1, e.ID)
	e.ID = l.last
	line, err := json.Marshal(&e)
	for ; len(line) > maxLine && len(e.Ends) > 0; line, err = json.Marshal(&e) {
		e.Ends = e.Ends[:len(e.Ends)*3/4]
	}
	if err != nil || len(line) > maxLine {
		return
	}
	if len(l.recent) > 2*window {
		l.recent = bytes.Clone(tail(l.recent, window))
	}
	l.recent = append(append(l.recent, line...), '\n')
	if l.more != nil {
		close(l.more)
		l.more = nil
	}
}

// Last is the highest ID so far, and a channel that is closed when there is a new event.
func (l *Log) Last() (uint64, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last, l.awaited()
}

func (l *Log) awaited() <-chan struct{} {
	if l.more == nil {
		l.more = make(chan struct{})
	}
	return l.more
}

// SkipTo makes the next ID higher than one that another manager may have given.
func (l *Log) SkipTo(id uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if id <= maxID {
		l.last = max(l.last, id)
	}
}

// tail is the last whole lines that fit a size.
func tail(lines []byte, size int) []byte {
	if len(lines) <= size {
		return lines
	}
	_, rest, _ := bytes.Cut(lines[len(lines)-size-1:], []byte("\n"))
	return rest
}

// idOf is zero for a line that is no event's. It reads only the first line.
func idOf(line []byte) (id uint64) {
	digits, isEvent := bytes.CutPrefix(line, []byte(`{"id":`))
	for i := 0; isEvent && i < len(digits) && digits[i]-'0' <= 9; i++ {
		if id = id*10 + uint64(digits[i]-'0'); id > 2*maxID {
			return 0
		}
	}
	return id
}

// after is the lines that follow an ID.
func after(lines []byte, id uint64) []byte {
	start := func(at int) int { return bytes.LastIndexByte(lines[:at], '\n') + 1 }
	return lines[sort.Search(len(lines), func(at int) bool { return idOf(lines[start(at):]) > id }):]
}
