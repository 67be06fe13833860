package rig

import "time"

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
