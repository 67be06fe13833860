package watch

import (
	"context"
	"slices"
	"time"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/subnet"
)

const (
	// maxWitnesses is how many losses are asked about again.
	maxWitnesses = 16
	// maxAuditTries ends a full look at tables that keep changing.
	maxAuditTries = 3
)

// audits is the state of the audits, which run beside the polls.
type audits struct {
	latest *subnet.Audit
	// isDue says that links or routes have changed since the last began.
	isDue bool
	// began is zero unless one runs. It sends its result on done.
	began, rested time.Time
	done          chan *subnet.Audit
	// look is when the full look began whose tables it has, or zero.
	look  time.Time
	tries int
}

// startAudit is called while no table is stale.
func (s *session) startAudit() {
	a, inLook := &s.audits, !s.looking.began.IsZero()
	if !a.began.IsZero() || !inLook && (!a.isDue || len(s.tables.hot) > 0 || time.Now().Before(a.rested)) {
		return
	}
	a.began, a.isDue, a.look = time.Now(), false, s.looking.began
	if s.looking.planes.Refusal != "" {
		a.done <- nil
		return
	}
	go func(snapshot *fabric.Snapshot) { a.done <- subnet.AuditHeld(snapshot, !s.o.Once) }(s.view.Snapshot)
}

// takeAudit believes a fault only if the switches still hold what makes it, as the master may have been writing while they were read.
func (s *session) takeAudit(ctx context.Context, audit *subnet.Audit) {
	a := &s.audits
	a.began, a.rested = time.Time{}, time.Now().Add(restPart*time.Since(a.began))
	if s.fabric == nil {
		return
	}
	isOutdated := audit != nil && s.recheck(ctx, audit)
	if a.tries++; isOutdated && a.tries < maxAuditTries {
		s.unshown = true
		s.sampleTables(ctx, false)
		return
	}
	if isOutdated {
		// Where functions never stop coming, the tables that were read always lack the newest.
		audit.DropVPorts()
	}
	if audit != nil && a.look.IsZero() && !a.latest.LosesHosts() && s.blamesLiveLink(audit) {
		s.looking.soon()
		return
	}
	if audit != nil {
		s.askLevels(ctx, audit)
	}
	if a.latest, a.tries, s.unshown = audit, 0, true; a.look.Equal(s.looking.began) {
		s.endLook()
	}
}

// recheck reports whether what an audit blames has changed since.
func (s *session) recheck(ctx context.Context, audit *subnet.Audit) (isOutdated bool) {
	if at := slices.IndexFunc(audit.Losses, func(loss subnet.Loss) bool { return loss.IsVPorts() }); at >= 0 && s.hasLeft(ctx, &audit.Losses[at].Route) {
		isOutdated, s.audits.isDue = true, true
	}
	return s.retrace(ctx, witnesses(audit)) || isOutdated
}

// hasLeft asks whether the vport that a route leads to has gone Down, as a guest does that moves with its LID.
func (s *session) hasLeft(ctx context.Context, route *subnet.Route) bool {
	id := s.fabric.FindPort(route.To.Node.Info.NodeGUID, route.To.Port)
	if id == fabric.NoPort {
		return true
	}
	was := s.fabric.Port(id).Virtualization
	s.readTables(ctx, []fabric.PortID{id})
	now := s.fabric.Port(id).Virtualization
	s.unshown = s.unshown || now != was
	v := now.Find(route.VPort)
	return v == nil || !v.IsActive() || v.Info.LID != route.LID
}

// blamesLiveLink reports whether packets seem to go to the wrong device, as they do when cables were swapped between two polls.
func (s *session) blamesLiveLink(audit *subnet.Audit) bool {
	return slices.ContainsFunc(audit.Losses, func(loss subnet.Loss) bool {
		id := s.fabric.FindPort(loss.At.Node.Info.NodeGUID, loss.At.Port)
		return !loss.IsVPorts() && id != fabric.NoPort && s.fabric.LinkState(id) == ib.StateActive
	})
}

func witnesses(audit *subnet.Audit) (trails []trail) {
	for i := range audit.Losses[:min(len(audit.Losses), maxWitnesses)] {
		trails = append(trails, trail{audit.Losses[i].Route.From.Name(), audit.Losses[i].Route.LID})
	}
	for i := range audit.Turns {
		trails = append(trails, trail{audit.Turns[i].From.Name(), audit.Turns[i].LID})
	}
	return trails
}

// askLevels finds out whether the routes of a credit loop share their SL.
func (s *session) askLevels(ctx context.Context, audit *subnet.Audit) {
	levels := map[ib.SL]bool{}
	for i := range audit.Turns {
		from := audit.Turns[i].From.Name()
		if id := s.fabric.FindPort(from.Node, from.Port); id != fabric.NoPort {
			s.askPath(s.fabric.Port(id).Info.LID, audit.Turns[i].LID, 0, func(path *mad.PathRecord) { levels[path.SL] = true })
		}
	}
	_ = s.client.Wait(ctx)
	audit.LoopInDoubt = len(levels) > 1
}
