package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

// maxPIDFile is more than any ID needs.
const maxPIDFile = 32

var errReplaced = errors.New("the file was replaced meanwhile")

// HoldPIDFile writes this process's ID to path, unless another process holds that. Its lock tells a running daemon
// from a dead one. release removes the file.
func HoldPIDFile(path string) (release func(), err error) {
	for {
		// A link may have been planted, in a folder that anyone can write to.
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o644)
		if err != nil {
			return nil, err
		}
		if err = claim(file); err == nil {
			return func() { remove(file) }, nil
		}
		if _ = file.Close(); !errors.Is(err, errReplaced) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
}

func claim(file *os.File) error {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.Join(errors.New("not a regular file"), err)
	}
	lockErr := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	content, err := io.ReadAll(io.LimitReader(file, maxPIDFile))
	switch old := strings.TrimSpace(string(content)); {
	case err != nil:
		return err
	case len(content) == maxPIDFile || strings.Trim(old, "0123456789") != "":
		return errors.New("it holds something other than a process ID, and is left alone")
	case errors.Is(lockErr, syscall.EWOULDBLOCK):
		return fmt.Errorf("process %s is still running", old)
	case lockErr != nil:
		return lockErr
	case !isAtItsPath(file):
		// Its last holder has ended between the opening and the lock.
		return errReplaced
	}
	if err = file.Truncate(0); err == nil {
		_, err = file.WriteAt(fmt.Appendln(nil, os.Getpid()), 0)
	}
	return err
}

func isAtItsPath(file *os.File) bool {
	held, err := file.Stat()
	named, namedErr := os.Lstat(file.Name())
	return err == nil && namedErr == nil && os.SameFile(held, named)
}

// remove drops its errors: a file that stays is unlocked, and so no obstacle.
func remove(file *os.File) {
	if isAtItsPath(file) {
		_ = os.Remove(file.Name())
	}
	_ = file.Close()
}
