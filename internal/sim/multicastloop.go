package sim

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// loopSearch follows one MLID. It runs for each Set that grows a tree, so it allocates nothing and looks at no host's port.
type loopSearch struct {
	mlid ib.LID
	// A port's searched is onPath while it is on the present path, and then one more. Anything lower is of an earlier search.
	onPath uint64
	// exits has those of each switch on the path.
	exits []*port
}

// findLoop follows an MLID from some ports over Active links, and returns a port on a loop, or nil.
// It leaves garbage out, because OpenSM raises MulticastFDBTop just before it writes the entries.
func (n *Network) findLoop(mlid ib.LID, starts []*port) *port {
	s := &n.loopSearch
	s.mlid, s.onPath, s.exits = mlid, s.onPath+2, append(s.exits[:0], starts...)
	return s.follow(0)
}

// follow takes the exits from first on.
func (s *loopSearch) follow(first int) *port {
	for i, end := first, len(s.exits); i < end; i++ {
		switch out := s.exits[i]; {
		case out.searched == s.onPath:
			return out
		case out.searched < s.onPath && out.peer != nil && out.peer.node.isSwitch() && out.carries(ib.QP1):
			out.searched = s.onPath
			s.addExits(out.peer)
			if p := s.follow(end); p != nil {
				return p
			}
			out.searched, s.exits = s.onPath+1, s.exits[:end]
		}
	}
	return nil
}

// addExits adds those that may lead to a switch, for a packet that enters by a port.
func (s *loopSearch) addExits(in *port) {
	nd, first := in.node, len(s.exits)
	var listed mad.PortMask
	for position := 0; position < nd.positions() && s.mlid <= nd.lastMLID(); position++ {
		at, index := tileOf(s.mlid, position)
		mask := nd.multicastMask(at, index, writtenOnly)
		listed, s.exits = listed|mask, nd.appendPorts(s.exits, position, mask&nd.interSwitch[position])
	}
	if listed == 0 {
		byDefault, _ := nd.multicastExits(in, s.mlid, writtenOnly)
		s.exits = append(s.exits, byDefault...)
	} else if i := slices.Index(s.exits[first:], in); i >= 0 {
		s.exits = slices.Delete(s.exits, first+i, first+i+1)
	}
}
