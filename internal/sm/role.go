package sm

import (
	"context"
	"slices"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sm/election"
)

// electionState is the loop's part in the election.
type electionState struct {
	// decision is the last election's. Its Other is among peers, unless that one is out of reach.
	decision election.Decision
	peers    []discover.Manager
	// electedFor says why the election went as it did, if there are peers.
	electedFor string
	// followed says that another manager has been in charge since the last term.
	followed bool
	// elected and urged are when the last election was held, and the last handover asked for.
	elected, urged time.Time
}

// withdraw takes a role in which there is no election, and so no view.
func (l *loop) withdraw(to role) {
	l.schedule.role = to
	l.m.exchange.SetPeers(nil)
	l.election = electionState{followed: l.election.followed || to != unlinked, elected: time.Now()}
	if to == unlinked {
		l.m.sa.Withdraw()
	} else {
		l.fabric, l.discovery.before = nil, nil
		l.m.sa.Publish(nil)
	}
}

// deferring reports whether the subnet is, as far as is known, another manager's to write to.
func (l *loop) deferring() bool { return l.election.followed || l.schedule.role == holding }

func (r *electionState) peer(guid ib.GUID) *discover.Manager {
	if i := slices.IndexFunc(r.peers, func(p discover.Manager) bool { return p.Info.GUID == guid }); i >= 0 {
		return &r.peers[i]
	}
	return nil
}

// elect decides whether this manager is to configure f. faults has those of its discovery.
func (l *loop) elect(ctx context.Context, f *fabric.Fabric, scope fabric.Scope, faults *fault.List) (lead bool, err error) {
	for _, peer := range l.election.peers {
		scope = scope.With(peer.Port)
	}
	if l.election.peers, err = discover.Managers(ctx, l.client, f, scope); err != nil {
		return false, err
	}
	l.meetPeers(ctx, f)
	if guid := l.m.machine.TakePredecessor(); guid != 0 {
		l.schedule.role, l.lids.reassign = discovering, false
		// The old master has stepped down by now, and needs this only for good form.
		if _, err := l.command(ctx, f, guid, election.Acknowledge, ib.SMStandby); err != nil {
			return false, err
		}
	}
	self := l.m.describeSelf()
	l.election.elected = time.Now()
	l.election.decision = l.m.machine.Decide(&l.config.Election, &self, l.candidates(f, *faults), l.election.elected)
	if l.election.decision.Step == election.HandOver {
		if err := l.handOver(ctx, f); err != nil {
			return false, err
		}
	} else {
		l.copying.successor = 0
	}
	defer l.describeCopy()
	l.reportManagers(f, faults)
	switch l.election.decision.Step {
	case election.Lead:
		if !l.isMaster() {
			l.beginTerm(f)
		}
		return true, nil
	case election.Hold:
		l.schedule.role, l.lids.reassign = holding, false
	default:
		l.schedule.role, l.election.followed, l.lids.reassign = standby, true, false
		l.m.sa.Publish(nil)
		l.copying.follow(l.election.decision.Other)
	}
	l.urgeHandover(f)
	return false, nil
}

// candidates are the peers, and the master if it may be behind a device that did not answer.
func (l *loop) candidates(f *fabric.Fabric, faults fault.List) []election.Peer {
	peers := make([]election.Peer, len(l.election.peers))
	for i, p := range l.election.peers {
		peers[i] = p.Peer
		peers[i].Manages = manages(f, p.Port)
		if p.Silent && l.election.decision.Step == election.Follow && p.Info.GUID == l.election.decision.Other {
			peers[i].Info.State = ib.SMMaster
		}
	}
	if l.election.decision.Step != election.Follow || l.election.peer(l.election.decision.Other) != nil {
		return peers
	}
	seen := f.AnyEnd(func(p *fabric.Port) bool { return p.GUID == l.election.decision.Other && p.Info.IsUp() })
	if !seen && (len(f.Unanswered) > 0 || faults.Blocks()) {
		peers = append(peers, election.Peer{Silent: true, Manages: true, Info: mad.SMInfo{GUID: l.election.decision.Other, State: ib.SMMaster}})
	}
	return peers
}

// manages reports whether a switch, or this manager's own port, names a port as its master's.
func manages(f *fabric.Fabric, id fabric.PortID) bool {
	lid := f.Port(id).Info.LID
	names := func(port fabric.PortID) bool { return lid.IsUnicast() && f.Port(port).Info.MasterSMLID == lid }
	for sw := range f.Switches {
		if port0 := f.Port0(fabric.SwitchID(sw)); port0 != id && names(port0) {
			return true
		}
	}
	return names(f.Local)
}

// command sends a Set of SMInfo to a peer, and reports whether it was confirmed.
func (l *loop) command(ctx context.Context, f *fabric.Fabric, to ib.GUID, command election.Command, as ib.SMState) (confirmed bool, err error) {
	peer := l.election.peer(to)
	if peer == nil || peer.Silent || l.config.Election.Distrust(&peer.Peer) != "" {
		return false, nil
	}
	info := l.m.describeSelf()
	info.Key, info.State = l.config.Election.Key, as
	l.client.Set(f.Route(peer.Port), uint32(command), &info, func(err error) { confirmed = err == nil })
	err = l.client.Wait(ctx)
	return confirmed, err
}

// beginTerm forgets what another manager may have changed. Every host registers again, unless there is a copy of that one's state.
func (l *loop) beginTerm(f *fabric.Fabric) {
	own := f.Port(f.Local).Info.LID
	usurped := f.AnyEnd(func(p *fabric.Port) bool {
		return p.Info.MasterSMLID.IsUnicast() && p.Info.MasterSMLID != own
	})
	if usurped {
		// Hosts have left groups without a word to this manager.
		l.m.sa.Publish(nil)
	}
	if l.election.followed {
		l.lids.inherit(f, l.config.Policy.LIDMapFirst, l.faults)
	}
	l.m.observing.Want(false)
	l.writer.BeginTerm()
	l.inherit(f)
	l.fabric, l.schedule.role, l.election.followed = nil, master, false
	l.routing.routes, l.routing.paths, l.wanted.taken, l.adaptive = nil, nil, nil, adaptive{}
	l.vports = vportState{switching: l.vports.switching}
	l.m.reviewer.spent.Store(false)
	l.announceState()
}
