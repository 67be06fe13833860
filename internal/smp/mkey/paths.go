package mkey

import (
	"maps"
	"slices"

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
	keyPorts map[ib.GUID]ib.PortNum
	// claims has the answers that links does not bear out, on routes that are therefore not in routes.
	claims       map[mad.Route]mad.NodeInfo
	linksChanged bool
	linksEdition uint64
}

func newPaths(stored Links) paths {
	p := paths{routes: map[mad.Route]ib.GUID{}, links: Links{}, keyPorts: map[ib.GUID]ib.PortNum{}, claims: map[mad.Route]mad.NodeInfo{}}
	maps.Copy(p.links, stored)
	maps.DeleteFunc(p.links, func(near, far End) bool { return !IsPort(near.GUID) || !IsPort(far.GUID) })
	return p
}

// StartAt names the manager's own port before it has answered.
func (p *paths) StartAt(own ib.GUID) { p.own = own }

// Reaches is the port GUID that is expected at the far end of route, or zero.
func (p *paths) Reaches(route mad.Route) ib.GUID {
	if route.Hops() == 0 {
		return p.own
	}
	if guid, met := p.routes[route]; met {
		return guid
	}
	return p.links[p.near(route)].GUID
}

func (p *paths) isClaimed(route mad.Route) bool {
	_, claimed := p.claims[route]
	return claimed
}

// near is the port by which the last hop of route leaves. Its GUID is zero behind a claim.
func (p *paths) near(route mad.Route) End {
	last := route.Hops() - 1
	if p.isClaimed(route[:last]) {
		return End{}
	}
	return End{p.Reaches(route[:last]), ib.PortNum(route[last])}
}

func (p *paths) meet(route mad.Route, info *mad.NodeInfo, doubt bool) {
	delete(p.claims, route)
	if !IsPort(info.PortGUID) {
		p.routes[route] = 0
		return
	}
	far := End{info.PortGUID, info.LocalPort}
	if doubt && route.Hops() > 0 && p.links[p.near(route)] != far {
		delete(p.routes, route)
		p.claims[route] = *info
		return
	}
	if p.keyPorts[far.GUID] = far.Port; info.Type == ib.Switch {
		p.keyPorts[far.GUID] = 0
	}
	if route.Hops() == 0 {
		p.own = far.GUID
		return
	}
	p.routes[route] = far.GUID
	p.Plug(p.near(route), far)
}

// Settle ends the claims. It believes those for which a discovery, which has judged the copies of GUIDs, has the same port, and returns their routes.
func (p *paths) Settle(discovered func(mad.Route) ib.GUID) (believed []mad.Route) {
	// A route sorts after those that it goes on from.
	for _, route := range slices.Sorted(maps.Keys(p.claims)) {
		if info := p.claims[route]; discovered(route) == info.PortGUID {
			p.meet(route, &info, false)
			believed = append(believed, route)
		}
	}
	clear(p.claims)
	return believed
}

// Plug records a cable, and reports whether that is news.
func (p *paths) Plug(near, far End) bool {
	if !IsPort(near.GUID) || !IsPort(far.GUID) || near.Port == 0 || far.Port == 0 || p.links[near] == far && p.links[far] == near {
		return false
	}
	p.unplug(near)
	p.unplug(far)
	p.links[near], p.links[far], p.linksChanged = far, near, true
	p.linksEdition++
	return true
}

// LinksEdition rises with each change of Links.
func (p *paths) LinksEdition() uint64 { return p.linksEdition }

// Links must be neither changed nor kept.
func (p *paths) Links() Links { return p.links }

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
	return End{guid, port}, met && !p.isClaimed(route)
}
