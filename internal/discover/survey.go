package discover

import (
	"errors"
	"slices"

	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/policy/intent"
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
	options    *Options
	// known are the devices that stay out as copies, and copies the claims that have now been proved to be.
	known  []knownCopy
	copies []intent.Copy
	// leftOut has the ports behind which any device is left out for its GUID.
	leftOut map[intent.Place]bool
}

type knownCopy struct {
	claim  *device
	behind *port
}

func newSurvey(local *device, options *Options) *survey {
	s := &survey{kept: []*device{local}, via: map[*device]*port{local: nil}, options: options, leftOut: map[intent.Place]bool{}}
	// Routes avoid the ports through which nothing was heard, where there is another way.
	for _, overSilent := range []bool{false, true} {
		for next := 0; next != len(s.kept); next++ { // The list grows on the way.
			d := s.kept[next]
			for n := range d.ports {
				if p := &d.ports[n]; overSilent || !p.cached && !d.cached {
					s.follow(p)
				}
			}
		}
	}
	for _, d := range s.kept {
		if d.cached {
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
	var copied copyError
	switch {
	case errors.As(p.trouble, &copied):
		s.known = append(s.known, knownCopy{copied.claim, p})
	case errors.As(p.trouble, &unreadable):
		s.faults.AddAbout(p.name(), fault.Unreadable, "cannot read %s: %v", p.name(), p.trouble)
	case errors.As(p.trouble, &bad), p.sees != nil && errors.As(p.sees.device.err, &bad):
		s.faults.Add(fault.BadDevice, "the device behind %s is left out: %v", p.name(), bad)
	case errors.Is(p.trouble, errTooFar):
		s.faults.Add(fault.TooFar, "what lies behind %s is left out: it is over %d hops from the manager", p.name(), mad.MaxHops)
	case p.trouble != nil:
		s.faults.AddAbout(p.name(), fault.SilentPeer, "%s has a link, but the device behind it does not say what it is: %v", p.name(), p.trouble)
		s.unanswered = append(s.unanswered, p.device.route.Then(p.num))
	case p.sees == nil:
	case p.sees.device.err != nil:
		s.faults.AddAbout(p.sees.device.node.Info.NodeGUID.String(), fault.Unreadable, "cannot read %s: %v", p.sees.device.node.Name(), p.sees.device.err)
	case p.device.cached || p.sees.device.cached:
		// What is cached may be out of date, and proves no twin.
	case p.cached:
		s.faults.Add(fault.SilentPeer, "no answer comes through %s, although its link is Active", p.name())
	case p.isLinked():
	case p.sees.trouble == nil:
		// A link that flaps can look like this too, but then the port that was named has no other link.
		guid, proved := p.sees.device.node.Info.NodeGUID, p.sees.isLinked()
		if proved {
			s.addCopy(p, guid)
		}
		s.addTwin(guid, p.sees.device, p, proved)
	}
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
