package watch

import (
	"context"
	"slices"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/graph"
)

const (
	// sliceSize is about how many requests for tables go between two looks at the clock.
	sliceSize = 2000
	// pkeyCost is about how many a P_Key table takes.
	pkeyCost = 4
	// maxHot bounds the LIDs that are remembered as rerouted.
	maxHot = 256
)

// tables is the state of the reading of tables.
type tables struct {
	// stale has the ports whose tables are to be read, each once. A switch's port 0 stands for its LFT and MFT too.
	stale   []fabric.PortID
	isStale map[fabric.PortID]bool
	// hot has LIDs whose routes have changed at some switch since the others were sampled.
	hot      []ib.LID
	samples  int
	wereRead bool
	faults   fault.List
}

func (t *tables) add(id fabric.PortID) {
	if t.isStale == nil {
		t.isStale = map[fabric.PortID]bool{}
	}
	if !t.isStale[id] {
		t.stale, t.isStale[id] = append(t.stale, id), true
	}
}

func (s *session) readSomeTables(ctx context.Context) {
	t, count := &s.tables, 0
	size := sliceSize
	if s.o.Budget != 0 {
		size = min(size, s.o.Budget/10)
	}
	for cost := 0; count < len(t.stale) && (cost < size || count == 0); count++ {
		cost += pkeyCost + vportsCost(s.fabric.Port(t.stale[count]))
		if id := t.stale[count]; s.fabric.Port(id).Num == 0 && s.fabric.OnSwitch(id) {
			cost += int(fabric.BlockOf(s.fabric.Switches[s.fabric.NodeOf(id).Switch].Info.TopLID()))
		}
	}
	ports := t.stale[:count]
	for _, id := range ports {
		delete(t.isStale, id)
	}
	t.stale = t.stale[count:]
	if s.readTables(ctx, ports); len(t.stale) == 0 {
		if !t.wereRead || !s.looking.began.IsZero() {
			s.askBroadcasts(ctx)
		}
		t.wereRead, s.unshown = true, true
	}
}

// readTables notes which routes have changed. It reports whether any has.
func (s *session) readTables(ctx context.Context, ports []fabric.PortID) (rerouted bool) {
	f, t := s.fabric.Fabric, &s.tables
	ports = slices.DeleteFunc(slices.Clone(ports), func(id fabric.PortID) bool { return f.NodeOf(id).Absent })
	before := map[fabric.SwitchID]fabric.Switch{}
	for _, id := range ports {
		if sw := f.NodeOf(id).Switch; sw != fabric.NoSwitch && f.Port(id).Num == 0 {
			before[sw] = f.Switches[sw]
		}
	}
	var faults fault.List
	if discover.Held(ctx, s.client, f, s.readVPorts(ctx, ports), !s.o.Brief, &faults) != nil {
		return false
	}
	for _, found := range faults {
		if !slices.Contains(t.faults, found) {
			t.faults = append(t.faults, found)
		}
	}
	for id, was := range before {
		now := &f.Switches[id]
		if slices.Equal(now.LFT.Entries, was.LFT.Entries) && sameGroups(now.Adaptive.Groups, was.Adaptive.Groups) {
			// Views keep sharing them.
			now.LFT.Entries, now.Adaptive.Groups = was.LFT.Entries, was.Adaptive.Groups
			continue
		}
		rerouted, s.audits.isDue = true, true
		for lid := range graph.Changes(now.LFT.Entries, was.LFT.Entries) {
			if len(was.LFT.Entries) > 0 && len(t.hot) < maxHot && !slices.ContainsFunc(t.hot, func(hot ib.LID) bool { return fabric.BlockOf(hot) == fabric.BlockOf(lid) }) {
				t.hot = append(t.hot, lid)
			}
		}
	}
	return rerouted
}

func sameGroups(a, b *fabric.ARGroups) bool {
	return a == b || a != nil && b != nil && slices.Equal(a.Of, b.Of) && slices.Equal(a.Masks, b.Masks)
}

