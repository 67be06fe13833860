package rig

import "time"

// Ended is a program that has run to its end.
type Ended struct {
	*Process
	Status int
	// Took is by the clock, and Used its processor time in user and kernel mode.
	Took, Used time.Duration
}

// Measure runs weft or a stock tool, whatever its exit status.
func (h *Host) Measure(program string, args ...string) Ended {
	h.t.Helper()
	argv := []string{Weft(h.t)}
	if program != "weft" {
		argv = []string{Path(h.t, "ibsim-run"), Path(h.t, program)}
	}
	p, began := h.process(program, append(argv, args...)), time.Now()
	_ = p.start().Wait()
	state := p.cmd.ProcessState
	return Ended{p, state.ExitCode(), time.Since(began), state.UserTime() + state.SystemTime()}
}
