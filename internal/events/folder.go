package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// A file is followed by the next at fileSize or fileAge, and goes whole.
	fileSize = 1 << 20
	fileAge  = 24 * time.Hour
	// closedFormat is the last line while no manager runs, if the last one stored all that it had.
	closedFormat = `{"closed":%d}` + "\n"
	// lostPerSecond is more than a manager posts for long. It bounds the IDs that were given and not stored.
	lostPerSecond = 100
	// maxSharers is how many processes that are given one folder get one of their own beside it.
	maxSharers = 8
)

// Limits bound what a Folder keeps.
type Limits struct {
	Bytes int64
	Age   time.Duration
}

// Folder stores a Log's events. One goroutine at a time uses it.
type Folder struct {
	Log *Log
	// Dir gets a number at its end if another process has it.
	Dir string
	// Damage is what Open has found wrong, or nil.
	Damage error

	lock  *os.File
	files []file
	// stored is the ID of the last event on disk. goesOn says that the last file takes more.
	stored uint64
	goesOn bool
}

// IsOpen reports whether this process has the folder.
func (d *Folder) IsOpen() bool { return d.lock != nil }

// Open reads only the latest files. If it fails it can be called again, and the events of meanwhile are kept.
func (d *Folder) Open() (err error) {
	if err := d.claim(); err != nil {
		return err
	}
	if d.files, err = listFiles(d.Dir); err != nil {
		d.release()
		return err
	}
	var recent []byte
	var last uint64
	for i := len(d.files) - 1; i >= 0 && len(recent) < window; i-- {
		lines, err := d.files[i].read(new(bytes.Buffer))
		if err == nil {
			var wasCut bool
			if lines, wasCut = d.files[i].repair(lines); wasCut {
				err = fmt.Errorf("%s is cut short", d.files[i].path)
			}
		}
		if d.Damage = cmp.Or(d.Damage, err); i == len(d.files)-1 {
			last = d.resume(&d.files[i], lines)
		}
		recent = append(d.sound(&d.files[i], lines, idOf(recent)), recent...)
	}
	l := d.Log
	l.mu.Lock()
	defer l.mu.Unlock()
	meanwhile := decode(l.recent)
	l.recent, l.files, d.stored = recent, slices.Clone(d.files), max(last, lastID(recent))
	if l.last = d.stored; len(d.files) == 0 && len(meanwhile) > 0 {
		l.last = meanwhile[0].ID - 1
	}
	for _, e := range meanwhile {
		l.add(e)
	}
	return nil
}

func (d *Folder) claim() error {
	for dir, n := d.Dir, 2; n <= maxSharers+1; dir, n = fmt.Sprint(d.Dir, "-", n), n+1 {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		lock, err := os.Open(dir)
		if err != nil {
			return err
		}
		// Some file systems have no locks.
		if !errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			d.Dir, d.lock = dir, lock
			return nil
		}
		_ = lock.Close()
	}
	return fmt.Errorf("%s: other processes have it", d.Dir)
}

func (d *Folder) release() {
	_ = d.lock.Close()
	d.lock = nil
}

// sound is the lines of a file that are whole events, in rising order and below an ID, unless that is zero.
func (d *Folder) sound(f *file, lines []byte, below uint64) []byte {
	kept, last, rest := lines[:0], uint64(0), lines
	for line := range bytes.Lines(lines) {
		rest = rest[len(line):]
		// An ID that damage has raised would hide all that follow.
		id, next := idOf(line), idOf(rest)
		isAstray := last < next && next < id
		switch {
		case id > last && (id < below || below == 0) && !isAstray && json.Valid(line):
			kept, last = append(kept, line...), id
		case closedAt(line) == 0:
			d.Damage = cmp.Or(d.Damage, fmt.Errorf("%s has a damaged line", f.path))
		}
	}
	return kept
}

func lastLine(lines []byte) []byte {
	return lines[bytes.LastIndexByte(lines[:max(len(lines)-1, 0)], '\n')+1:]
}

func lastID(lines []byte) uint64 { return idOf(lastLine(lines)) }

// closedAt is zero for any other line than the one that Close writes.
func closedAt(line []byte) (next uint64) {
	if _, _ = fmt.Sscanf(string(line), closedFormat, &next); string(line) != fmt.Sprintf(closedFormat, next) || next > 2*maxID {
		return 0
	}
	return next
}

// resume gives an ID that no event has passed, even one that was shown and then lost in a crash, on a full disk or with the end of a file.
func (d *Folder) resume(f *file, lines []byte) uint64 {
	end := lastLine(lines)
	if next, rest := closedAt(end), f.size-int64(len(end)); next > 0 && os.Truncate(f.path, rest) == nil {
		f.size, d.goesOn = rest, true
		return next - 1
	}
	d.goesOn = false
	last, at := f.first, f.began
	for _, e := range decode(end) {
		last, at = max(last, e.ID), e.Time
	}
	last = max(last, closedAt(end))
	return last + Unseen + lostPerSecond*uint64(max(time.Since(at)/time.Second, 0))
}

// Flush stores the new events, and drops the files that are beyond the limits. What cannot be stored waits for as long as the Log has it.
func (d *Folder) Flush(limits Limits) error {
	l, now := d.Log, time.Now()
	l.mu.Lock()
	lines := after(l.recent, d.stored)
	l.mu.Unlock()
	d.expire(limits.Bytes-int64(len(lines)), now.Add(-limits.Age))
	var err error
	// A quiet file is followed too, or it could never expire.
	if n := len(d.files); len(lines) > 0 || n > 0 && d.files[n-1].size > int64(len(header)) && now.Sub(d.files[n-1].began) >= fileAge {
		if err = d.write(lines, now); err == nil {
			d.stored = max(d.stored, lastID(lines))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files, l.oldest = slices.Clone(d.files), now.Add(-limits.Age)
	return err
}

func (d *Folder) write(lines []byte, now time.Time) error {
	if n := len(d.files); n > 0 && d.goesOn {
		if f := &d.files[n-1]; f.size < fileSize && now.Sub(f.began) < fileAge && f.isIntact() {
			return f.append(lines)
		}
	}
	// The folder may have been deleted.
	err := os.MkdirAll(d.Dir, 0o755)
	f := newFile(d.Dir, d.stored+1, now)
	if n := len(d.files); n > 0 && d.files[n-1].path == f.path {
		d.files = d.files[:n-1]
	}
	if err = cmp.Or(err, f.append(lines)); err == nil {
		d.files, d.goesOn = append(d.files, f), true
	}
	return err
}

// expire keeps the last file, whose name has the IDs go on.
func (d *Folder) expire(room int64, oldest time.Time) {
	for _, f := range d.files {
		room -= f.size
	}
	for len(d.files) > 1 && (room < 0 || d.files[1].began.Before(oldest)) {
		if err := os.Remove(d.files[0].path); err != nil && !os.IsNotExist(err) {
			return
		}
		room, d.files = room+d.files[0].size, d.files[1:]
	}
}

// Close follows the last Flush, and lets the next run go on with the next ID.
func (d *Folder) Close() {
	l := d.Log
	l.mu.Lock()
	isStored, next := lastID(l.recent) <= d.stored, l.last+1
	l.mu.Unlock()
	if isStored && len(d.files) > 0 {
		// Without the line, the next run skips some IDs.
		_ = d.write(fmt.Appendf(nil, closedFormat, next), time.Now())
	}
	d.release()
}
