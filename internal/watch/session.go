package watch

import (
	"context"
	"slices"
	"time"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
	"weft/internal/smp/mkey"
	"weft/internal/subnet"
)

// session is the state of the goroutine that observes, from when it is wanted until it is not.
type session struct {
	o      *Observer
	client *smp.Client
	ring   *mkey.Ring
	policy plan.Policy

	// fabric and view are nil while nothing can be seen.
	fabric *fabric.InForce
	view   *subnet.View
	// unshown says that the fabric has changed since the view was made.
	unshown    bool
	managers   []discover.Manager
	broadcasts map[ib.PKey]*mad.MCMemberRecord
	// waiting has since when each link has been up and not Active.
	waiting map[ib.NodePort]time.Time

	looking looking
	polling polling
	tables  tables
	audits  audits
}

func newSession(o *Observer) *session {
	s := &session{o: o, client: smp.NewClient(o.Requester), policy: plan.DefaultPolicy()}
	s.audits.done = make(chan *subnet.Audit, 1)
	return s
}

// run ends with its context. Each step is short, but for a discovery, so that polls keep their time.
func (s *session) run(ctx context.Context) {
	for ctx.Err() == nil {
		if s.unshown {
			s.publish(ctx)
		}
		select {
		case order := <-s.o.orders:
			order(ctx, s)
			continue
		default:
		}
		switch now := time.Now(); {
		case s.looking.isDue(now, s.o.asked.Load()):
			s.look(ctx)
		case s.fabric != nil && !s.o.Once && !now.Before(s.polling.due):
			s.poll(ctx)
		case s.fabric != nil && len(s.tables.stale) > 0:
			s.readSomeTables(ctx)
		default:
			s.rest(ctx)
		}
	}
}

func (s *session) rest(ctx context.Context) {
	wake := s.looking.due
	if s.fabric != nil {
		if s.startAudit(); !s.o.Once {
			wake = s.polling.due
		}
	}
	select {
	case <-ctx.Done():
	case <-s.o.wake:
	case <-time.After(time.Until(wake)):
	case order := <-s.o.orders:
		order(ctx, s)
	case audit := <-s.audits.done:
		s.takeAudit(ctx, audit)
	}
}

func (s *session) publish(ctx context.Context) {
	s.unshown = false
	sight := &Sight{Look: s.looking.last, Faults: slices.Concat(s.looking.faults, s.tables.faults)}
	if f := s.fabric; f == nil {
		s.view = nil
	} else {
		for id, p := range f.AllPorts() {
			f.SetReady(id, p.IsEnd && p.Num == 0 || p.Info.State == ib.StateActive)
		}
		f.MarkClashingLIDs()
		markVPorts(f)
		s.view = s.nextView()
		sight.View, sight.Up = s.view, s.judge(&sight.Faults)
	}
	s.o.show(ctx, sight)
}

func (s *session) nextView() *subnet.View {
	var last *fabric.Snapshot
	if s.view != nil {
		last = s.view.Snapshot
	}
	policy := s.policy
	policy.Prefix = s.fabric.Port(s.fabric.Local).Info.Prefix
	view := &subnet.View{
		Snapshot: last.Next(s.fabric, fabric.Everything), Policy: &policy, File: policy.Partitions,
		Observed: &subnet.Observed{TablesRead: s.tables.wereRead, Audit: s.audits.latest, Broadcasts: s.broadcasts},
	}
	for _, m := range s.managers {
		if m.Silent {
			view.Observed.SilentManagers = append(view.Observed.SilentManagers, m.Port)
		} else {
			view.OtherManagers = append(view.OtherManagers, subnet.Manager{Port: m.Port, Info: m.Info})
		}
	}
	return view
}
