package sm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"weft/internal/config"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sm/election"
	"weft/internal/smp/mkey"
	"weft/internal/subnet"
	"weft/internal/transport"
)

const (
	// searchInterval is how often a standby looks for another way to a master that is out of reach.
	searchInterval = 5 * time.Second
	// urgeInterval is how often a master of lower rank is asked to hand over.
	urgeInterval = 10 * time.Second
)

// watchMaster is a standby's poll. It reports whether an election is due.
func (l *loop) watchMaster(ctx context.Context) (bool, error) {
	leader := l.election.peer(l.election.decision.Other)
	if leader == nil {
		return time.Since(l.election.elected) >= searchInterval || l.election.patienceOver(), nil
	}
	// Reading it shows the M_Key that the master has given this port, which SMInfo is checked against.
	// A new LID calls for a new look: a handover cannot be asked for without one.
	own, outdated := new(mad.PortInfo), false
	l.client.Get("", l.fabric.PortInfoModifier(l.fabric.Local), own, func(err error) {
		outdated = outdated || err == nil && own.LID != l.fabric.Port(l.fabric.Local).Info.LID
	})
	// At level 1 a master whose M_Key changed during the election goes on answering the old one, without its sm_key.
	if known := &l.fabric.Port(leader.Port).Info; !leader.Silent && leader.Info.Key == 0 && known.MKey != 0 && known.MKeyProtection == mkey.LevelHidden {
		info := new(mad.PortInfo)
		l.client.GetWithKey(l.fabric.Route(leader.Port), known.MKey, l.fabric.PortInfoModifier(leader.Port), info, func(err error) {
			outdated = outdated || err == nil && info.HidesKey()
		})
	}
	asked := time.Now()
	now, err := discover.AskManagers(ctx, l.client, l.fabric.Fabric, []fabric.PortID{leader.Port})
	if err != nil {
		return false, err
	}
	if len(now) == 1 && !now[0].Silent {
		if now[0].Info.State == ib.SMMaster {
			l.m.machine.Heard(leader.Info.GUID)
			if own.MasterSMLID.IsUnicast() && own.MasterSMLID == l.fabric.Port(leader.Port).Info.LID && l.m.machine.Prove(leader.Info.GUID) {
				l.election.decision.Until = time.Time{}
			}
		}
		l.urgeHandover(l.fabric.Fabric)
		return outdated || differs(&now[0], leader) || l.election.patienceOver(), nil
	}
	sign := discover.Dead
	if len(now) == 1 {
		sign, err = discover.SignOfLife(ctx, l.client, l.fabric.Fabric, leader.Port)
	}
	if sign == discover.Dead {
		l.schedule.role, l.election.decision, l.copying.takeover.isDead = discovering, election.Decision{}, true
		return true, err
	}
	search := sign == discover.OutOfReach && (!leader.Silent || time.Since(l.election.elected) >= searchInterval)
	return l.m.machine.Outwaited(&l.config.Election, leader.Info.GUID, asked) || search, err
}

// watchPeers is a master's look at the other managers, and reports whether one has changed.
// Those that were silent take long to ask, so it leaves them out unless told otherwise.
func (l *loop) watchPeers(ctx context.Context, silent bool) (bool, error) {
	var known []discover.Manager
	var ports []fabric.PortID
	for _, p := range l.election.peers {
		if p.Silent == silent {
			known, ports = append(known, p), append(ports, p.Port)
		}
	}
	now, err := discover.AskManagers(ctx, l.client, l.fabric.Fabric, ports)
	same := slices.EqualFunc(now, known, func(a, b discover.Manager) bool { return !differs(&a, &b) })
	return !same || l.election.patienceOver(), err
}

func differs(a, b *discover.Manager) bool {
	return a.Silent != b.Silent || !a.Silent && (a.Info.State != b.Info.State || a.Info.Priority != b.Info.Priority || a.Info.Key != b.Info.Key)
}

func (r *electionState) patienceOver() bool {
	return !r.decision.Until.IsZero() && !time.Now().Before(r.decision.Until)
}

