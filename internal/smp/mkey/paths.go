package mkey

import (
	"maps"

	"weft/internal/ib"
	"weft/internal/mad"
)

// End is one end of a cable. All ports of a switch have the GUID of its port 0.
type End struct {
	GUID ib.GUID
	Port ib.PortNum
}

// Links has each cable under both of its ends.
type Links map[End]End

// paths follows directed routes.
type paths struct {
	own ib.GUID
	// routes has who answered on each route in this discovery. Unlike links, it tells apart two switches with one GUID.
	routes map[mad.Route]ib.GUID
	links  Links
	// keyPorts has, for each port GUID that has answered, the number of the port that holds its key.
	keyPorts     map[ib.GUID]ib.PortNum
	linksChanged bool
}

func newPaths(stored Links) paths {
	p := paths{routes: map[mad.Route]ib.GUID{}, links: Links{}, keyPorts: map[ib.GUID]ib.PortNum{}}
	maps.Copy(p.links, stored)
	return p
}

// StartAt names the manager's own port before it has answered.
func (p *paths) StartAt(own ib.GUID) { p.own = own }

// Reaches is the port GUID that is expected at the far end of route, or zero.
func (p *paths) Reaches(route mad.Route) ib.GUID {
	last := route.Hops() - 1
	if last < 0 {
		return p.own
	}
	if guid, met := p.routes[route]; met {
		return guid
	}
	return p.links[End{p.Reaches(route[:last]), ib.PortNum(route[last])}].GUID
}

// Met records the NodeInfo that came back on route.
func (p *paths) Met(route mad.Route, info *mad.NodeInfo) {
	if info.PortGUID == 0 {
		p.routes[route] = 0
		return
	}
	if p.keyPorts[info.PortGUID] = info.LocalPort; info.Type == ib.Switch {
		p.keyPorts[info.PortGUID] = 0
	}
	last := route.Hops() - 1
	if last < 0 {
		p.own = info.PortGUID
		return
	}
	p.routes[route] = info.PortGUID
	near, far := End{p.Reaches(route[:last]), ib.PortNum(route[last])}, End{info.PortGUID, info.LocalPort}
	if near.GUID == 0 || far.Port == 0 || p.links[near] == far && p.links[far] == near {
		return
	}
	p.unplug(near)
	p.unplug(far)
	p.links[near], p.links[far], p.linksChanged = far, near, true
}

func (p *paths) unplug(end End) {
	if peer := p.links[end]; p.links[peer] == end {
		delete(p.links, peer)
	}
}

// KeyPort is the port that holds the key at the far end of route: port 0 of a
// switch, or the port by which another node is reached. It has to have been Met.
func (p *paths) KeyPort(route mad.Route) (End, bool) {
	guid := p.Reaches(route)
	port, met := p.keyPorts[guid]
	return End{guid, port}, met
}
