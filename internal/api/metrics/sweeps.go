package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"weft/internal/plan"
	"weft/internal/sm"
)

// noRoutes is the label of a sweep that had nothing to route, as a standby's has.
const noRoutes plan.Origin = "none"

// sweeps adds up what each sweep reports.
type sweeps struct {
	count, smps *prometheus.CounterVec
	took, fix   prometheus.Histogram
}

func newSweeps(registry *prometheus.Registry) *sweeps {
	with, buckets := promauto.With(registry), prometheus.ExponentialBuckets(0.001, 2, 17)
	s := &sweeps{
		count: with.NewCounterVec(prometheus.CounterOpts{Name: "weft_sweeps_total", Help: "Sweeps, by what became of the routes."}, []string{"routes"}),
		smps:  with.NewCounterVec(prometheus.CounterOpts{Name: "weft_sweep_requests_total", Help: "Requests that sweeps and repairs made of devices."}, []string{"method"}),
		took:  with.NewHistogram(prometheus.HistogramOpts{Name: "weft_sweep_duration_seconds", Help: "How long sweeps took.", Buckets: buckets}),
		fix: with.NewHistogram(prometheus.HistogramOpts{
			Name: "weft_repair_duration_seconds", Help: "How long broken routes took to work again.", Buckets: buckets,
		}),
	}
	for _, origin := range []plan.Origin{plan.New, plan.Repaired, plan.Kept, noRoutes} {
		s.count.WithLabelValues(string(origin))
	}
	return s
}

func (s *sweeps) record(status *sm.Status) {
	if status.Repeats {
		return
	}
	s.smps.WithLabelValues("get").Add(float64(status.Requests.Gets))
	s.smps.WithLabelValues("set").Add(float64(status.Requests.Sets))
	if status.Ended.IsZero() {
		return
	}
	s.count.WithLabelValues(string(cmp.Or(status.Routes.Origin, noRoutes))).Inc()
	s.took.Observe(status.Took.Seconds())
	if status.RepairedIn > 0 {
		s.fix.Observe(status.RepairedIn.Seconds())
	}
}
