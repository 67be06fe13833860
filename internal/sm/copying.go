package sm

import (
	"context"
	"maps"
	"slices"
	"time"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/replica"
	"weft/internal/sm/failover"
	"weft/internal/state"
)

// copying is the loop's part in the exchange with other wefts.
type copying struct {
	// master is the manager that this one follows, or did until its own term began, as last heard.
	master replica.State
	// taken has the sections of it that have been acted on.
	taken map[replica.Kind]replica.Ref
	// policy is that of config.
	config *config.Config
	policy map[string]string
	// keyEdition is the ring's, in the section on offer.
	keyEdition uint64
	// offersSecrets says that the peers were met under an sm_key of the site's own.
	offersSecrets bool
	alarms        fault.List
	// looked is when a stranger last caused a sweep.
	looked time.Time

	takeover takeover
	// successor is a standby whose handover waits for its copy, until due.
	successor ib.GUID
	due       time.Time
}

func (m *Manager) newExchange() *replica.Exchange {
	options := replica.Options{
		Self:  func() ib.GUID { return *m.guid.Load() },
		Knows: func(key ib.SMKey) bool { return m.latest.Load().Election.Knows(key) },
		MKeys: m.keysOfPeer,
	}
	for range replica.MaxPeers {
		options.Requesters = append(options.Requesters, m.mux.NewRequester(m.Config.Limits))
	}
	return replica.New(options)
}

// meetPeers follows the survey of the managers. One that has fallen silent or retired stays a peer for as long as its port has IsSM.
func (l *loop) meetPeers(ctx context.Context, f *fabric.Fabric) {
	if l.copying.offersSecrets && !l.config.Election.HasSecretKey() {
		// They go before the managers come that the new sm_key lets in.
		l.offerKeys()
		l.m.copier.Offer(failover.Offer{})
		l.m.copier.Freeze(ctx)
	}
	l.copying.offersSecrets = l.config.Election.HasSecretKey()
	var peers []replica.Peer
	for _, p := range l.election.peers {
		_, met := l.m.exchange.State(p.Info.GUID)
		if l.config.Election.Distrust(&p.Peer) == "" && !l.m.machine.IsPretender(p.Info.GUID) && (met || !p.Silent && p.Info.State != ib.SMNotActive) {
			peers = append(peers, replica.Peer{GUID: p.Info.GUID, Name: f.PortName(p.Port), Route: f.Route(p.Port), MKey: f.Port(p.Port).Info.MKey})
		}
	}
	l.describeCopy()
	l.notePeerKeys()
	l.m.exchange.SetPeers(peers)
}

// describeCopy publishes what the loop knows of this manager.
func (l *loop) describeCopy() {
	c, kept := &l.copying, l.m.state.Kept()
	if c.config != l.config {
		c.config, c.policy = l.config, l.config.Comparable()
		if c.policy["store"] = "a folder"; l.m.SharedKeys != nil {
			c.policy["store"] = "etcd"
		}
	}
	l.m.exchange.Publish(func(s *replica.Summary, _ map[replica.Kind]*replica.Section) {
		s.Policy, s.Master = c.policy, l.isMaster() || l.schedule.role == holding
		if s.Virtual = len(l.vports.guests) > 0; !l.isMaster() || l.wanted.taken == nil {
			s.Told, s.Plain, s.InForce = false, false, 0
		} else if l.published {
			s.Told, s.Plain, s.InForce = true, l.wanted.guess == nil && l.wanted.partitions.keptIn() == "" && !l.adaptive.holding, 0
			if s.Plain && l.announced.up && kept.Edition == l.wanted.taken.Edition {
				s.InForce = kept.History.Version()
			}
		}
	})
}

// offerCopy follows each sweep.
func (l *loop) offerCopy(report *Report) {
	l.describeCopy()
	switch {
	case !l.isMaster() || l.m.sa.View() == nil:
		l.m.copier.Offer(failover.Offer{})
	case l.published:
		l.m.copier.Offer(failover.Offer{
			View: &l.m.sa.View().View, Health: l.m.health.runs(), Secrets: l.config.Election.HasSecretKey(),
			Asked: len(report.Faults.Without(fault.SetFailed)) == len(report.Faults),
		})
	}
}

// offerKeys gives the standbys the M_Keys, under an sm_key that is a secret, and the links that lead to them. It reports whether there is anything new.
func (l *loop) offerKeys() (changed bool) {
	ring, c := l.m.keys.ring, &l.copying
	states, _ := l.m.exchange.States()
	hasStandby := slices.ContainsFunc(states, func(s replica.State) bool { return !s.Heard.IsZero() })
	changed = l.offerNeighbors(hasStandby)
	_, section := l.m.exchange.Offered(replica.Keys)
	may := l.isMaster() && l.config.Election.HasSecretKey() && ring.InUse() && hasStandby
	if may == (section != nil) && (!may || c.keyEdition == ring.Edition()) {
		return changed
	}
	if c.keyEdition = ring.Edition(); may {
		section = failover.KeySection(ring.Keys(), section)
	}
	l.offerSection(replica.Keys, section, may)
	return changed || may
}

