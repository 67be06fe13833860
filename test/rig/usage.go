package rig

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// WaitAtMost waits for the program to end, and reports whether it did so in time. If not, it is killed.
func (p *Process) WaitAtMost(limit time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(limit):
		p.Kill()
		return false
	}
}

func (p *Process) proc(file string) string {
	return p.read(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))
}

func (p *Process) procNumber(file, label string) int64 {
	p.t.Helper()
	match := regexp.MustCompile(label + `:\s*(\d+)`).FindStringSubmatch(p.proc(file))
	if match == nil {
		p.t.Fatalf("%s has no %s in /proc\n%s", p.name, label, p.Tail())
	}
	n, err := strconv.ParseInt(match[1], 10, 64)
	check(p.t, err)
	return n
}

// CPU is the processor time of a running program so far, in user and kernel mode, to 10 ms.
func (p *Process) CPU() (sum time.Duration) {
	p.t.Helper()
	_, afterName, found := strings.Cut(p.proc("stat"), ") ")
	if !found {
		p.t.Fatalf("%s has ended\n%s", p.name, p.Tail())
	}
	for _, field := range strings.Fields(afterName)[11:13] {
		ticks, err := strconv.Atoi(field)
		check(p.t, err)
		sum += time.Duration(ticks) * 10 * time.Millisecond
	}
	return sum
}

// PeakMemory is the most bytes that a running program has had resident.
func (p *Process) PeakMemory() int64 { return p.procNumber("status", "VmHWM") << 10 }

// BytesRead is what a running program has got from read calls.
func (p *Process) BytesRead() int64 { return p.procNumber("io", "rchar") }

// WaitIdle waits until the program has used next to no processor time for half a second.
func (p *Process) WaitIdle() {
	p.t.Helper()
	for before := -time.Hour; p.CPU()-before > 10*time.Millisecond; time.Sleep(500 * time.Millisecond) {
		before = p.CPU()
	}
}
