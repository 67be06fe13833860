package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Host is a simulated node that programs can run on.
type Host struct {
	t    testing.TB
	name string
	// socketName is the simulator's, or that of a Tap in front of it.
	socketName string
	// CacheDir is the OSM_CACHE_DIR of every manager that is started on this Host.
	CacheDir string
	// StateDir, if set, stands for /var/lib/weft. Then weft has no OSM_CACHE_DIR, and CacheDir stands for /var/cache/opensm.
	StateDir string
	// Env has more variables for every program that is started on this Host.
	Env []string
}

// On is the node with that ID, or the first in the file for "", with an empty CacheDir.
func (s *Sim) On(node string) *Host {
	return &Host{t: s.t, name: node, socketName: s.SocketName, CacheDir: s.t.TempDir()}
}

// Weft starts weft run with a new log and, unless args name one, no configuration.
func (h *Host) Weft(args ...string) *Process {
	h.t.Helper()
	return h.manager("weft run", []string{Weft(h.t), "run", "--ibsim"}, args)
}

// Watch starts weft watch in the same way.
func (h *Host) Watch(args ...string) *Process {
	h.t.Helper()
	return h.manager("weft watch", []string{Weft(h.t), "watch", "--ibsim"}, args)
}

// Command runs one of weft's commands against the manager on this Host. It must succeed.
func (h *Host) Command(args ...string) string {
	h.t.Helper()
	p := h.process("weft "+args[0], append([]string{Weft(h.t)}, args...)).start()
	if err := p.Wait(); err != nil {
		h.t.Fatalf("weft %s: %v\n%s", strings.Join(args, " "), err, p.Tail())
	}
	return p.Output()
}

// ACM starts weft acm on a socket of its own, with no files unless args name them, and waits until it serves.
func (h *Host) ACM(args ...string) (p *Process, socket string) {
	h.t.Helper()
	// A test's own folder may have too long a name for a socket.
	dir, err := os.MkdirTemp("", "acm")
	check(h.t, err)
	h.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket = filepath.Join(dir, "socket")
	p = h.process("weft acm", slices.Concat([]string{Weft(h.t), "acm", "--ibsim", "--socket", socket, "-O", os.DevNull, "-A", os.DevNull}, args)).start()
	p.WaitLog("listening")
	return p, socket
}

// OpenSM starts OpenSM in the same way.
func (h *Host) OpenSM(args ...string) *Process {
	t := h.t
	t.Helper()
	// -d2 flushes each line of the log.
	return h.manager("opensm", []string{Path(t, "ibsim-run"), Path(t, "opensm"), "-d2"}, args)
}

func (h *Host) manager(name string, argv, args []string) *Process {
	h.t.Helper()
	log := filepath.Join(h.t.TempDir(), "log")
	p := h.process(name, slices.Concat(argv, []string{"-F", os.DevNull, "-f", log}, args))
	p.log = log
	return p.start()
}

// Run runs a stock tool, which must succeed, and returns all that it printed.
func (h *Host) Run(program string, args ...string) string {
	h.t.Helper()
	output, err := h.Try(program, args...)
	if err != nil {
		h.t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return output
}

// Try is Run for a tool that may fail.
func (h *Host) Try(program string, args ...string) (string, error) {
	t := h.t
	t.Helper()
	p := h.process(program, append([]string{Path(t, "ibsim-run"), Path(t, program)}, args...)).start()
	err := p.Wait()
	return p.Output(), err
}

func (h *Host) process(name string, argv []string) *Process {
	h.t.Helper()
	env := []string{"IBSIM_SOCKNAME=" + h.socketName, "SIM_HOST=" + h.name, "OSM_CACHE_DIR=" + h.CacheDir, "OSM_TMP_DIR=" + h.CacheDir}
	if h.StateDir != "" && strings.HasPrefix(name, "weft") {
		env = append(env, "OSM_CACHE_DIR=", "WEFT_STATE_DIR="+h.StateDir, "WEFT_MIRROR_DIR="+h.CacheDir)
	}
	return newProcess(h.t, name, append(env, h.Env...), argv...)
}
