// Package logfile is the place that the log goes to. It does not buffer, so
// each line is out at once, and it can follow a file that was rotated.
package logfile

import (
	"io"
	"os"
	"sync"
)

// File is a log's destination. Its methods may be called from any goroutine.
type File struct {
	// path is empty for a standard stream.
	path string
	// mu guards out against Reopen.
	mu  sync.Mutex
	out io.Writer
}

// Open appends to the named file. "stdout" and "-" name stdout, and "stderr" and "" name stderr.
func Open(name string, stdout, stderr io.Writer) (*File, error) {
	switch name {
	case "", "stderr":
		return &File{out: stderr}, nil
	case "stdout", "-":
		return &File{out: stdout}, nil
	}
	f := &File{path: name}
	return f, f.Reopen()
}

// IsFile is false for a standard stream.
func (f *File) IsFile() bool { return f.path != "" }

// Reopen opens the path again. If that fails, the log goes on where it was.
func (f *File) Reopen() error {
	if !f.IsFile() {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return f.replace(file)
}

// Close closes a file, but not a standard stream. Later lines are dropped.
func (f *File) Close() error { return f.replace(io.Discard) }

func (f *File) replace(out io.Writer) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old, ok := f.out.(io.Closer); ok && f.IsFile() {
		err = old.Close()
	}
	f.out = out
	return err
}

func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.out.Write(line)
}
