package sim

import (
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
)

// TurnAdaptiveOn does to the named switches, or to all, what NVIDIA's manager would. The present routes become
// the static ports, and a LID's group is every port to a switch whose route is one hop shorter.
// It returns the number of switches.
func (n *Network) TurnAdaptiveOn(how Adaptive, names ...string) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var chosen []*node
	for _, name := range names {
		nd, err := n.findNode(name)
		if err != nil {
			return 0, err
		}
		if !nd.isSwitch() {
			return 0, fmt.Errorf("%q is no switch", nd.ID)
		}
		chosen = append(chosen, nd)
	}
	for i := 0; len(names) == 0 && i < len(n.nodes); i++ {
		if n.nodes[i].isSwitch() {
			chosen = append(chosen, &n.nodes[i])
		}
	}
	for _, nd := range chosen {
		nd.adaptive = n.groupsOf(nd, how)
		nd.vendor.caps.Add(mad.VendorAR)
		nd.vendor.caps.Add(mad.VendorPrivateLFT)
		if nd.identity.VendorID != mellanox || nd.identity.DeviceID < quantum2 {
			nd.identity.VendorID, nd.identity.DeviceID = mellanox, quantum2
		}
		if how.GarbageLFT {
			nd.linear = nil
		}
		if how.PrivateLFTs {
			nd.adaptive.private.Mode = 1
			nd.raiseTransitVL()
		}
	}
	return len(chosen), nil
}

func (n *Network) groupsOf(nd *node, how Adaptive) *adaptiveState {
	a := &adaptiveState{Adaptive: how, table: make([]mad.AREntry, int(nd.switchInfo.LinearFDBTop)+1)}
	a.info = mad.ARInfo{On: !how.FastRecoveryOnly, FastRecovery: true, Notify: true}
	numbers := map[mad.ARMask]uint16{}
	for i := range a.table {
		lid := ib.LID(i)
		a.table[i] = mad.AREntry{State: mad.ARStatic, Port: nd.wayOut(lid)}
		hops := n.hopsTo(nd, lid)
		if hops <= 0 {
			continue
		}
		var group mad.ARMask
		for number := range nd.ports {
			if p := &nd.ports[number]; p.facesSwitch() && n.hopsTo(p.peer.node, lid) == hops-1 {
				group.Add(p.number)
			}
		}
		if _, known := numbers[group]; !known && len(a.groups) < maxGroups {
			numbers[group], a.groups = uint16(len(a.groups)), append(a.groups, group)
		}
		if number, known := numbers[group]; known {
			a.table[i].State, a.table[i].Group = mad.ARFree, number
		}
	}
	return a
}

func (p *port) facesSwitch() bool { return p.peer != nil && p.peer.node.isSwitch() }

// hopsTo counts the links between switches on the static route to a LID. It is -1 if that does not arrive.
func (n *Network) hopsTo(nd *node, lid ib.LID) int {
	for hops := range n.switches {
		switch out := nd.port(uint32(nd.wayOut(lid))); {
		case out == nil:
			return -1
		case out.facesSwitch():
			nd = out.peer.node
		case out.number == 0 && out.owns(lid), out.peer != nil && out.peer.holds(lid):
			return hops
		default:
			return -1
		}
	}
	return -1
}

// raiseTransitVL stands for the maps that Dragonfly+ routing leaves.
func (nd *node) raiseTransitVL() {
	var table [1]mad.SLToVL
	for sl := range table[0] {
		table[0][sl] = 1
	}
	for o := range nd.ports {
		for i := range nd.ports {
			if in, out := &nd.ports[i], &nd.ports[o]; in.facesSwitch() && out.facesSwitch() && out.operates(1) {
				storeBlock(&out.writable().slToVL, table[:], uint32(i), len(nd.ports))
			}
		}
	}
}

// TraceAll is Trace over every port of every group. It lists each link that a
// packet may cross once, and fails if any choice drops it.
func (n *Network) TraceAll(from, to ib.LID) ([]Hop, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	sender, found := n.ownerOf(from)
	if !found {
		return nil, fmt.Errorf("no port has LID %d", from)
	}
	source := sender.port
	if source.owns(to) {
		return nil, nil
	}
	s := spread{packet: packet{Datagram: Datagram{DLID: to}, qp: ib.QP1, isProbe: true}, finished: map[*port]bool{}}
	at, stop := source, NotActive
	switch {
	case source.node.isSwitch():
		at, stop = s.enter(source)
	case !sender.isActive():
	case source.holds(to):
		at, stop = source.accept(&s.packet)
	default:
		at, stop = s.leave(source, source)
	}
	if stop != delivered {
		return s.hops, fmt.Errorf("a packet for LID %d may be dropped: %v %s", to, at, stop)
	}
	return s.hops, nil
}

// spread is a search of the ways that a packet may take.
type spread struct {
	packet packet
	hops   []Hop
	// finished has the ports that were left by, and is false for those on the present way.
	finished map[*port]bool
}

func (s *spread) enter(in *port) (at *port, reason Reason) {
	if !in.node.isSwitch() {
		return in.accept(&s.packet)
	}
	for _, number := range in.node.exits(s.packet.DLID) {
		switch out := in.node.port(uint32(number)); {
		case out == nil:
			return in, NoEntry
		case number == 0:
			return in.accept(&s.packet)
		case out == in:
			return in, TurnsBack
		default:
			if at, reason = s.leave(in, out); reason != delivered {
				return at, reason
			}
		}
	}
	return at, delivered
}

func (s *spread) leave(in, out *port) (*port, Reason) {
	if finished, met := s.finished[out]; finished {
		return out, delivered
	} else if met {
		return out, Looping
	}
	s.finished[out] = false
	at, reason := transmit(in, out, &s.packet, func(*port, *packet) bool { return true })
	if reason != delivered {
		return at, reason
	}
	s.hops = append(s.hops, Hop{out.place(), at.place()})
	at, reason = s.enter(at)
	s.finished[out] = true
	return at, reason
}
