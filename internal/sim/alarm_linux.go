package sim

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// kernelAlarm is a timerfd. Go's own timers fire up to 1 ms late in a process that is idle.
type kernelAlarm struct {
	fd   int
	file *os.File
}

func newPunctualAlarm(ring func()) (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("creating the simulator's timer: %w", err)
	}
	a := &kernelAlarm{fd, os.NewFile(uintptr(fd), "timerfd")}
	go func() {
		var expiries [8]byte
		for {
			if _, err := a.file.Read(expiries[:]); err != nil {
				return
			}
			ring()
		}
	}()
	return a, nil
}

func (a *kernelAlarm) Reset(delay time.Duration) bool {
	return unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(delay))}, nil) == nil
}

func (a *kernelAlarm) Stop() bool { return a.file.Close() == nil }
