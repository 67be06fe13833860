package fabric

import (
	"fmt"

	"weft/internal/ib"
)

// Cut is links that can be taken down together, with the manager still reaching every switch.
type Cut struct {
	fabric *Fabric
	// ends has both of each link.
	ends PortSet
}

// NewCut has no link.
func NewCut(f *Fabric) *Cut { return &Cut{f, PortSet{}} }

// Add takes a port's link, if it has one, or says why the manager cannot do without it.
func (c *Cut) Add(id PortID) error {
	f, peer := c.fabric, c.fabric.Port(id).Peer
	switch {
	case id == f.Local || peer == f.Local:
		return fmt.Errorf("it is the link of this manager, on %s", f.PortName(f.Local))
	case peer == NoPort:
		return nil
	case f.IsInterSwitch(id) && !c.hasWayAround(id):
		return fmt.Errorf("this manager has no other way to %s", f.NodeOf(f.Port(f.NearEnd(id)).Peer).Name())
	}
	c.ends[id], c.ends[peer] = true, true
	return nil
}

// hasWayAround takes only Active links in the place of one that is.
func (c *Cut) hasWayAround(link PortID) bool {
	f, least := c.fabric, ib.StateInit
	if f.LinkState(link) == ib.StateActive {
		least = ib.StateActive
	}
	from, to := f.Port(link).Node, f.Port(f.Port(link).Peer).Node
	reached := map[NodeID]bool{from: true}
	for queue := []NodeID{from}; len(queue) > 0 && !reached[to]; queue = queue[1:] {
		for id, p := range f.PortsOf(queue[0]) {
			if id == link || c.ends[id] || !f.IsInterSwitch(id) || f.LinkState(id) < least {
				continue
			}
			if next := f.Port(p.Peer).Node; !reached[next] {
				reached[next], queue = true, append(queue, next)
			}
		}
	}
	return reached[to]
}

// Rest is a copy of the fabric without the links, whose directed routes go around them.
func (c *Cut) Rest() *Fabric {
	rest := c.fabric.Clone()
	for id := range c.ends {
		rest.Port(id).Peer = NoPort
	}
	rest.Reach(nil)
	return rest
}

// NearEnd is the end of a port's link that stays within reach without it: a switch's, and of two the nearer to the manager.
func (f *Fabric) NearEnd(id PortID) PortID {
	if peer := f.Port(id).Peer; peer != NoPort && f.OnSwitch(peer) && (!f.OnSwitch(id) || f.Route(peer).Hops() < f.Route(id).Hops()) {
		return peer
	}
	return id
}
