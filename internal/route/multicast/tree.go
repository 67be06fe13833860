package multicast

import (
	"cmp"
	"slices"

	"weft/internal/route/graph"
)

// twig is a switch that has a member at or below it.
type twig struct {
	graph.Branch
	hasMember bool
	// children counts the twigs that hang from this one, and child is the switch of the last.
	children int
	child    graph.SwitchID
}

type builder struct {
	spanning
	twigs []twig
}

// Tree connects a group's members. It depends only on the graph, the MLID and the set of members.
//
// Members on a switch with no MFT are left out. A tree crosses
// such a switch only where the order leaves no way round, and the audit says so.
func (r *Router) Tree(group graph.Group) graph.Tree {
	r.stamp++
	b := builder{spanning: spanning{Router: r, mlid: group.MLID}}
	for _, member := range group.Members {
		end := &r.g.Ends[member.End]
		if r.g.Switches[end.Switch].NoMulticast {
			continue
		}
		t := b.twig(end.Switch)
		t.hasMember = true
		if member.Receives {
			t.Ports.Add(end.Port)
		}
	}
	if len(b.twigs) > 1 {
		b.placeTrunk()
		b.climbToTop()
		b.link(b.lowestFork())
	}
	return graph.Tree{MLID: group.MLID, Branches: b.branches()}
}

// twig finds or adds one. The pointer holds until the next is added.
func (b *builder) twig(at graph.SwitchID) *twig {
	m := b.mark(at)
	if m.twig == 0 {
		b.twigs = append(b.twigs, twig{Branch: graph.Branch{Switch: at}})
		m.twig = len(b.twigs)
	}
	return &b.twigs[m.twig-1]
}

func (b *builder) climbToTop() {
	for i := 0; i < len(b.twigs); i++ { //nolint:intrange // The list grows.
		if at := b.twigs[i].Switch; at != b.top {
			parent := b.twig(b.place(at).parent.to)
			parent.children, parent.child = parent.children+1, at
		}
	}
}

// lowestFork is the lowest switch that has all members at or below it. Those above it lose their children.
func (b *builder) lowestFork() graph.SwitchID {
	t := b.twig(b.top)
	for !t.hasMember && t.children == 1 {
		t.children = 0
		t = b.twig(t.child)
	}
	return t.Switch
}

// link puts the cable to its parent into the tree, for each twig below the root.
func (b *builder) link(root graph.SwitchID) {
	for i := range b.twigs {
		if t := &b.twigs[i]; t.Switch != root && (t.hasMember || t.children > 0) {
			parent := b.place(t.Switch).parent
			t.Ports.Add(parent.port)
			b.twig(parent.to).Ports.Add(parent.peerPort)
		}
	}
}

func (b *builder) branches() []graph.Branch {
	var branches []graph.Branch
	for _, t := range b.twigs {
		if t.Ports != (graph.PortSet{}) {
			branches = append(branches, t.Branch)
		}
	}
	slices.SortFunc(branches, func(a, b graph.Branch) int { return cmp.Compare(a.Switch, b.Switch) })
	return branches
}