// urgeHandover tells a master of lower rank to look at this manager, with the trap for a change of priority.
func (l *loop) urgeHandover(f *fabric.Fabric) {
	leader, self := l.election.peer(l.election.decision.Other), l.m.describeSelf()
	if leader == nil || leader.Silent || leader.Info.State != ib.SMMaster || !election.Outranks(&self, &leader.Info) ||
		l.config.Election.Distrust(&leader.Peer) != "" || time.Since(l.election.urged) < urgeInterval {
		return
	}
	own, to := &f.Port(f.Local).Info, f.Port(leader.Port).Info.LID
	if !own.LID.IsUnicast() || !to.IsUnicast() {
		return
	}
	l.election.urged = time.Now()
	notice := mad.PriorityChanged(f.NodeOf(f.Local).Info.Type, own)
	trap := mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0)
	trap.TID = mad.TID(transport.UnansweredTID)
	mad.Encode(&notice, trap.Data[:])
	// It is repeated, and masters also poll their standbys.
	_ = l.m.Port.Send(transport.Packet{Peer: transport.Address{LID: to}, MAD: mad.Marshal(&trap)})
}

// otherManagers are those that the SA lists.
func (r *electionState) otherManagers(c *config.Config) (others []subnet.Manager) {
	for _, p := range r.peers {
		if !p.Silent {
			others = append(others, subnet.Manager{Port: p.Port, Info: p.Info, Distrusted: c.Election.Distrust(&p.Peer) != ""})
		}
	}
	return others
}

// reportManagers names every manager, the one that is in charge, and why.
func (l *loop) reportManagers(f *fabric.Fabric, faults *fault.List) {
	self, winner := l.m.describeSelf(), f.PortName(f.Local)
	list := []string{fmt.Sprintf("%s (this one, priority %d)", winner, self.Priority)}
	for _, p := range l.election.peers {
		name, state := f.PortName(p.Port), fmt.Sprintf("priority %d, %v", p.Info.Priority, p.Info.State)
		if p.Silent {
			state = "silent"
		}
		list = append(list, fmt.Sprintf("%s (%s)", name, state))
		if why := l.config.Election.Distrust(&p.Peer); why != "" {
			faults.Add(fault.StrayManager, "the manager on %s (%s) has no part in the election: %s", name, state, why)
		} else if l.m.machine.IsPretender(p.Info.GUID) {
			faults.Add(fault.StrayManager, "the manager on %s (%s) has no part in the election until weft restarts: it was master and managed nothing", name, state)
		} else if l.election.decision.Step == election.Lead && !p.Silent && p.Info.State == ib.SMMaster {
			faults.Add(fault.StrayManager, "the manager on %s stays master although it has the lower rank; stop it", name)
		}
	}
	other, otherName := l.election.peer(l.election.decision.Other), l.election.decision.Other.String()
	if other != nil {
		otherName = f.PortName(other.Port)
	}
	switch l.election.decision.Step {
	case election.Follow:
		winner = otherName
		faults.Add(fault.OtherMaster, "standing by: the manager on %s is in charge", otherName)
	case election.Hold:
		faults.Add(fault.OtherMaster, "writing nothing until the second master, on %s, hands over", otherName)
	default:
	}
	if l.election.electedFor = ""; len(l.election.peers) > 0 {
		l.election.electedFor = l.reason(&self, other)
		faults.Add(fault.Managers, "managers: %s; %s wins, as %s", strings.Join(list, ", "), winner, l.election.electedFor)
	}
}

// reason says why the last election went as it did.
func (l *loop) reason(self *mad.SMInfo, other *discover.Manager) string {
	winner, losers := self, []*mad.SMInfo{}
	if l.election.decision.Step == election.Follow {
		if other == nil || other.Silent {
			return "it is silent, but not known to be dead"
		}
		winner, losers = &other.Info, append(losers, self)
	}
	for i := range l.election.peers {
		if p := &l.election.peers[i]; &p.Info != winner && !p.Silent && p.Info.State != ib.SMNotActive && l.config.Election.Distrust(&p.Peer) == "" &&
			!l.m.machine.IsPretender(p.Info.GUID) {
			losers = append(losers, &p.Info)
		}
	}
	switch {
	case len(losers) == 0:
		return "no other can take part"
	case slices.ContainsFunc(losers, func(loser *mad.SMInfo) bool { return election.Outranks(loser, winner) }):
		return "it is master and has not handed over"
	case slices.ContainsFunc(losers, func(loser *mad.SMInfo) bool { return loser.Priority == winner.Priority }):
		return "it has the lowest GUID among those of the highest priority"
	default:
		return "it has the highest priority"
	}
}
