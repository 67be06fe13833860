package auto

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// uplinkName is the same for the uplinks of different families whose climbs can meet.
type uplinkName struct {
	// plane stands for the switches of the parent's level that lead to the same places, and parent counts the parents in it.
	plane         graph.SwitchID
	parent, cable int
}

// claim is the number of a name, and the plane of the family that gave it.
type claim struct {
	number int
	plane  graph.SwitchID
}

// numbering is a family's numbers for its cables.
type numbering struct {
	to       map[graph.SwitchID][]int
	parentOf []int
	count    int
	// plane is shared with a family that has most of the same names.
	plane graph.SwitchID
}

// number takes a first cable to each parent, then a second, and so on. One whose name another family has numbered keeps that number.
func (f *family) number(each []int, planes parts, numbers map[uplinkName]claim) numbering {
	var names []uplinkName
	var parents []graph.SwitchID
	for cable := 0; slices.ContainsFunc(each, func(cables int) bool { return cables > cable }); cable++ {
		inPlane := map[graph.SwitchID]int{}
		for i, parent := range f.parents {
			plane := planes.Find(parent)
			if each[i] > cable {
				names, parents = append(names, uplinkName{plane, inPlane[plane], cable}), append(parents, parent)
			}
			inPlane[plane] += min(each[i], 1)
		}
	}
	own, isTaken := slices.Repeat([]int{-1}, len(names)), map[int]bool{}
	n, free := numbering{to: map[graph.SwitchID][]int{}, count: len(names), plane: f.members[0]}, 0
	for i, name := range names {
		if c, ok := numbers[name]; ok && !isTaken[c.number] {
			if own[i], isTaken[c.number] = c.number, true; 2*len(isTaken) > len(names) {
				n.plane = c.plane
			}
		}
	}
	for i, name := range names {
		for ; own[i] < 0; free++ {
			if !isTaken[free] {
				own[i], numbers[name] = free, claim{free, n.plane}
			}
		}
		n.to[parents[i]] = append(n.to[parents[i]], own[i])
		for len(n.parentOf) <= own[i] {
			n.parentOf = append(n.parentOf, len(n.parentOf))
		}
		n.parentOf[own[i]] = n.to[parents[i]][0]
	}
	return n
}

// takeNumbers returns how many of a switch's cables got one and have the usual rate.
func (t *fatTree) takeNumbers(at graph.SwitchID, cables []route.Arc, n numbering, mbps int) (usual int) {
	t.uplinks[at], t.parentOf[at] = slices.Repeat([]route.Arc{{To: graph.NoSwitch}}, len(n.parentOf)), n.parentOf
	for _, a := range cables {
		i := slices.IndexFunc(n.to[a.To], func(number int) bool { return t.uplinks[at][number].To == graph.NoSwitch })
		if rate := t.Link(at, a).Rate.Mbps(); i >= 0 && rate >= mbps {
			if t.uplinks[at][n.to[a.To][i]] = a; rate == mbps {
				usual++
			}
		}
	}
	return usual
}