// sampleTables compares one block of each switch: one that has changed elsewhere, or with inTurn the next.
func (s *session) sampleTables(ctx context.Context, inTurn bool) {
	f, t := s.fabric.Fabric, &s.tables
	if len(t.stale) > 0 {
		return
	}
	if audit := s.audits.latest; audit != nil && len(audit.Losses) > 0 && s.recheck(ctx, audit) {
		s.unshown = true
	}
	if len(t.hot) == 0 && !inTurn {
		return
	}
	t.samples++
	for i := range f.Switches {
		id, turn := fabric.SwitchID(i), t.samples+i
		lid := ib.LID(turn % max(int(f.Switches[id].LFT.Blocks()), 1) * mad.LinearBlockSize)
		if len(t.hot) > 0 {
			lid = t.hot[turn%len(t.hot)]
		}
		if !s.polling.silent[f.Switches[id].Node] {
			discover.CompareRoutes(s.client, f, id, lid, func() { t.add(f.Port0(id)) })
		}
	}
	t.hot = nil
	_ = s.client.Wait(ctx)
}

// trail is the way of packets from a port to a LID.
type trail struct {
	from ib.NodePort
	lid  ib.LID
}

// retrace asks each switch on some trails, and reads again those that differ. It reports whether any did.
func (s *session) retrace(ctx context.Context, trails []trail) (rerouted bool) {
	f := s.fabric
	type question struct {
		at  fabric.SwitchID
		lid ib.LID
	}
	for asked := map[question]bool{}; ctx.Err() == nil; {
		var differing []fabric.PortID
		count := len(asked)
		for _, t := range trails {
			for _, at := range s.switchesOn(t) {
				if q := (question{at, t.lid}); !asked[q] && !s.polling.silent[f.Switches[at].Node] {
					asked[q] = true
					discover.CompareRoutes(s.client, f.Fabric, at, t.lid, func() { differing = append(differing, f.Port0(at)) })
				}
			}
		}
		if _ = s.client.Wait(ctx); len(asked) == count {
			break
		}
		slices.Sort(differing)
		rerouted = s.readTables(ctx, slices.Compact(differing)) || rerouted
	}
	return rerouted
}

func (s *session) switchesOn(t trail) (switches []fabric.SwitchID) {
	f := s.fabric
	note := func(id fabric.PortID) {
		if id != fabric.NoPort && f.OnSwitch(id) {
			switches = append(switches, f.NodeOf(id).Switch)
		}
	}
	if source := f.FindPort(t.from.Node, t.from.Port); source != fabric.NoPort {
		note(source)
		f.Walk(source, fabric.NoPort, t.lid, func(out fabric.PortID) { note(f.Port(out).Peer) })
	}
	return switches
}

// Terminal is an end port, or with an Index one of its vports.
type Terminal struct {
	ib.NodePort
	Index ib.VPortIndex
}

func (t Terminal) lid(p *fabric.Port) ib.LID {
	if v := p.Virtualization.Find(t.Index); v != nil && t.Index != 0 {
		return p.WorkingLID(v)
	}
	return p.Info.LID
}

// Retrace brings the routes between two endpoints, both ways, and their P_Keys up to date in the Sight.
// It returns the path that the master's SA gives them, or nil.
func (o *Observer) Retrace(ctx context.Context, a, b Terminal, key ib.PKey) (record *mad.PathRecord, err error) {
	err = o.do(ctx, func(ctx context.Context, s *session) error {
		f := s.fabric
		from, to := f.FindPort(a.Node, a.Port), f.FindPort(b.Node, b.Port)
		if from == fabric.NoPort || to == fabric.NoPort {
			return nil
		}
		var ends []fabric.PortID
		var before []fabric.Port
		for id, p := range f.PortsIn(f.WithPeers(fabric.Scope{}.With(from, to))) {
			if p.Num != 0 {
				ends, before = append(ends, id), append(before, *p)
			}
		}
		s.readTables(ctx, ends)
		slid, dlid := a.lid(f.Port(from)), b.lid(f.Port(to))
		rerouted := s.retrace(ctx, []trail{{a.NodePort, dlid}, {b.NodePort, slid}})
		isSame := func(id fabric.PortID, was fabric.Port) bool {
			return slices.Equal(f.Port(id).PKeys, was.PKeys) && f.Port(id).Virtualization == was.Virtualization
		}
		if rerouted || !slices.EqualFunc(ends, before, isSame) {
			s.publish(ctx)
		}
		// LIDs alone would name the port whose LID a vport shares.
		if s.view.EndpointByLID(slid).Index == a.Index && s.view.EndpointByLID(dlid).Index == b.Index {
			s.askPath(slid, dlid, key, func(answer *mad.PathRecord) { record = answer })
		}
		return s.client.Wait(ctx)
	})
	return record, err
}
