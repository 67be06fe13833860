package intent

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"weft/internal/ib"
)

// Disabled keeps a switch's port from having a link.
type Disabled struct {
	// Drain has the switch's name, the reason and the time.
	Drain
	// Peer is what was at the other end, or zero, and PeerName its node's. No device says so while the link is down.
	Peer     Place
	PeerName string
	// PeerGUID is a host's port GUID, or zero.
	PeerGUID ib.GUID
}

func (d Disabled) equal(other Disabled) bool {
	return d.Drain.equal(other.Drain) && d.Peer == other.Peer && d.PeerName == other.PeerName && d.PeerGUID == other.PeerGUID
}

func (d Disabled) check(place Place) error {
	if place.Port == 0 || (d.Peer.Node == 0) != (d.Peer.Port == 0) {
		return errors.New("expected a node's GUID and a port from 1")
	}
	return cmp.Or(d.Drain.check(place), checkText("a node's name", d.PeerName, MaxText))
}

// DisabledPorts are in order.
func (s State) DisabledPorts() []Place {
	return slices.SortedFunc(maps.Keys(s.Disabled), Place.compare)
}

// DisabledLink finds the entry of a link by its two ends, in either order.
func (s State) DisabledLink(a, b Place) (Disabled, bool) {
	if d, found := s.Disabled[a]; found {
		return d, true
	}
	d, found := s.Disabled[b]
	return d, found
}

// Disable adds a port. One that is there already changes only its reason, if there is a new one.
func (s State) Disable(place Place, d Disabled) (State, error) {
	if err := d.check(place); err != nil {
		return State{}, err
	}
	if old, found := s.Disabled[place]; found {
		old.Reason = cmp.Or(d.Reason, old.Reason)
		d = old
	}
	s.Disabled = copyOf(s.Disabled)
	s.Disabled[place] = d
	return s, s.checkSize()
}

// Enable takes away those of the ports that are there.
func (s State) Enable(places ...Place) State {
	s.Disabled = maps.Clone(s.Disabled)
	for _, place := range places {
		delete(s.Disabled, place)
	}
	return s
}

type storedDisabled struct {
	storedDrain
	Peer *storedPeer `json:"peer,omitempty"`
}

type storedPeer struct {
	Node string     `json:"node"`
	Port ib.PortNum `json:"port"`
	Name string     `json:"name,omitempty"`
	GUID string     `json:"guid,omitempty"`
}

func (d Disabled) stored(place Place) storedDisabled {
	stored := storedDisabled{storedDrain: storedDrain{place.Node.String(), &place.Port, d.Name, d.Reason, d.Since.UTC()}}
	if d.Peer != (Place{}) {
		stored.Peer = &storedPeer{Node: d.Peer.Node.String(), Port: d.Peer.Port, Name: d.PeerName}
		if d.PeerGUID != 0 {
			stored.Peer.GUID = d.PeerGUID.String()
		}
	}
	return stored
}

func (s State) fillDisabled(stored *storedDisabled) error {
	node, err := ib.ParseGUID(stored.Node)
	if err != nil || stored.Port == nil {
		return cmp.Or(err, errors.New(`expected a "port"`))
	}
	place, d := Place{node, *stored.Port}, Disabled{Drain: Drain{stored.Name, stored.Reason, stored.Since}}
	if peer := stored.Peer; peer != nil {
		if d.Peer.Node, err = ib.ParseGUID(peer.Node); err != nil || peer.Port == 0 {
			return cmp.Or(err, errors.New(`expected the peer's "port"`))
		}
		if d.PeerGUID, err = ib.ParseGUID(cmp.Or(peer.GUID, "0")); err != nil {
			return err
		}
		d.Peer.Port, d.PeerName = peer.Port, peer.Name
	}
	if _, repeated := s.Disabled[place]; repeated {
		return errors.New("it is listed twice")
	}
	s.Disabled[place] = d
	return d.check(place)
}
