package sm

import (
	"context"
	"slices"
	"time"

	"weft/internal/discover"
	"weft/internal/election"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
)

// handoverRetry is the pause after a handover that was not taken.
const handoverRetry = 5 * time.Second

// role is the loop's part in the election.
type role struct {
	// decision is the last election's. Its Other is among peers, unless that one is out of reach.
	decision election.Decision
	peers    []discover.Manager
	// electedFor says why the election went as it did, if there are peers.
	electedFor string
	// leading says that a term is running: nobody else is known to have written since it began.
	leading bool
	// followed says that another manager has been in charge since the last term.
	followed bool
	// elected and urged are when the last election was held, and the last handover asked for.
	elected, urged time.Time
}

func (r *role) follows() bool { return r.decision.Step == election.Follow }

// deferring reports whether the subnet is, as far as is known, another manager's to write to.
func (r *role) deferring() bool { return r.followed || r.decision.Step == election.Hold }

func (r *role) peer(guid ib.GUID) *discover.Manager {
	if i := slices.IndexFunc(r.peers, func(p discover.Manager) bool { return p.Info.GUID == guid }); i >= 0 {
		return &r.peers[i]
	}
	return nil
}

// elect decides whether this manager is to configure f. faults has those of its discovery.
func (l *loop) elect(ctx context.Context, f *fabric.Fabric, faults *fault.List) (lead bool, err error) {
	if l.peers, err = discover.Managers(ctx, l.client, f); err != nil {
		return false, err
	}
	if guid := l.machine.TakePredecessor(); guid != 0 {
		l.leading, l.reassign = false, false
		// The old master has stepped down by now, and needs this only for good form.
		if _, err := l.command(ctx, f, guid, election.Acknowledge, ib.SMStandby); err != nil {
			return false, err
		}
	}
	self := l.describeSelf()
	l.elected = time.Now()
	l.decision = l.machine.Decide(&l.config.Election, &self, l.candidates(f, *faults), l.elected)
	if l.decision.Step == election.HandOver {
		if err := l.handOver(ctx, f); err != nil {
			return false, err
		}
	}
	l.reportManagers(f, faults)
	switch l.decision.Step {
	case election.Lead:
		if !l.leading {
			l.beginTerm(f)
		}
		return true, nil
	case election.Hold:
		l.leading, l.reassign = false, false
	default:
		l.leading, l.followed, l.reassign = false, true, false
		l.sa.Publish(nil)
	}
	l.urgeHandover(f)
	return false, nil
}

// candidates are the peers, and the master if it may be behind a device that did not answer.
func (l *loop) candidates(f *fabric.Fabric, faults fault.List) []election.Peer {
	peers := make([]election.Peer, len(l.peers))
	for i, p := range l.peers {
		peers[i] = p.Peer
		peers[i].Manages = manages(f, p.Port)
		if p.Silent && l.follows() && p.Info.GUID == l.decision.Other {
			peers[i].Info.State = ib.SMMaster
		}
	}
	if !l.follows() || l.peer(l.decision.Other) != nil {
		return peers
	}
	seen := slices.ContainsFunc(f.Ports, func(p fabric.Port) bool { return p.IsEnd && p.GUID == l.decision.Other && p.Info.IsUp() })
	if !seen && (len(f.Unanswered) > 0 || faults.Blocks()) {
		peers = append(peers, election.Peer{Silent: true, Manages: true, Info: mad.SMInfo{GUID: l.decision.Other, State: ib.SMMaster}})
	}
	return peers
}

// manages reports whether a switch, or this manager's own port, names a port as its master's.
func manages(f *fabric.Fabric, id fabric.PortID) bool {
	lid := f.Ports[id].Info.LID
	names := func(port fabric.PortID) bool { return lid.IsUnicast() && f.Ports[port].Info.MasterSMLID == lid }
	for sw := range f.Switches {
		if port0 := f.Port0(fabric.SwitchID(sw)); port0 != id && names(port0) {
			return true
		}
	}
	return names(f.Local)
}

// command sends a Set of SMInfo to a peer, and reports whether it was confirmed.
func (l *loop) command(ctx context.Context, f *fabric.Fabric, to ib.GUID, command election.Command, as ib.SMState) (confirmed bool, err error) {
	peer := l.peer(to)
	if peer == nil || peer.Silent || l.config.Election.Distrust(&peer.Peer) != "" {
		return false, nil
	}
	info := l.describeSelf()
	info.Key, info.State = l.config.Election.Key, as
	l.client.Set(f.Ports[peer.Port].Route, uint32(command), &info, func(err error) { confirmed = err == nil })
	err = l.client.Wait(ctx)
	return confirmed, err
}

// handOver turns the decision into Follow if the subnet is taken, and otherwise into Lead.
func (l *loop) handOver(ctx context.Context, f *fabric.Fabric) error {
	successor := l.peer(l.decision.Other)
	taken, err := l.command(ctx, f, l.decision.Other, election.Handover, ib.SMMaster)
	if !taken && err == nil {
		// Perhaps only the answer was lost.
		var now []discover.Manager
		now, err = discover.AskManagers(ctx, l.client, f, []fabric.PortID{successor.Port})
		taken = successor.Info.State == ib.SMMaster || len(now) == 1 && now[0].Info.State == ib.SMMaster
	}
	if !taken {
		l.decision = election.Decision{Step: election.Lead, Until: time.Now().Add(handoverRetry)}
		return err
	}
	l.machine.StepDown(l.decision.Other, time.Now())
	l.decision.Until = time.Now().Add(l.config.Election.Patience())
	l.decision.Step, successor.Info.State = election.Follow, ib.SMMaster
	return err
}

// beginTerm forgets what another manager may have changed, and has every host register again.
func (l *loop) beginTerm(f *fabric.Fabric) {
	own := f.Ports[f.Local].Info.LID
	usurped := slices.ContainsFunc(f.Ports, func(p fabric.Port) bool {
		return p.IsEnd && p.Info.MasterSMLID.IsUnicast() && p.Info.MasterSMLID != own
	})
	if usurped && l.sa.View() != nil {
		// Hosts have left groups without a word to this manager.
		l.sa.Publish(nil)
	}
	if l.followed {
		if !l.config.Policy.BookFirst || l.Store == nil || l.loadBook() != nil {
			l.book = inherit(l.book, f)
		}
		l.bookSaved = false
	}
	l.fabric, l.leading, l.followed = nil, true, false
	l.routes, l.paths, l.taken, l.adaptive = nil, nil, nil, adaptive{}
	l.routesSpent.Store(false)
	l.writer.BeginTerm()
	l.announceState()
}

// inherit is the book corrected by the LIDs that another manager has given out.
func inherit(book plan.Book, f *fabric.Fabric) plan.Book {
	next, held := plan.Book{}, map[ib.LID]bool{}
	for _, p := range f.AllPorts() {
		if p.IsEnd && p.Info.LID.IsUnicast() && !held[p.Info.LID] {
			next[p.GUID], held[p.Info.LID] = ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC}, true
		}
	}
	for guid, r := range book {
		if !held[r.Base] && next[guid].Base == 0 {
			next[guid] = r
		}
	}
	return next
}
