package capture

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Create opens a capture file that only its owner can read. It may also be a pipe that has a reader.
func Create(path string) (*os.File, error) {
	const private = 0o600
	flags := os.O_WRONLY | os.O_CREATE | syscall.O_NONBLOCK
	// An old file is replaced rather than emptied, as someone else may own it or have it open.
	if old, err := os.Lstat(path); err != nil || old.Mode().IsRegular() && os.Remove(path) == nil {
		flags |= os.O_EXCL
	}
	file, err := os.OpenFile(path, flags, private)
	if errors.Is(err, syscall.ENXIO) {
		return nil, fmt.Errorf("%s is a pipe that nobody reads; start its reader first", path)
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		if err = file.Chmod(private); err == nil {
			err = file.Truncate(0)
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
