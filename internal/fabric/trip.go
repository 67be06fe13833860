package fabric

import (
	"math"

	"weft/internal/ib"
	"weft/internal/mad"
)

// place is where a packet is: the ID of a switch, or the complement of the ID of another node's port.
type place int32

const nowhere place = math.MinInt32

func (f *Fabric) placeOf(id PortID) place {
	if sw := f.NodeOf(id).Switch; sw != NoSwitch {
		return place(sw)
	}
	return ^place(id)
}

// exit is what a packet meets when it leaves by a port. A Port is too large for
// those of a subnet to stay in a processor's cache, and these are not.
type exit struct {
	Limits
	to place
}

// forwarder is as much of a Switch as a trip reads.
type forwarder struct {
	// entries is nil if any block of the table is not known.
	entries  []ib.PortNum
	port0    PortID
	numPorts ib.PortNum
}

// exitOf needs the summaries.
func (s *Snapshot) exitOf(id PortID) exit {
	if !s.LinkReady(id) {
		return exit{to: nowhere}
	}
	p := s.Port(id)
	e := exit{s.PortLimits(id), s.summary(p.Peer).place}
	e.Narrow(s.PortLimits(p.Peer))
	e.Dropped = p.droppedSLs(false)
	return e
}

// DropsSL reports whether a port sends no packet of a service level.
func (s *Snapshot) DropsSL(out PortID, sl ib.SL) bool { return s.exits.at(int(out)).Drops(sl) }

func (s *Snapshot) indexForwarders() {
	s.forwarders = make([]forwarder, len(s.Switches))
	for id := range s.Switches {
		sw := &s.Switches[id]
		s.forwarders[id] = forwarder{port0: s.Node(sw.Node).Port0, numPorts: s.Node(sw.Node).Info.NumPorts}
		if sw.LFT.knowsAll() {
			s.forwarders[id].entries = sw.LFT.Entries
		}
	}
}

// Trip is what a packet meets on the route that the switches hold. Limits and Links have a meaning only if it Arrives.
type Trip struct {
	Limits
	Links   int
	Arrives bool
	// Unsettled says that it does not for now: its route leads into a lost link, or an LFT block that is not confirmed.
	Unsettled bool
}

// traveller is a Trip under way.
type traveller struct {
	Trip
	at, goal place
	lid      ib.LID
	// last is the switch at which the way back starts, and lastOut its entry for lid.
	last    place
	lastOut ib.PortNum
}

// RoundTrip sums up the Walk from one end port to a LID of another, and the Walk back.
func (s *Snapshot) RoundTrip(source, target PortID, slid, dlid ib.LID) (there, back Trip) {
	var a, b traveller
	s.setOut(&a, source, target, dlid)
	s.setOut(&b, target, source, slid)
	// Nearly all the time goes to waiting for table entries, so as many as are known are fetched together.
	a.last, a.lastOut = b.at, s.lookUp(b.at, dlid)
	b.last, b.lastOut = a.at, s.lookUp(a.at, slid)
	for a.at >= 0 || b.at >= 0 {
		outA, outB := s.wayOut(&a), s.wayOut(&b)
		s.forward(&a, outA)
		s.forward(&b, outB)
	}
	return a.Trip, b.Trip
}

func (s *Snapshot) setOut(t *traveller, source, target PortID, lid ib.LID) {
	from, to := s.summary(source), s.summary(target)
	t.Limits, t.at, t.goal, t.lid = Limits{MTU: from.mtuCap, Rate: from.rate}, from.place, to.place, lid
	t.Narrow(Limits{MTU: to.mtuCap, Rate: to.rate})
	if onSwitch := t.goal >= 0; onSwitch || source == target {
		t.Dropped = s.Port(target).droppedSLs(onSwitch && source == target)
	}
	switch {
	case t.at >= 0:
	case source == target:
		t.Arrives = true
	default:
		t.leaveBy(*s.exits.at(int(source)))
	}
}

func (s *Snapshot) wayOut(t *traveller) ib.PortNum {
	if t.at == t.last {
		return t.lastOut
	}
	return s.lookUp(t.at, t.lid)
}

func (s *Snapshot) lookUp(at place, lid ib.LID) ib.PortNum {
	if at < 0 {
		return ib.NoRoute
	}
	if entries := s.forwarders[at].entries; int(lid) < len(entries) {
		return entries[lid]
	}
	return s.Switches[at].LFT.Lookup(lid)
}

func (s *Snapshot) forward(t *traveller, out ib.PortNum) {
	if t.at < 0 {
		return
	}
	if sw := &s.forwarders[t.at]; out != 0 && out <= sw.numPorts && t.Links < mad.MaxHops {
		t.leaveBy(*s.exits.at(int(sw.port0) + int(out)))
		t.Unsettled = t.at == nowhere
	} else {
		table := &s.Switches[t.at].LFT
		t.Unsettled = out == ib.NoRoute && int(t.lid) < len(table.Entries) && !table.Knows(BlockOf(t.lid))
		t.Arrives, t.at = out == 0 && t.at == t.goal, nowhere
	}
}

func (t *traveller) leaveBy(e exit) {
	if e.Limits != t.Limits {
		t.Narrow(e.Limits)
		t.Dropped |= e.Dropped
	}
	t.Links++
	t.at, t.Arrives = e.to, e.to < 0 && e.to == t.goal
}
