package audit

import (
	"errors"
	"fmt"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Multicast audits trees as they change, together with unicast tables that do
// not. One goroutine owns it.
type Multicast struct {
	unicast *Proof
	trees   map[ib.LID]graph.Tree
	// turns has those of the tables and the trees. It is cheaper to add than to
	// take away, so while hasStale it may also have those of replaced trees.
	turns    *dependencies
	hasStale bool
	// isAcyclic is whether turns was searched since it last grew, and had no cycle.
	isAcyclic bool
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
	return &Multicast{unicast: p, trees: map[ib.LID]graph.Tree{}, turns: p.turns.clone(), isAcyclic: true}
}

// Verify proves that each tree has no cycle, and takes a packet from any member
// of the group at the same index to every other receiver once, and to nobody
// else. Members on a switch with no multicast table do not count.
//
// It also proves that the tables and all current trees make no credit loop on
// one VL. A tree is current, sound or not, until a later one has its MLID; one
// without branches ends it. The caller must not change a current tree.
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
		m.remember(tree)
	}
	if cycle := m.findCycle(); cycle != nil {
		faults = append(faults, &CreditLoopError{Cycle: cycle})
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

func (m *Multicast) remember(tree graph.Tree) {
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
func (m *Multicast) addTurns(tree graph.Tree) {
	w := &m.unicast.wiring
	for _, branch := range tree.Branches {
		for out := range branch.Ports.All {
			next := w.beyond(branch.Switch, out)
			i, found := branchAt(tree, next)
			if !found {
				continue
			}
			in := m.unicast.g.Switches[branch.Switch].Links[out].PeerPort
			var onward graph.PortSet
			for port := range tree.Branches[i].Ports.All {
				if port != in && w.beyond(next, port) != graph.NoSwitch {
					onward.Add(port)
				}
			}
			if m.turns.addAll(w.channel(branch.Switch, out), onward) {
				m.isAcyclic = false
			}
		}
	}
}

func (m *Multicast) findCycle() []Hop {
	if m.isAcyclic {
		return nil
	}
	cycle := m.turns.findCycle(m.unicast.g, &m.unicast.wiring)
	if cycle != nil && m.hasStale {
		m.turns, m.hasStale = m.unicast.turns.clone(), false
		for _, tree := range m.trees {
			m.addTurns(tree)
		}
		return m.findCycle()
	}
	m.isAcyclic = cycle == nil
	return cycle
}
