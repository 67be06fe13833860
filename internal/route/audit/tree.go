package audit

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

func branchAt(tree graph.Tree, at graph.SwitchID) (index int, found bool) {
	return slices.BinarySearchFunc(tree.Branches, at, func(b graph.Branch, at graph.SwitchID) int { return cmp.Compare(b.Switch, at) })
}

// treeCheck rests on this: if every cable is in the tree at both ends or at
// neither, and the cables make no cycle, then a packet visits each switch that
// is connected to its first one exactly once, wherever it starts.
type treeCheck struct {
	*Proof
	tree graph.Tree
	// receivers and part are indexed like the branches. Connected branches have the same part, which is 0 until they are visited.
	receivers []graph.PortSet
	part      []int
	path      []Hop
}

func (p *Proof) checkTree(group graph.Group, tree graph.Tree) error {
	c := treeCheck{Proof: p, tree: tree, receivers: make([]graph.PortSet, len(tree.Branches)), part: make([]int, len(tree.Branches))}
	members := slices.DeleteFunc(slices.Clone(group.Members), func(member graph.Member) bool {
		return p.g.Switches[p.g.Ends[member.End].Switch].NoMulticast
	})
	if err := c.findReceivers(members); err != nil {
		return err
	}
	for i := range tree.Branches {
		if c.part[i] != 0 {
			continue
		}
		if err := c.flood(i, ib.NoRoute, i+1); err != nil {
			return err
		}
	}
	return c.checkConnected(members)
}

func (c *treeCheck) fault(fault TreeFault, at graph.SwitchID, port ib.PortNum) error {
	return &TreeError{MLID: c.tree.MLID, Fault: fault, At: hopAt(c.g, at, port)}
}

func (c *treeCheck) findReceivers(members []graph.Member) error {
	for _, member := range members {
		if !member.Receives {
			continue
		}
		end := &c.g.Ends[member.End]
		i, found := branchAt(c.tree, end.Switch)
		if !found || !c.tree.Branches[i].Ports.Has(end.Port) {
			return c.fault(LeftOut, end.Switch, end.Port)
		}
		c.receivers[i].Add(end.Port)
	}
	return nil
}

// flood follows a packet that enters a branch by a port, or by ib.NoRoute if it starts there.
func (c *treeCheck) flood(i int, in ib.PortNum, part int) error {
	c.part[i] = part
	at := c.tree.Branches[i].Switch
	for out := range c.tree.Branches[i].Ports.All {
		if c.receivers[i].Has(out) || out == in && in != ib.NoRoute {
			continue
		}
		if err := c.cross(at, out, part); err != nil {
			return err
		}
	}
	return nil
}

func (c *treeCheck) cross(at graph.SwitchID, out ib.PortNum, part int) error {
	next := c.beyond(at, out)
	if next == graph.NoSwitch {
		return c.fault(Stray, at, out)
	}
	in := c.g.Switches[at].Links[out].PeerPort
	i, found := branchAt(c.tree, next)
	switch {
	case c.g.Switches[next].NoMulticast:
		return c.fault(Tableless, at, out)
	case !found || !c.tree.Branches[i].Ports.Has(in):
		return c.fault(OneWay, at, out)
	}
	c.path = append(c.path, hopAt(c.g, at, out))
	if c.part[i] != 0 {
		// The search is depth first, so the first switch that it meets again is on its path.
		start := slices.IndexFunc(c.path, func(hop Hop) bool { return hop.Switch == next })
		return &ForwardingLoopError{LID: c.tree.MLID, Cycle: c.path[start:]}
	}
	err := c.flood(i, in, part)
	c.path = c.path[:len(c.path)-1]
	return err
}

func (c *treeCheck) checkConnected(members []graph.Member) error {
	if len(members) == 0 {
		return nil
	}
	first := c.g.Ends[members[0].End].Switch
	part := c.partOf(first)
	for _, member := range members[1:] {
		if end := &c.g.Ends[member.End]; end.Switch != first && (part == 0 || c.partOf(end.Switch) != part) {
			return c.fault(CutOff, end.Switch, end.Port)
		}
	}
	return nil
}

func (c *treeCheck) partOf(at graph.SwitchID) int {
	if i, found := branchAt(c.tree, at); found {
		return c.part[i]
	}
	return 0
}