func (l *loop) offerSection(kind replica.Kind, section *replica.Section, may bool) {
	l.m.exchange.Publish(func(_ *replica.Summary, sections map[replica.Kind]*replica.Section) {
		if sections[kind] = section; !may {
			delete(sections, kind)
		}
	})
}

// awaitKeys comes before a port gets a new M_Key, which could lock a standby out of its own port.
func (l *loop) awaitKeys(ctx context.Context) {
	if l.offerKeys() {
		own, _ := l.m.exchange.Offered(replica.Keys)
		l.m.exchange.Await(ctx, state.CopyPatience, func(s *replica.State) bool {
			has := func(kind replica.Kind) bool {
				ref, offered := own.Sections[kind]
				return !offered || s.Summary.Has[kind] == ref
			}
			return s.Contact != replica.Reached || has(replica.Keys) && has(replica.Neighbors)
		})
	}
}

// followMaster takes up the sections that a standby needs before it takes over.
func (l *loop) followMaster() {
	c := &l.copying
	if s, met := l.m.exchange.State(c.master.GUID); met && !s.Heard.IsZero() {
		c.master = s
	}
	isNew := func(kind replica.Kind) bool {
		ref := c.master.Sections[kind].Ref()
		defer func() { c.taken[kind] = ref }()
		return ref != c.taken[kind] && ref != replica.Ref{}
	}
	if l.isMaster() || c.master.GUID == 0 {
		return
	}
	// A file that is to be honoured is the administrator's.
	if isNew(replica.LIDs) && !l.config.Policy.LIDMapFirst {
		if lids, err := failover.LIDs(&c.master); l.accepts(err) {
			l.lids.saved, l.lids.guid2lid = l.lids.saved && maps.Equal(l.lids.guid2lid, lids), lids
			var faults fault.List
			l.saveLIDs(&faults)
			l.faults.Add(faults)
		}
	}
	if isNew(replica.Keys) && l.config.Election.HasSecretKey() {
		keys, err := failover.Keys(&c.master)
		l.accepts(err)
		for guid, held := range keys {
			l.m.keys.ring.Adopt(guid, held)
		}
		var faults fault.List
		l.notePeerKeys()
		l.saveKeys(&faults)
		l.faults.Add(faults)
	}
	if isNew(replica.Neighbors) && l.takeNeighbors(&c.master) && l.fabric != nil && len(l.fabric.Unanswered) > 0 {
		l.m.RequestSweep()
	}
}

// accepts reports a section that cannot be read. The manager then does without it.
func (l *loop) accepts(err error) bool {
	if err != nil {
		l.faults.Add(fault.List{{Code: fault.StateFile, Text: err.Error()}})
	}
	return err == nil
}

// followPeers acts on news from the exchange, and reports whether a sweep is due.
func (l *loop) followPeers(ctx context.Context) (due bool, err error) {
	if l.m.retiring.asked.Load() {
		return false, l.retire(ctx)
	}
	c := &l.copying
	l.followMaster()
	l.offerKeys()
	l.describeCopy()
	if err := l.reregisterLate(ctx); err != nil {
		return false, err
	}
	if alarms := l.copyAlarms(); !slices.Equal(alarms, c.alarms) {
		c.alarms = alarms
		l.faults.UpdateSome(alarms, func(f fault.Fault) bool { return !failover.IsAlarm(f) })
		l.repostStatus()
	}
	if leader := l.election.peer(c.master.GUID); l.schedule.role == standby && leader != nil && c.master.Contact == replica.Reached &&
		c.master.Summary.Master && leader.Info.State != ib.SMMaster {
		// The manager that this one has waited for has begun to lead.
		l.schedule.ask(taskWatch, time.Now())
	}
	// A weft that asks has seen this one, and waits to be seen.
	if stranger := l.m.exchange.TakeStranger(); stranger != 0 && time.Since(c.looked) >= searchInterval && l.schedule.role != inactive {
		if p := l.election.peer(stranger); p == nil || p.Silent || p.Info.State == ib.SMNotActive {
			c.looked = time.Now()
			return true, nil
		}
	}
	if s, _ := l.m.exchange.State(c.successor); l.isMaster() && c.successor != 0 && isReady(&s) {
		l.sweepKnown()
		return true, nil
	}
	return false, nil
}

func (l *loop) copyAlarms() fault.List {
	own, _ := l.m.exchange.Offered(replica.Intent)
	states, _ := l.m.exchange.States()
	return failover.Alarms(&own, states, l.m.state.Kept(), func(guid ib.GUID) string {
		if view := l.m.sa.View(); view != nil && view.FindEnd(guid) != fabric.NoPort {
			return view.PortName(view.FindEnd(guid))
		}
		return "port " + guid.String()
	}, *l.m.guid.Load())
}

// CopyOn says how far the copy of another manager has come. It is empty unless this one is the master, and copies to it.
func (m *Manager) CopyOn(peer ib.GUID) failover.Progress {
	if s, met := m.exchange.State(peer); met && m.View() != nil {
		return failover.ProgressOf(&s)
	}
	return ""
}
