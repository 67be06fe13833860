package judge

import (
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// Read walks the fabric by directed route, and sends no Set. Nothing else may
// receive from port meanwhile. A link that is up but does not answer is an error.
func Read(port transport.Port) (*Fabric, error) {
	r := reader{asker: newAsker(port), byGUID: map[ib.GUID]*Node{}}
	for probes := []*probe{{}}; len(probes) > 0; {
		var err error
		if probes, err = r.advance(probes); err != nil {
			return nil, err
		}
	}
	if err := r.readNodes(); err != nil {
		return nil, err
	}
	return &r.fabric, nil
}

type reader struct {
	asker
	fabric Fabric
	byGUID map[ib.GUID]*Node
}

// probe is a look through one link. The first, with no port to leave from, finds the local node.
type probe struct {
	from  *Port
	route mad.Route
	found mad.NodeInfo
}

// advance follows the probes, and returns those that go one hop further.
func (r *reader) advance(probes []*probe) ([]*probe, error) {
	for _, p := range probes {
		r.ask(p.route, 0, &p.found)
	}
	if err := r.wait(); err != nil {
		return nil, err
	}
	known := len(r.fabric.Nodes)
	for _, p := range probes {
		if err := r.arrive(p); err != nil {
			return nil, err
		}
	}
	if err := r.wait(); err != nil {
		return nil, err
	}
	var next []*probe
	for _, node := range r.fabric.Nodes[known:] {
		for _, port := range node.Ports[1:] {
			if port == nil || port.Peer != nil || port.Info.State <= ib.StateDown {
				continue
			}
			if node.route.Hops() == mad.MaxHops {
				return nil, fmt.Errorf("the fabric goes on beyond %s, the longest directed route", node.route)
			}
			next = append(next, &probe{from: port, route: node.route.Then(port.Number)})
		}
	}
	return next, nil
}

// arrive records what a probe found, and asks about the ports that are new.
func (r *reader) arrive(p *probe) error {
	node := r.byGUID[p.found.NodeGUID]
	if node == nil {
		node = r.addNode(p)
	}
	number := p.found.LocalPort
	if int(number) >= len(node.Ports) {
		return fmt.Errorf("the node at %s has no port %d", p.route, number)
	}
	if node.Ports[number] == nil {
		r.addPort(node, number, p.route).GUID = p.found.PortGUID
	}
	port := node.Ports[number]
	if port.Peer != nil && port.Peer != p.from {
		return fmt.Errorf("two links lead to port %d of %s: two nodes have that GUID", number, node.GUID)
	}
	if p.from != nil {
		p.from.Peer, port.Peer = port, p.from
	}
	return nil
}

func (r *reader) addNode(p *probe) *Node {
	node := &Node{
		GUID: p.found.NodeGUID, Type: p.found.Type, Ports: make([]*Port, int(p.found.NumPorts)+1),
		index: len(r.fabric.Nodes), route: p.route, partitionCap: p.found.PartitionCap,
	}
	r.fabric.Nodes, r.byGUID[node.GUID] = append(r.fabric.Nodes, node), node
	if node.Type == ib.Switch {
		for number := range node.Ports {
			r.addPort(node, ib.PortNum(number), p.route)
		}
		node.Ports[0].GUID = p.found.PortGUID
	}
	return node
}

func (r *reader) addPort(node *Node, number ib.PortNum, route mad.Route) *Port {
	port := &Port{Node: node, Number: number, route: route}
	node.Ports[number] = port
	r.ask(route, uint32(number), &port.Info)
	return port
}

// readNodes reads the descriptions and the LFTs.
func (r *reader) readNodes() error {
	nodes := r.fabric.Nodes
	descriptions, switches := make([]mad.NodeDescription, len(nodes)), make([]mad.SwitchInfo, len(nodes))
	for i, node := range nodes {
		r.ask(node.route, 0, &descriptions[i])
		if node.Type == ib.Switch {
			r.ask(node.route, 0, &switches[i])
		}
	}
	if err := r.wait(); err != nil {
		return err
	}
	for i, node := range nodes {
		node.Description, node.switchInfo = descriptions[i].String(), switches[i]
		// A switch that powers up with an impossible top forwards nothing.
		if top := int(switches[i].LinearFDBTop); top < int(switches[i].LinearFDBCap) {
			table := make([]ib.PortNum, (top/mad.LinearBlockSize+1)*mad.LinearBlockSize)
			for at := 0; at < len(table); at += mad.LinearBlockSize {
				r.ask(node.route, uint32(at/mad.LinearBlockSize), (*mad.LinearBlock)(table[at:]))
			}
			node.Table = table[:top+1]
		}
	}
	return r.wait()
}
