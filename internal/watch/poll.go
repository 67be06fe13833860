package watch

import (
	"context"
	"slices"
	"time"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

const (
	pollInterval = time.Second
	// A poll asks about pollSize questions, or more if it takes that to get round in maxParts polls.
	pollSize, maxParts = 500, 4
	// slowPolls is how many polls apart the managers are asked, and the tables sampled.
	slowPolls = 10
)

// polling is the state of the polls. PortStateChange is of no use to them, as the master clears it.
type polling struct {
	due   time.Time
	count int
	// questions has the port 0 of each switch that shows all states at once, and of the others one end of each link,
	// and each port without one. It is nil after the links have changed.
	questions []fabric.PortID
	// distrusted counts how often in a row a switch's SwitchPortStateTable has disagreed with its PortInfo.
	distrusted map[fabric.NodeID]int
	// silent has the switches that are not asked again before the next full look.
	silent map[fabric.NodeID]bool
	vports vportTurns
}

// rewired follows any change of the ports of a scope.
func (s *session) rewired(scope fabric.Scope) {
	if s.polling.questions, s.unshown = nil, true; scope.IsEverything() {
		s.polling.silent = nil
	}
	s.audits.isDue = true
	for id, p := range s.fabric.PortsIn(scope) {
		if (p.IsEnd || s.fabric.FacesHost(id)) && (p.PKeys == nil || scope.IsEverything()) {
			s.tables.add(id)
		}
	}
}

func (s *session) hasStateTable(node fabric.NodeID) bool {
	// Once may be a link that went down and came back between the two.
	return s.fabric.Port(s.fabric.Node(node).Port0).Info.HasCap2(mad.Cap2PortStates) && s.polling.distrusted[node] < 2
}

func (s *session) questions() []fabric.PortID {
	f, p := s.fabric, &s.polling
	if p.questions != nil {
		return p.questions
	}
	for _, sw := range f.Switches {
		whole := s.hasStateTable(sw.Node)
		for id, port := range f.PortsOf(sw.Node) {
			isFirst := !f.IsInterSwitch(id) || f.IsLowerEnd(id) || p.silent[f.Port(port.Peer).Node]
			if !p.silent[sw.Node] && (whole && port.Num == 0 || !whole && port.Num != 0 && isFirst) {
				p.questions = append(p.questions, id)
			}
		}
	}
	return p.questions
}

func (s *session) poll(ctx context.Context) {
	p := &s.polling
	if p.count++; time.Since(p.due) > pollInterval {
		p.due = time.Now()
	}
	p.due = p.due.Add(pollInterval)
	if changed, _ := discover.LocalChanged(ctx, s.client, s.fabric.Fabric); changed {
		s.looking.soon()
		return
	}
	// A part is chosen by the node, so that it stays the same when the questions change.
	parts := min(len(s.questions())/pollSize+1, maxParts)
	part := slices.DeleteFunc(slices.Clone(p.questions), func(id fabric.PortID) bool { return int(s.fabric.Port(id).Node)%parts != p.count%parts })
	if changed := s.askStates(ctx, part); len(changed) > 0 {
		s.follow(ctx, changed)
		// What was cut short is asked at once.
		p.count, p.due = p.count-1, time.Now().Add(pollInterval/10)
		return
	}
	if p.count%slowPolls == 0 || !s.hasOneMaster() {
		s.askManagers(ctx)
	}
	s.unshown = s.unshown || len(s.waiting) > 0 && p.count%slowPolls == 0
	s.sampleTables(ctx, p.count%slowPolls == 0)
	s.pollVPorts(ctx, p.count%slowPolls == 0)
}

// askStates returns switches with a port that is in another state. It stops at the first, as behind a lost link every request would time out.
func (s *session) askStates(ctx context.Context, questions []fabric.PortID) (changed []fabric.NodeID) {
	f := s.fabric
	asking, enough := context.WithCancel(ctx)
	defer enough()
	// Detours would hide the loss, at a timeout for each switch.
	s.client.UseMap(nil)
	defer s.client.UseMap(anyLink{f.Fabric})
	silent := fabric.NoPort
	for _, id := range questions {
		s.askState(id, func(differs bool, err error) {
			if node := f.Port(id).Node; differs && !slices.Contains(changed, node) {
				changed = append(changed, node)
			} else if err != nil {
				silent = id
			}
			if differs && f.LinkState(id) >= ib.StateInit || err != nil {
				enough()
			}
		})
	}
	if _ = s.client.Wait(asking); silent == fabric.NoPort || len(changed) > 0 {
		return changed
	}
	return s.explainSilence(ctx, f.Port(silent).Node)
}

func (s *session) askState(id fabric.PortID, done func(differs bool, err error)) {
	f, port := s.fabric, s.fabric.Port(id)
	if port.Num != 0 {
		info := new(mad.PortInfo)
		s.client.Get(f.Route(id), f.PortInfoModifier(id), info, func(err error) {
			if smp.Refused(err) {
				err, info = nil, &port.Info
			}
			done(err == nil && info.State != port.Info.State, err)
		})
		return
	}
	for first := 0; first <= int(f.NodeOf(id).Info.NumPorts); first += mad.PortStatesBlockSize {
		states := new(mad.PortStates)
		s.client.Get(f.Route(id), uint32(first/mad.PortStatesBlockSize), states, func(err error) {
			differs := smp.Refused(err)
			for _, p := range f.PortsOf(port.Node) {
				at := int(p.Num) - first
				differs = differs || err == nil && p.Num != 0 && at >= 0 && at < len(states) && states[at] != p.Info.State
			}
			if differs {
				err = nil
			} else if err == nil {
				delete(s.polling.distrusted, port.Node)
			}
			done(differs, err)
		})
	}
}

// explainSilence looks for a lost link on the way to a switch, from near to far. Without one, the switch itself is silent.
func (s *session) explainSilence(ctx context.Context, node fabric.NodeID) []fabric.NodeID {
	f := s.fabric
	for _, out := range f.PortsOn(f.Switches[f.Node(node).Switch].Route) {
		var isLost bool
		if f.OnSwitch(out) {
			s.askState(out, func(differs bool, _ error) { isLost = differs })
		}
		if _ = s.client.Wait(ctx); isLost {
			return []fabric.NodeID{f.Port(out).Node}
		}
	}
	if s.polling.silent == nil {
		s.polling.silent = map[fabric.NodeID]bool{}
	}
	s.polling.silent[node], s.polling.questions = true, nil
	if route := f.Switches[f.Node(node).Switch].Route; !slices.Contains(f.Unanswered, route) {
		s.looking.soon()
	}
	return nil
}

// follow is a partial sweep from some switches.
func (s *session) follow(ctx context.Context, switches []fabric.NodeID) {
	f, p := s.fabric.Fabric, &s.polling
	partial := discover.NewPartialSweep(s.client, f)
	partial.ReadOnly = true
	if partial.Ask(ctx, switches) != nil {
		return
	}
	for losses := -1; losses != partial.Losses && ctx.Err() == nil; {
		losses = partial.Losses
		_ = partial.Widen(ctx)
	}
	if !partial.Changed() {
		if p.distrusted == nil {
			p.distrusted = map[fabric.NodeID]int{}
		}
		for _, node := range switches {
			p.distrusted[node]++
		}
	}
	scope, err := partial.Finish(ctx, s.view.Snapshot, s.discoverOptions())
	if err != nil {
		return
	}
	if partial.Incomplete && partial.Changed() {
		s.looking.soon()
	}
	// A switch that has come or gone has given the others new indexes.
	s.client.UseMap(anyLink{f})
	s.managers = slices.DeleteFunc(slices.Clone(s.managers), func(m discover.Manager) bool { return !f.Port(m.Port).IsEnd })
	if scope.IsEverything() {
		scope = s.unreadPorts()
	}
	s.rewired(scope)
	_ = discover.FDR10(ctx, s.client, f, s.view.Fabric, scope, false)
	if partial.Rewired {
		// The master has rerouted by now, or the audit will find that it has not.
		for _, node := range switches {
			s.tables.add(f.Node(node).Port0)
		}
	}
}

func (s *session) unreadPorts() fabric.Scope {
	var ports []fabric.PortID
	for id, p := range s.fabric.AllPorts() {
		if p.PKeys == nil && (p.IsEnd || s.fabric.FacesHost(id) && s.fabric.Filters(id)) {
			ports = append(ports, id)
		}
	}
	return fabric.Scope{}.With(ports...)
}
