package audit

import (
	"errors"
	"fmt"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Multicast audits trees as they change, together with LFTs that do
// not. One goroutine owns it.
type Multicast struct {
	unicast *Proof
	trees   map[ib.LID]groupTree
	// turns has those of the tables and the trees. It is cheaper to add than to
	// take away, so while hasStale it may also have those of replaced trees.
	turns    vlTurns
	hasStale bool
	// isAcyclic is whether turns was searched since it last grew, and had no cycle.
	isAcyclic bool
}

type groupTree struct {
	graph.Tree
	group graph.Group
}

// NewMulticast starts an audit with no trees. The tables may hold anything.
func NewMulticast(g *graph.Graph, unicast graph.Tables) *Multicast {
	turns, _ := followAll(g, unicast, func(*verifier, target, []ib.PortNum) error { return nil })
	m := turns.Multicast()
	m.isAcyclic = false
	return m
}

// Multicast is NewMulticast without following the tables again.
func (p *Proof) Multicast() *Multicast {
	return &Multicast{unicast: p, trees: map[ib.LID]groupTree{}, turns: p.vlTurns().clone(), isAcyclic: true}
}

// Verify proves that each tree has no cycle, and takes a packet from any member
// of the group at the same index to every other receiver once, and to nobody
// else. Members on a switch with no MFT do not count.
//
// It also proves that the tables and all current trees make no credit loop: on
// one VL, or, if the routes have VLs, on those that each group's SL maps to.
// Where the routes have a loop by themselves, that was said then, and no other is sought.
// A tree is current, sound or not, until a later one has its MLID; one without
// branches ends it. The caller must not change a current tree or its group.
//
// The error joins a *TreeError or *ForwardingLoopError for each faulty tree,
// and a *CreditLoopError if there is one.
func (m *Multicast) Verify(groups []graph.Group, trees []graph.Tree) error {
	if err := checkShape(m.unicast.g, groups, trees); err != nil {
		return err
	}
	var faults []error
	for i, tree := range trees {
		if err := m.unicast.checkTree(groups[i], tree); err != nil {
			faults = append(faults, err)
		}
		m.remember(groupTree{tree, groups[i]})
	}
	if loop := m.findLoop(); loop != nil {
		faults = append(faults, loop)
	}
	return errors.Join(faults...)
}

// checkShape refuses what is not a list of groups and their trees at all.
func checkShape(g *graph.Graph, groups []graph.Group, trees []graph.Tree) error {
	if len(groups) != len(trees) {
		return fmt.Errorf("%d multicast groups have %d trees", len(groups), len(trees))
	}
	for i, tree := range trees {
		if tree.MLID != groups[i].MLID {
			return fmt.Errorf("the group with MLID %#04x has the tree for %#04x", uint16(groups[i].MLID), uint16(tree.MLID))
		}
		last := graph.NoSwitch
		for _, branch := range tree.Branches {
			if branch.Switch <= last || int(branch.Switch) >= len(g.Switches) {
				return fmt.Errorf("the tree for MLID %#04x has switch %d out of order or range", uint16(tree.MLID), branch.Switch)
			}
			last = branch.Switch
		}
		for _, member := range groups[i].Members {
			if member.End < 0 || member.End >= len(g.Ends) {
				return fmt.Errorf("the group with MLID %#04x has member %d, which is no port", uint16(tree.MLID), member.End)
			}
		}
	}
	return nil
}

func (m *Multicast) remember(tree groupTree) {
	if _, replaces := m.trees[tree.MLID]; replaces {
		m.hasStale = true
		delete(m.trees, tree.MLID)
	}
	if len(tree.Branches) > 0 {
		m.trees[tree.MLID] = tree
		m.addTurns(tree)
	}
}

// addTurns notes that a packet which enters a switch over any of the tree's cables waits for all the others.
func (m *Multicast) addTurns(tree groupTree) {
	p := m.unicast
	entries := p.entries(tree)
	for b, branch := range tree.Branches {
		for out := range branch.Ports.All {
			next := p.beyond(branch.Switch, out)
			i, found := branchAt(tree.Tree, next)
			if !found {
				continue
			}
			arriving := vlSet(1)
			if p.lanes != nil {
				arriving = p.vlsOut(branch.Switch, entries[b], out, tree.group.SL)
			}
			in := p.g.Switches[branch.Switch].Links[out].PeerPort
			m.addFanOut(p.channel(branch.Switch, out), arriving, tree.Branches[i], in, tree.group.SL)
		}
	}
}

// addFanOut adds the turns from a channel, which enters a branch by a port, to the branch's other cables.
func (m *Multicast) addFanOut(channel int32, arriving vlSet, branch graph.Branch, in ib.PortNum, level ib.SL) {
	p := m.unicast
	for out := range branch.Ports.All {
		if out == in || p.beyond(branch.Switch, out) == graph.NoSwitch {
			continue
		}
		var leaving ib.VL
		if p.lanes != nil {
			leaving = p.lanes.Table(branch.Switch, in, out)[level%levels]
		}
		if int(leaving) >= len(m.turns) {
			continue
		}
		var onward graph.PortSet
		onward.Add(out)
		for lane := range arriving.all {
			if int(lane) < len(m.turns) && m.turns.between(lane, leaving, len(p.peer)).addAll(channel, onward) {
				m.isAcyclic = false
			}
		}
	}
}

// entries has, for each branch, the ports by which the group's packets may come in. Only VLs depend on that.
func (p *Proof) entries(tree groupTree) []graph.PortSet {
	if p.lanes == nil {
		return nil
	}
	entries := make([]graph.PortSet, len(tree.Branches))
	for i, branch := range tree.Branches {
		entries[i] = branch.Ports
	}
	for _, member := range tree.group.Members {
		end := &p.g.Ends[member.End]
		if i, found := branchAt(tree.Tree, end.Switch); found {
			entries[i].Add(end.Port)
		}
	}
	return entries
}

func (p *Proof) vlsOut(at graph.SwitchID, entries graph.PortSet, out ib.PortNum, level ib.SL) (lanes vlSet) {
	for in := range entries.All {
		if in != out && int(in) < len(p.g.Switches[at].Links) {
			lanes |= 1 << p.lanes.Table(at, in, out)[level%levels]
		}
	}
	return lanes
}

func (m *Multicast) findLoop() *CreditLoopError {
	if m.isAcyclic || m.unicast.hasLoop {
		return nil
	}
	loop := m.turns.findLoop(m.unicast.g, &m.unicast.wiring)
	if loop != nil && m.hasStale {
		m.turns, m.hasStale = m.unicast.vlTurns().clone(), false
		for _, tree := range m.trees {
			m.addTurns(tree)
		}
		return m.findLoop()
	}
	m.isAcyclic = loop == nil
	return loop
}
