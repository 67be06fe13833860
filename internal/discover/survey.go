package discover

import (
	"errors"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// survey decides which of the explored devices make up the fabric. It depends
// on the answers only, never on their order.
type survey struct {
	// kept has each device after the one that it is reached through, and its route is by now a shortest one.
	kept []*device
	// via is the port through which a device was reached. The local device has none.
	via        map[*device]*port
	faults     fault.List
	unanswered []mad.Route
}

func newSurvey(local *device) *survey {
	s := &survey{kept: []*device{local}, via: map[*device]*port{local: nil}}
	// Routes avoid the ports through which nothing was heard, where there is another way.
	for _, overSilent := range []bool{false, true} {
		for next := 0; next != len(s.kept); next++ { // The list grows on the way.
			d := s.kept[next]
			for n := range d.ports {
				if p := &d.ports[n]; overSilent || !p.recalled && !d.recalled {
					s.follow(p)
				}
			}
		}
	}
	for _, d := range s.kept {
		if d.recalled {
			s.faults.Add(fault.SilentPeer, "%s does not answer; its link is still Active, so it keeps its routes", d.node.Name())
			s.unanswered = append(s.unanswered, d.route)
		}
		for n := range d.ports {
			s.explain(&d.ports[n])
		}
	}
	s.dropTwins()
	return s
}

func (s *survey) follow(p *port) {
	if !p.isLinked() || p.device.route.Hops() == mad.MaxHops {
		return
	}
	next := p.sees.device
	if _, seen := s.via[next]; !seen && next.err == nil {
		next.route, s.via[next] = p.device.route.Then(p.num), p
		s.kept = append(s.kept, next)
	}
}

// explain names the cause if a port has a link that cannot be used.
func (s *survey) explain(p *port) {
	var bad badDeviceError
	var unreadable unreadablePortError
	switch {
	case errors.As(p.trouble, &unreadable):
		s.faults.Add(fault.Unreadable, "cannot read %s: %v", p.name(), p.trouble)
	case errors.As(p.trouble, &bad), p.sees != nil && errors.As(p.sees.device.err, &bad):
		s.faults.Add(fault.BadDevice, "the device behind %s is left out: %v", p.name(), bad)
	case errors.Is(p.trouble, errTooFar):
		s.faults.Add(fault.TooFar, "what lies behind %s is left out: it is over %d hops from the manager", p.name(), mad.MaxHops)
	case p.trouble != nil:
		s.faults.Add(fault.SilentPeer, "%s has a link, but the device behind it does not say what it is: %v", p.name(), p.trouble)
		s.unanswered = append(s.unanswered, p.device.route.Then(p.num))
	case p.sees == nil:
	case p.sees.device.err != nil:
		s.faults.Add(fault.Unreadable, "cannot read %s: %v", p.sees.device.node.Name(), p.sees.device.err)
	case p.device.recalled || p.sees.device.recalled:
		// What is recalled may be out of date, and proves no twin.
	case p.recalled:
		s.faults.Add(fault.SilentPeer, "no answer comes through %s, although its link is Active", p.name())
	case p.isLinked():
	case p.sees.trouble == nil:
		s.addTwin(p.sees.device.node.Info.NodeGUID, p.sees.device, p)
	}
}

func (s *survey) isKept(d *device) bool {
	_, kept := s.via[d]
	return kept
}

func (s *survey) addTwin(guid ib.GUID, stays *device, twinBehind *port) {
	place := "on route " + stays.route.String()
	if via, kept := s.via[stays]; kept && via == nil {
		place = "which is the manager's own"
	} else if kept {
		place = "behind " + via.name()
	}
	s.faults.Add(fault.DuplicateGUID, "two devices have GUID %v: %s %s, and one behind %s, which is left out",
		guid, stays.node.Name(), place, twinBehind.name())
}

// dropTwins leaves out each adapter port that repeats the identity of another
// device. Switches are told apart by their links, and are not dropped here.
func (s *survey) dropTwins() {
	type nodePort struct {
		guid ib.GUID
		num  ib.PortNum
	}
	byNode, byPort, byNumber := map[ib.GUID]*device{}, map[ib.GUID]*device{}, map[nodePort]*device{}
	dropped := map[*device]bool{}
	for _, d := range s.bySeniority() {
		info := &d.node.Info
		number := nodePort{info.NodeGUID, d.end().num}
		guid, other := info.NodeGUID, byNumber[number]
		if sibling := byNode[guid]; sibling != nil && (sibling.node.Info.Type != info.Type || sibling.node.Info.NumPorts != info.NumPorts) {
			other = sibling
		}
		if other == nil {
			guid, other = info.PortGUID, byPort[info.PortGUID]
		}
		if other == nil {
			byNode[info.NodeGUID], byPort[info.PortGUID], byNumber[number] = d, d, d
			continue
		}
		s.addTwin(guid, other, s.via[d])
		dropped[d] = true
	}
	s.drop(dropped)
}

// bySeniority orders the devices by their claim to a GUID: the manager's own,
// then switches, then ports in service, and the nearer before the farther.
func (s *survey) bySeniority() []*device {
	rank := func(d *device) int {
		switch {
		case d == s.kept[0]:
			return 0
		case d.isSwitch():
			return 1
		case d.end().info.State == ib.StateActive:
			return 2
		default:
			return 3
		}
	}
	return slices.SortedStableFunc(slices.Values(s.kept), func(a, b *device) int { return rank(a) - rank(b) })
}

// drop removes devices, with whatever was reached through them.
func (s *survey) drop(dropped map[*device]bool) {
	s.kept = slices.DeleteFunc(s.kept, func(d *device) bool {
		if via := s.via[d]; via != nil && dropped[via.device] {
			dropped[d] = true
		}
		if dropped[d] {
			delete(s.via, d)
		}
		return dropped[d]
	})
}
