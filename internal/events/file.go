package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// header is the first line of each file.
	header = `{"weft_events":1}` + "\n"
	// nameFormat has the least ID that a file may hold, and when it was begun, which is after all events of the files before it.
	nameFormat = "events-%016d-%d.jsonl"
	// maxFile is more than a file has that weft wrote.
	maxFile = fileSize + 4*window
)

var errUnknownFormat = errors.New("its format is not known to this weft")

// file is a part of the history.
type file struct {
	path  string
	first uint64
	began time.Time
	size  int64
}

func newFile(dir string, first uint64, began time.Time) file {
	// Rounded up, the time is still after the earlier events.
	seconds := began.Unix() + 1
	return file{path: filepath.Join(dir, fmt.Sprintf(nameFormat, first, seconds)), first: first, began: time.Unix(seconds, 0)}
}

// listFiles has the oldest first, and leaves out what is not weft's.
func listFiles(dir string) (files []file, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		var first uint64
		var seconds int64
		_, _ = fmt.Sscanf(entry.Name(), "events-%d-%d.jsonl", &first, &seconds)
		if entry.Name() != fmt.Sprintf(nameFormat, first, seconds) || first == 0 || first > 2*maxID {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, file{filepath.Join(dir, entry.Name()), first, time.Unix(seconds, 0), info.Size()})
		}
	}
	return files, err
}

// read gives what follows the header, until the buffer is used again.
func (f *file) read(buffer *bytes.Buffer) ([]byte, error) {
	opened, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	buffer.Reset()
	buffer.Grow(int(min(f.size, maxFile)) + bytes.MinRead)
	if _, err := buffer.ReadFrom(io.LimitReader(opened, maxFile)); err != nil {
		return nil, err
	}
	lines, isKnown := bytes.CutPrefix(buffer.Bytes(), []byte(header))
	if !isKnown && strings.HasPrefix(header, string(lines)) {
		return nil, nil
	} else if !isKnown {
		return nil, fmt.Errorf("%s: %w", f.path, errUnknownFormat)
	}
	return lines, nil
}

// repair takes what read gave, and drops half a line at its end, which would be taken for new damage at each start.
func (f *file) repair(lines []byte) (whole []byte, wasCut bool) {
	whole = lines[:bytes.LastIndexByte(lines, '\n')+1]
	size := int64(len(header) + len(whole))
	// The file can be read as it is, so a failure does no harm.
	switch wasCut = f.size != size; {
	case f.size < size:
		_ = os.WriteFile(f.path, []byte(header), 0o644)
	case f.size > size:
		_ = os.Truncate(f.path, size)
	}
	f.size = size
	return whole, wasCut
}

// isIntact is false for a file that has been deleted, cut or added to since this weft wrote it.
func (f *file) isIntact() bool {
	info, err := os.Stat(f.path)
	return err == nil && info.Size() == f.size
}

// writeAt is replaced by tests, which have no disk to fill.
var writeAt = (*os.File).WriteAt

// append writes all of the lines or none.
func (f *file) append(lines []byte) error {
	if f.size == 0 {
		lines = append([]byte(header), lines...)
	}
	opened, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	defer opened.Close()
	if _, err = writeAt(opened, lines, f.size); err == nil {
		err = opened.Sync()
	}
	// If these fail too, the file is no longer intact, and the next write begins another.
	switch {
	case err == nil:
		f.size += int64(len(lines))
	case f.size == 0:
		_ = os.Remove(f.path)
	default:
		_ = opened.Truncate(f.size)
	}
	return err
}
