package rig

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// patience bounds every wait. It only ends a test that hangs, so it suits the slowest machine.
	patience     = 4 * time.Minute
	pollInterval = 5 * time.Millisecond
)

// Process is a program that runs in a temporary folder of its own.
type Process struct {
	t    testing.TB
	name string
	cmd  *exec.Cmd
	// output holds standard output and error. log is the same file unless the program keeps its own.
	output, log string
	// done is closed by the goroutine that waits for the program, after it has set err.
	done chan struct{}
	err  error
}

func newProcess(t testing.TB, name string, env []string, argv ...string) *Process {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = t.TempDir(), slices.Concat(os.Environ(), []string{"WEFT_CONFIG_ROOT=" + t.TempDir()}, env)
	// A test that panics or times out runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output := filepath.Join(cmd.Dir, "output")
	return &Process{t: t, name: name, cmd: cmd, output: output, log: output, done: make(chan struct{})}
}

func (p *Process) start() *Process {
	p.t.Helper()
	output, err := os.Create(p.output)
	check(p.t, err)
	defer output.Close()
	p.cmd.Stdout, p.cmd.Stderr = output, output
	check(p.t, p.cmd.Start())
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	p.t.Cleanup(p.Kill)
	return p
}

// Output is what the program has printed so far.
func (p *Process) Output() string { return p.read(p.output) }

// Log is a manager's log so far, or any other program's Output.
func (p *Process) Log() string { return p.read(p.log) }

func (p *Process) read(path string) string {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		check(p.t, err)
	}
	return string(data)
}

// WaitLog waits until the log holds text.
func (p *Process) WaitLog(text string) {
	p.t.Helper()
	p.WaitUntil("logging "+text, func() bool { return strings.Contains(p.Log(), text) })
}

// WaitUntil polls a condition. It fails the test if the program ends first.
func (p *Process) WaitUntil(what string, condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); {
		select {
		case <-p.done:
			if !condition() {
				p.t.Fatalf("%s ended (%v) before %s\n%s", p.name, p.cmd.ProcessState, what, p.Tail())
			}
		case <-time.After(pollInterval):
			if time.Now().After(deadline) {
				p.t.Fatalf("%s ran for %v without %s\n%s", p.name, patience, what, p.Tail())
			}
		}
	}
}

// Wait waits for the program to end. The error is nil for exit status 0.
func (p *Process) Wait() error {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("%s did not end within %v\n%s", p.name, patience, p.Tail())
	}
	return p.err
}

// Signal sends a signal to the program, which must still be running.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("%s: %v\n%s", p.name, err, p.Tail())
	}
}

// Stop sends SIGTERM, and is then Wait.
func (p *Process) Stop() error {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the program at once, if it is still running.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Tail is the end of the output and of the log, for a failure's message.
func (p *Process) Tail() string {
	tail := func(text string) string { return text[max(len(text)-3000, 0):] }
	if p.log == p.output {
		return tail(p.Output())
	}
	return tail(p.Output()) + tail(p.Log())
}
