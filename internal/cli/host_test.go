package cli_test

import (
	"bytes"
	"errors"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// listen SOCKET FILE stands in for syslog or systemd: each datagram becomes a line of the file.
func listen(ts *testscript.TestScript, _ bool, args []string) {
	socket, err := net.ListenPacket("unixgram", ts.MkAbs(args[0]))
	ts.Check(err)
	file, err := os.Create(ts.MkAbs(args[1]))
	ts.Check(err)
	ts.Defer(func() { _ = socket.Close() })
	go func() {
		defer file.Close()
		for buf := make([]byte, 4096); ; {
			n, _, err := socket.ReadFrom(buf)
			if err != nil {
				return
			}
			_, _ = file.WriteString(strings.TrimSuffix(string(buf[:n]), "\n") + "\n")
		}
	}()
}

type adopted struct{}

// adopt PIDFILE makes that process the one that signal reaches, and ends it with the script. It sets $PID.
func adopt(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv("PID", strings.TrimSpace(ts.ReadFile(args[0])))
	pid, err := strconv.Atoi(ts.Getenv("PID"))
	if ts.Check(err); pid <= 1 {
		ts.Fatalf("%s holds %d", args[0], pid)
	}
	process, err := os.FindProcess(pid)
	ts.Check(err)
	*ts.Value(adopted{}).(**os.Process) = process
	ts.Defer(func() { _ = process.Kill() })
}

// signal NAME [FILE] sends more kinds than testscript's kill, and waits for the file to come or go.
func signal(ts *testscript.TestScript, _ bool, args []string) {
	isMissing := func() bool {
		_, err := os.Stat(ts.MkAbs(args[len(args)-1]))
		return errors.Is(err, syscall.ENOENT)
	}
	wasMissing := isMissing()
	ts.Check((*ts.Value(adopted{}).(**os.Process)).Signal(unix.SignalNum(args[0])))
	if len(args) > 1 {
		poll(ts, "true", func() string { return strconv.FormatBool(isMissing() != wasMissing) })
	}
}

// fill FILE writes a MiB of lines that say "old".
func fill(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), bytes.Repeat([]byte("old\n"), 1<<18), 0o644))
}
