package rig

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

// Sim is a running simulator. Its methods belong to the goroutine of the test that started it.
type Sim struct {
	*Process
	// SocketName is its IBSIM_SOCKNAME, which no other simulator has.
	SocketName string
	console    io.Writer
	commands   int
}

// Ibsim starts Debian's ibsim on a topology file, with room for any fabric in the tests.
func Ibsim(t testing.TB, path string, args ...string) *Sim {
	t.Helper()
	Need(t, "ibsim-run")
	path, err := filepath.Abs(path)
	check(t, err)
	argv := append([]string{Path(t, "ibsim"), "-s", "-N", "20000", "-S", "2000", "-P", "100000"}, args...)
	return startSim(t, "ibsim", append(argv, path))
}

// WeftSim starts weft sim on a generated shape, or on a file by its absolute path.
func WeftSim(t testing.TB, topology string, args ...string) *Sim {
	t.Helper()
	return startSim(t, "weft sim", append([]string{Weft(t), "sim", topology}, args...))
}

func startSim(t testing.TB, name string, argv []string) *Sim {
	t.Helper()
	s := &Sim{SocketName: uniqueName()}
	s.Process = newProcess(t, name, []string{"IBSIM_SOCKNAME=" + s.SocketName}, argv...)
	// The console stays open to the end, as ibsim spins on an input that is closed.
	console, err := s.cmd.StdinPipe()
	check(t, err)
	s.console = console
	s.start().WaitUntil("serving its sockets", s.isServing)
	return s
}

func uniqueName() string { return "weft-" + rand.Text()[:12] }

// address is one of ibsim's sockets, whose names end in a NUL.
func address(socketName, role string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: "@" + socketName + ":" + role + "\x00"}
}

func (s *Sim) isServing() bool {
	conn, err := net.DialUnix("unixgram", nil, address(s.SocketName, "ctl"))
	return err == nil && conn.Close() == nil
}

// Console gives a command such as Unlink "L0"[19], waits until it has been
// carried out, and returns what the simulator printed meanwhile.
func (s *Sim) Console(command string) string {
	s.t.Helper()
	// Commands run in order and most print nothing, but an unknown one is named in the reply.
	s.commands++
	marker := fmt.Sprintf("sync-%d-done", s.commands)
	before := len(s.Output())
	_, err := fmt.Fprintf(s.console, "%s\n%s\n", command, marker)
	check(s.t, err)
	s.WaitUntil("carrying out "+command, func() bool { return strings.Contains(s.Output()[before:], marker) })
	reply, _, _ := strings.Cut(s.Output()[before:], marker)
	return reply[:strings.LastIndexByte(reply, '\n')+1]
}

// Type is Console without the wait.
func (s *Sim) Type(command string) {
	s.t.Helper()
	_, err := fmt.Fprintln(s.console, command)
	check(s.t, err)
}
