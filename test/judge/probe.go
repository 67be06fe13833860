package judge

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// Route is the way from a switch to a host, both by node GUID.
type Route struct {
	From, To ib.GUID
	LID      ib.LID
}

// RoutesOver lists the routes from switches with hosts to hosts that cross a port's cable, either way.
func (f *Fabric) RoutesOver(cable *Port) (routes []Route) {
	hosts := f.ports((*Port).IsHost)
	for _, source := range oneEachSwitch(f.ports((*Port).IsHost)) {
		for _, target := range hosts {
			at := source.Peer.Node
			for range f.Nodes {
				exit := at.Exit(target.Info.LID)
				if exit == cable || exit == cable.Peer {
					routes = append(routes, Route{source.Peer.Node.GUID, target.Node.GUID, target.Info.LID})
					break
				}
				if exit == nil || exit.Peer == nil {
					break
				}
				at = exit.Peer.Node
			}
		}
	}
	return routes
}

// Probe follows routes through the switches' tables as they are now, over the cables of a Fabric.
type Probe struct {
	asker
	byGUID map[ib.GUID]*Node
}

// NewProbe asks through port, which f was read through.
func NewProbe(f *Fabric, port transport.Port) *Probe {
	p := &Probe{asker: newAsker(port), byGUID: map[ib.GUID]*Node{}}
	for _, node := range f.Nodes {
		p.byGUID[node.GUID] = node
	}
	return p
}

// AllArrive reads only the blocks that the routes lead it to.
func (p *Probe) AllArrive(routes []Route) (bool, error) {
	type place struct {
		node  *Node
		block uint32
	}
	blocks, moving := map[place]*mad.LinearBlock{}, map[Route]*Node{}
	for _, r := range routes {
		moving[r] = p.byGUID[r.From]
	}
	for hops := 0; len(moving) > 0 && hops < mad.MaxHops; hops++ {
		for r, node := range moving {
			if at := (place{node, uint32(r.LID / mad.LinearBlockSize)}); blocks[at] == nil {
				blocks[at] = new(mad.LinearBlock)
				p.ask(node.route, at.block, blocks[at])
			}
		}
		if err := p.wait(); err != nil {
			return false, err
		}
		for r, node := range moving {
			out := int(blocks[place{node, uint32(r.LID / mad.LinearBlockSize)}][r.LID%mad.LinearBlockSize])
			if out >= len(node.Ports) || node.Ports[out].Peer == nil {
				return false, nil
			}
			switch moving[r] = node.Ports[out].Peer.Node; {
			case moving[r].GUID == r.To:
				delete(moving, r)
			case moving[r].Type != ib.Switch:
				return false, nil
			}
		}
	}
	return len(moving) == 0, nil
}
