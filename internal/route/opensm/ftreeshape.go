package opensm

import (
	"errors"
	"fmt"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// maxRanks is the most that ftree accepts.
const maxRanks = 8

// treeShape is a fabric seen as a fat tree.
type treeShape struct {
	// depth is 0 for the roots, and leafDepth for the switches with compute nodes.
	depth     []int32
	leafDepth int32
	// compute lists each switch's compute nodes, in order of port.
	compute [][]*graph.End
}

// findFatTree ranks the switches from the given roots, or else from the leaves; then the tree must be regular.
func (s *site) findFatTree() (*treeShape, error) {
	shape := &treeShape{}
	leaves := s.findCompute(shape)
	if len(leaves) == 0 {
		return nil, errors.New("the fabric has no compute node")
	}
	roots, err := s.givenRoots()
	if err != nil {
		return nil, err
	}
	if roots != nil {
		shape.depth = s.distanceFrom(roots)
	} else {
		shape.depth = s.distanceFrom(s.withIdleTwins(leaves))
		top := slices.Max(shape.depth)
		for at, height := range shape.depth {
			shape.depth[at] = top - height
		}
	}
	shape.leafDepth = shape.depth[leaves[0]]
	if i := slices.IndexFunc(leaves, func(at graph.SwitchID) bool { return shape.depth[at] != shape.leafDepth }); i >= 0 {
		return nil, fmt.Errorf("the compute nodes on %s and on %s are in different ranks; list those of one rank in cn_guid_file",
			route.SwitchName(s.Graph, leaves[0]), route.SwitchName(s.Graph, leaves[i]))
	}
	if ranks := shape.leafDepth + 1; ranks < 2 || ranks > maxRanks {
		return nil, fmt.Errorf("a fat tree has 2 to %d ranks of switches, and this fabric has %d", maxRanks, ranks)
	}
	if roots == nil {
		err = s.checkRegular(shape)
	}
	return shape, err
}

// findCompute takes the hosts of the compute node file, or without one all but the I/O nodes. It returns their switches.
func (s *site) findCompute(shape *treeShape) (leaves []graph.SwitchID) {
	compute, io := s.hints.Compute.Positions(), s.hints.IO.Positions()
	shape.compute = make([][]*graph.End, s.Size())
	for _, at := range s.Leaves {
		shape.compute[at] = slices.DeleteFunc(byPort(s.Hosts[at]), func(host *graph.End) bool {
			_, isCompute := compute[host.GUID]
			_, isIO := io[host.GUID]
			return !isCompute && (isIO || s.hints.Compute != nil)
		})
		if len(shape.compute[at]) > 0 {
			leaves = append(leaves, at)
		}
	}
	return leaves
}

// withIdleTwins adds the switches that have the neighbours of a leaf: leaves whose hosts are all off.
func (s *site) withIdleTwins(leaves []graph.SwitchID) (all []graph.SwitchID) {
	neighbours := func(at graph.SwitchID) string {
		list := make([]graph.SwitchID, len(s.Arcs[at]))
		for i, a := range s.Arcs[at] {
			list[i] = a.To
		}
		return fmt.Sprint(list)
	}
	known := map[string]bool{}
	for _, leaf := range leaves {
		known[neighbours(leaf)] = true
	}
	for at := range graph.SwitchID(s.Size()) {
		if known[neighbours(at)] {
			all = append(all, at)
		}
	}
	return all
}

// checkRegular requires of all switches of a rank as many neighbours above, as many below, and as many cables to each.
func (s *site) checkRegular(shape *treeShape) error {
	model := map[int32]graph.SwitchID{}
	for at := range graph.SwitchID(s.Size()) {
		if _, ok := model[shape.depth[at]]; !ok {
			model[shape.depth[at]] = at
		}
		first := model[shape.depth[at]]
		for i, side := range []string{"above", "below"} {
			step := int32(2*i - 1)
			want, got := s.bundles(first, shape.depth, step), s.bundles(at, shape.depth, step)
			if len(got) > 0 && slices.Min(got) != slices.Max(got) {
				return fmt.Errorf("%s has %d cables to one switch %s it and %d to another; an irregular tree needs root_guid_file",
					route.SwitchName(s.Graph, at), slices.Min(got), side, slices.Max(got))
			}
			if !slices.Equal(want, got) {
				return fmt.Errorf("%s has %s %s it, and %s of the same rank has %s; an irregular tree needs root_guid_file",
					route.SwitchName(s.Graph, at), describeBundles(got), side, route.SwitchName(s.Graph, first), describeBundles(want))
			}
		}
	}
	return nil
}

// bundles is the number of cables to each neighbour whose depth differs by step.
func (s *site) bundles(at graph.SwitchID, depth []int32, step int32) (cables []int) {
	for i, a := range s.Arcs[at] {
		if depth[a.To] != depth[at]+step {
			continue
		}
		if i == 0 || s.Arcs[at][i-1].To != a.To {
			cables = append(cables, 0)
		}
		cables[len(cables)-1]++
	}
	return cables
}

func describeBundles(cables []int) string {
	if len(cables) == 0 {
		return "no cables"
	}
	return fmt.Sprintf("%d cables to %d switches", len(cables)*cables[0], len(cables))
}
