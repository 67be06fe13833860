package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	childMark = "WEFT_DETACHED"
	// ready is the last thing that the child writes to its parent.
	ready = "\x00"
)

// IsDetached reports whether this process is the one that Detach has started.
func IsDetached() bool { return os.Getenv(childMark) != "" }

// Detach runs the command again in a session of its own, as Go cannot fork. It returns when that has called ReleaseParent,
// or with what it said as it failed.
func Detach() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := &exec.Cmd{Path: self, Args: os.Args, Env: append(os.Environ(), childMark+"=1"), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	stderr, err := child.StderrPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return err
	}
	said, err := io.ReadAll(stderr)
	if text, isReady := strings.CutSuffix(string(said), ready); isReady {
		_, err = os.Stderr.WriteString(text)
		return err
	}
	if status := child.Wait(); len(said) == 0 {
		return errors.Join(errors.New("the background process has ended"), err, status)
	}
	return errors.New(strings.TrimPrefix(strings.TrimSpace(string(said)), "weft: "))
}

// ReleaseParent lets the parent return, and lets go of its pipe.
func ReleaseParent() {
	// Started through a link such as opensm, it has to keep that name for killall and pgrep.
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
	// A parent that has gone needs no word. Standard output is the null device.
	_, _ = os.Stderr.WriteString(ready)
	_ = unix.Dup2(syscall.Stdout, syscall.Stderr)
}
