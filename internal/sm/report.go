package sm

import (
	"time"

	"weft/internal/fault"
	"weft/internal/plan"
	"weft/internal/smp"
)

// Report is the outcome of one full sweep.
type Report struct {
	// Up says that every reachable port is Active and routed.
	Up bool
	// Waiting says that there is nothing to do until the link comes up or the master goes.
	Waiting bool
	Faults  fault.List
	// Routes is the zero value if there was nothing to route.
	Routes   plan.Routes
	Requests smp.Counts
	Took     time.Duration
}

// announce logs what is new. A sweep that finds all well and changes nothing logs nothing.
func (l *loop) announce(report *Report) {
	l.faults.Update(report.Faults)
	if report.Up && (!l.up || report.Requests.Sets > 0) {
		view := l.sa.View()
		routes := "new"
		if report.Routes.Graph == nil {
			routes = "none"
		} else if report.Routes.Adopted {
			routes = "kept"
		}
		l.Log.Info("SUBNET UP",
			"switches", len(view.Switches), "endpoints", len(view.Ends)-len(view.Switches), "routes", routes,
			"gets", report.Requests.Gets, "sets", report.Requests.Sets, "took", report.Took.Round(time.Millisecond))
	}
	l.up = report.Up
	if l.OnSweep != nil {
		l.OnSweep(*report)
	}
}
