package sm_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"weft/internal/sm"
)

// slowAfterSweeps holds the loop up between a sweep and its status, as a busy host may.
type slowAfterSweeps struct{ slog.Handler }

func (slowAfterSweeps) Enabled(context.Context, slog.Level) bool { return true }

func (h slowAfterSweeps) Handle(ctx context.Context, r slog.Record) error {
	if r.Message == "swept" {
		time.Sleep(200 * time.Millisecond)
	}
	return h.Handler.Handle(ctx, r)
}

func TestEveryPortNamesTheNewMasterOnceAnElectionIsAwaited(t *testing.T) {
	for _, isSlow := range []bool{false, true} {
		simulateDuo(t, pair, site{}, func(d *duo) {
			d.second.stop()
			if isSlow {
				d.beforeRun = func(m *sm.Manager) { m.Log = slog.New(slowAfterSweeps{m.Log.Handler()}) }
			}
			d.second = d.restart("H3")
			for _, step := range []struct {
				priority uint8
				master   string
			}{{15, "H3"}, {0, "H0"}} {
				pass(time.Minute)
				d.second.SetPriority(step.priority)
				d.must(d.second.AwaitElection(d.t.Context()))
				for _, host := range []string{"H0", "H1", "H2", "H3"} {
					if lid := d.port(host, 1).MasterSMLID; lid != d.lid(step.master) {
						d.t.Errorf("slow: %v; %s names LID %d, and not %s", isSlow, host, lid, step.master)
					}
				}
			}
		})
	}
}
