package logging

import (
	"io"
	"os"
	"runtime/debug"
	"sync"
)

// File is a log's destination. Its methods may be called from any goroutine.
type File struct {
	// path is empty for a standard stream.
	path string
	// mu guards the rest against Reopen.
	mu  sync.Mutex
	out io.Writer
	// takesCrashes says that the runtime has a copy of the file.
	takesCrashes bool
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
	f.offerToRuntime()
	return err
}

// TakeCrashes has a crash's trace written to the file, for a process that has no standard error.
func (f *File) TakeCrashes() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.takesCrashes = f.IsFile()
	f.offerToRuntime()
}

func (f *File) offerToRuntime() {
	if file, ok := f.out.(*os.File); ok && f.takesCrashes {
		// Only the trace is at stake.
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
	}
}

// Empty drops what a regular file holds.
func (f *File) Empty() error {
	_, err := f.emptyAt(0)
	return err
}

// EmptyAt is Empty for a file that has reached size bytes. It reports whether that was done.
func (f *File) EmptyAt(size int64) bool {
	emptied, err := f.emptyAt(size)
	return emptied && err == nil
}

// emptyAt asks for the size each time, since logrotate may have cut the file.
func (f *File) emptyAt(size int64) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, ok := f.out.(*os.File)
	if !ok || !f.IsFile() {
		return false, nil
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() < size {
		return false, err
	}
	return true, file.Truncate(0)
}

func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.out.Write(line)
}
