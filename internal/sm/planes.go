package sm

import (
	"time"

	"weft/internal/fault"
	"weft/internal/sm/election"
)

// planesInterval is how often a manager that has refused a fabric looks whether it still has planes.
const planesInterval = time.Minute

// refusePlanes follows each discovery, and reports whether this manager is to stay out of the election.
func (l *loop) refusePlanes(report *Report) bool {
	switch {
	case l.discovery.planes.Refusal != "":
		l.m.machine.SetFitness(election.Unfit)
		// The planes of a port share its GUID, so discovery's other faults would mislead.
		report.Faults, report.Waiting = fault.List{{Code: fault.Planes, Text: l.discovery.planes.Refusal}}, true
		l.withdraw(unfit)
		return true
	case l.discovery.planes.InService:
		l.m.machine.SetFitness(election.Unproven)
	default:
		l.m.machine.SetFitness(election.Fit)
	}
	return false
}
