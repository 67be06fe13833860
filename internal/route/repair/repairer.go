package repair

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// repairer chooses anew for the switches whose route to one LID is broken, and leaves the others alone.
type repairer struct {
	*draft
	*linkWeights
	topDown []graph.SwitchID
	to      destination
	lid     ib.LID
	// broken lists the switches that are marked isBroken.
	broken []graph.SwitchID
	state  []switchState
	// serial counts the LIDs that have been begun.
	serial int32
	// placing is set for a LID that has no routes yet.
	placing bool
}

type switchState struct {
	isBroken, mustDescend bool
	// chosen is a broken switch's best port so far. trunk, if not 0, leads down the trunk.
	chosen, trunk ib.PortNum
	// hops is the length of the switch's route, if measured is the mender's serial.
	hops, measured int32
}

func newRepairer(d *draft, topDown []graph.SwitchID) *repairer {
	return &repairer{draft: d, linkWeights: newLinkWeights(d.g), topDown: topDown, state: make([]switchState, len(topDown))}
}

// fix looks for broken routes from the suspects on, and returns how many entries of switches
// with hosts it changed. discharge takes away the load of a switch's old route.
func (m *repairer) fix(to destination, suspects []graph.SwitchID, discharge func(graph.SwitchID)) (moved int) {
	m.begin(to, false)
	for _, at := range suspects {
		if m.climbs(at, m.next(at)) {
			m.markSenders(at, true)
		}
	}
	m.findBroken(suspects)
	m.chooseDescents()
	weighs := func(at graph.SwitchID) bool { return to.Kind == graph.Host && m.loads.weight[at] != 0 }
	for _, at := range m.broken {
		if weighs(at) {
			discharge(at)
		}
	}
	for _, at := range m.broken {
		m.choose(at)
		if !weighs(at) {
			continue
		}
		// Later switches see this load, so the moved routes spread out.
		for on := at; on != to.Switch; on = m.beyond(on, m.port(on)) {
			m.loads.of(m.g, on, to.offset)[m.port(on)] += m.loads.weight[at]
		}
		if m.port(at) != m.tables[at][m.lid] {
			moved++
		}
	}
	m.commit()
	return moved
}

// restore repairs a column that may hold anything, and charges nothing.
func (m *repairer) restore(to destination) {
	m.begin(to, false)
	m.findBroken(m.topDown)
	m.chooseDescents()
	m.finish()
}

// placeEnd routes and charges a new End.
func (m *repairer) placeEnd(end *graph.End) {
	for offset := range end.LMC.Count() {
		m.place(destination{end, offset})
	}
	m.charge(m.loads, m.tables, end, +1)
}

// place routes a new LID. A discount on one way
// down from the top gathers its routes, so that later hosts need not share them.
func (m *repairer) place(to destination) {
	m.begin(to, true)
	m.breakAll()
	m.chooseDescents()
	for at := m.topDown[0]; at != to.Switch; at = m.beyond(at, m.port(at)) {
		m.state[at].trunk = m.port(at)
	}
	m.finish()
}

func (m *repairer) begin(to destination, placing bool) {
	m.to, m.lid, m.placing = to, to.lid(), placing
	m.serial++
	m.set(to.Switch, m.lid, to.Port)
}

func (m *repairer) finish() {
	for _, at := range m.broken {
		m.choose(at)
	}
	m.commit()
}

func (m *repairer) commit() {
	for _, at := range m.broken {
		m.set(at, m.lid, m.state[at].chosen)
		m.state[at] = switchState{}
	}
	m.broken = m.broken[:0]
}

func (m *repairer) port(at graph.SwitchID) ib.PortNum {
	if m.state[at].isBroken {
		return m.state[at].chosen
	}
	return m.tables[at][m.lid]
}

// next is where the entry that a switch has now leads.
func (m *repairer) next(at graph.SwitchID) graph.SwitchID { return m.beyond(at, m.tables[at][m.lid]) }

func (m *repairer) mark(at graph.SwitchID) {
	if !m.state[at].isBroken && at != m.to.Switch {
		m.state[at] = switchState{isBroken: true, chosen: ib.NoRoute}
		m.broken = append(m.broken, at)
	}
}

func (m *repairer) breakAll() {
	for _, at := range m.topDown {
		m.mark(at)
	}
}

// findBroken marks the suspects that lead nowhere or descend to a switch that climbs, and those that send to them.
func (m *repairer) findBroken(suspects []graph.SwitchID) {
	for _, at := range suspects {
		if next := m.next(at); next == graph.NoSwitch || !m.climbs(at, next) && m.climbs(next, m.next(next)) {
			m.mark(at)
		}
	}
	for i := 0; i != len(m.broken); i++ { // The list grows on the way.
		// What climbs to a repaired switch arrives. Only a host's routes are worth making short again.
		m.markSenders(m.broken[i], m.to.Kind != graph.Host)
	}
}

func (m *repairer) markSenders(at graph.SwitchID, onlyFromAbove bool) {
	for _, link := range m.g.Switches[at].Links {
		from := link.Peer
		if from != graph.NoSwitch && !m.state[from].isBroken && (!onlyFromAbove || m.climbs(at, from)) && m.tables[from][m.lid] == link.PeerPort {
			m.mark(from)
		}
	}
}

// chooseDescents gives each broken switch its best way down, if it has one. The top has no way up,
// so if whole routes that climb block all its ways down, those choose again, a level at a time.
func (m *repairer) chooseDescents() {
	slices.SortFunc(m.broken, func(a, b graph.SwitchID) int { return cmp.Compare(m.rank[a], m.rank[b]) })
	for _, at := range slices.Backward(m.broken) {
		m.take(at, m.best(at, false))
	}
	if top := m.state[m.topDown[0]]; top.isBroken && top.chosen == ib.NoRoute {
		m.serial++
		m.markClimbersBelow()
		m.chooseDescents()
	}
}

// markClimbersBelow need not mark those that send to them: they all climb, and so arrive whatever is chosen.
func (m *repairer) markClimbersBelow() {
	for _, at := range slices.Clone(m.broken) {
		for _, link := range m.g.Switches[at].Links {
			if m.state[at].chosen == ib.NoRoute && link.Peer != graph.NoSwitch && m.climbs(link.Peer, at) {
				m.mark(link.Peer)
			}
		}
	}
}

// choose is called from the top down. A table cannot see where a packet came
// from, so a switch that any packet descends to must send all packets down.
func (m *repairer) choose(at graph.SwitchID) {
	s := &m.state[at]
	if !s.mustDescend {
		if port := m.best(at, true); port != ib.NoRoute && (s.chosen == ib.NoRoute || m.beats(at, port, s.chosen)) {
			m.take(at, port)
			return
		}
	}
	if next := m.beyond(at, s.chosen); m.state[next].isBroken {
		m.state[next].mustDescend = true
	}
}

func (m *repairer) take(at graph.SwitchID, port ib.PortNum) {
	m.state[at].chosen, m.state[at].measured = port, 0
}
