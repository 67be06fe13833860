package sm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/replica"
	"weft/internal/sm/election"
	"weft/internal/sm/failover"
)

const (
	// handoverRetry is the pause after a handover that was not taken.
	handoverRetry = 5 * time.Second
	// copyWait is how long a handover is put off for the successor's first copy, and catchUpWait how long the loop waits for the rest.
	copyWait, catchUpWait = 30 * time.Second, time.Second
	// longestLinger bounds the time in which a master that has handed over goes on answering, and lastRequests is for those on their way.
	longestLinger, lastRequests = 30 * time.Second, 100 * time.Millisecond
)

// isReady reports whether waiting would bring a successor no more.
func isReady(s *replica.State) bool {
	return s.Contact == replica.Silent || failover.ProgressOf(s) != failover.Behind
}

// putsOffHandover leads on while a standby gets its copy, as that may take seconds.
func (l *loop) putsOffHandover(ctx context.Context) bool {
	c, guid := &l.copying, l.election.decision.Other
	if c.successor != guid {
		c.successor, c.due = guid, time.Now().Add(copyWait)
	}
	if l.election.peer(guid).Info.State != ib.SMStandby || l.m.Status().Applied == nil || !time.Now().Before(c.due) ||
		l.m.exchange.Await(ctx, catchUpWait/10, func(s *replica.State) bool { return s.GUID != guid || isReady(s) }) {
		return false
	}
	l.election.decision = election.Decision{Step: election.Lead, Until: c.due}
	return true
}

// catchUp reports whether a successor is a weft, and waits a little until that has the latest copy.
func (l *loop) catchUp(ctx context.Context, successor ib.GUID) bool {
	if s, _ := l.m.exchange.State(successor); s.Contact != replica.Reached || s.Summary.Master || l.m.sa.View() == nil {
		return false
	}
	l.m.copier.Freeze(ctx)
	l.m.exchange.Await(ctx, catchUpWait, func(s *replica.State) bool {
		own, _ := l.m.exchange.Offered(replica.Intent)
		return s.GUID != successor || s.Contact != replica.Reached || s.Behind.IsZero() && maps.Equal(s.Summary.Has, own.Sections)
	})
	return true
}

// handOver turns the decision into Follow if the subnet is taken, and otherwise into Lead.
func (l *loop) handOver(ctx context.Context, f *fabric.Fabric) error {
	guid := l.election.decision.Other
	if l.putsOffHandover(ctx) {
		return ctx.Err()
	}
	successor, isWeft := l.election.peer(guid), l.catchUp(ctx, guid)
	l.copying.successor = 0
	taken, err := l.sendHandover(ctx, f, successor)
	if !taken {
		l.election.decision = election.Decision{Step: election.Lead, Until: time.Now().Add(handoverRetry)}
		return err
	}
	l.m.machine.StepDown(guid, time.Now())
	l.election.decision.Until = time.Now().Add(l.config.Election.Patience())
	l.election.decision.Step, successor.Info.State = election.Follow, ib.SMMaster
	if isWeft {
		l.m.sa.Linger()
		l.m.retiring.successor.Store(&guid)
		l.m.retiring.lingering.Go(func() { l.m.linger(ctx, guid) })
	}
	return err
}

func (l *loop) sendHandover(ctx context.Context, f *fabric.Fabric, successor *discover.Manager) (taken bool, err error) {
	if taken, err = l.command(ctx, f, successor.Info.GUID, election.Handover, ib.SMMaster); taken || err != nil {
		return taken, err
	}
	// Perhaps only the answer was lost.
	now, err := discover.AskManagers(ctx, l.client, f, []fabric.PortID{successor.Port})
	return successor.Info.State == ib.SMMaster || len(now) == 1 && now[0].Info.State == ib.SMMaster, err
}

func (m *Manager) awaitTold(ctx context.Context, successor ib.GUID) {
	m.exchange.Await(ctx, longestLinger, func(s *replica.State) bool {
		return s.GUID != successor || s.Contact != replica.Reached || s.Summary.Told
	})
}

// linger answers the hosts until a successor has told them all of itself.
func (m *Manager) linger(ctx context.Context, successor ib.GUID) {
	m.awaitTold(ctx, successor)
	m.retiring.successor.Store(nil)
	_ = sleep(ctx, lastRequests)
	m.sa.EndLinger()
}

// errRetired ends the loop of a manager that has been told to Retire.
var errRetired = errors.New("retired")

// Retire hands the subnet to the best standby, if that is a weft, and returns when the hosts have turned to it. The manager writes nothing after it.
func (m *Manager) Retire(ctx context.Context) {
	states, _ := m.exchange.States()
	if m.State() != ib.SMMaster || !slices.ContainsFunc(states, func(s replica.State) bool { return s.Contact == replica.Reached }) {
		return
	}
	m.retiring.asked.Store(true)
	m.exchange.Wake()
	select {
	case <-m.state.Stopped:
	case <-ctx.Done():
		m.Log.Info("stopping before the handover is complete, as its time is over")
	}
}

func (l *loop) retire(ctx context.Context) error {
	var best *discover.Manager
	for i := range l.election.peers {
		p := &l.election.peers[i]
		if _, met := l.m.exchange.State(p.Info.GUID); met && !p.Silent && p.Info.State == ib.SMStandby && (best == nil || election.Outranks(&p.Info, &best.Info)) {
			best = p
		}
	}
	if best == nil || !l.isMaster() || l.fabric == nil || !l.catchUp(ctx, best.Info.GUID) {
		l.m.Log.Info("stopping without a handover, as no standby is ready for one")
		return errRetired
	}
	// Otherwise the successor would hand the subnet back.
	l.m.machine.Retire()
	l.m.sa.Linger()
	taken, _ := l.sendHandover(ctx, l.fabric.Fabric, best)
	l.schedule.role = inactive
	if l.describeCopy(); taken {
		l.m.Log.Info("handed over before stopping", "to", l.fabric.PortName(best.Port))
		defer l.m.Heartbeat.Excuse(2 * longestLinger)()
		l.m.linger(ctx, best.Info.GUID)
	} else {
		l.m.Log.Info("stopping, although the standby has not confirmed the handover", "to", l.fabric.PortName(best.Port))
	}
	return errRetired
}
