package topofile

import (
	"cmp"
	"fmt"

	"weft/internal/ib"
)

// builder gathers nodes and cable ends as a file gives them, then joins the ends.
type builder struct {
	name  string
	nodes []Node
	// lines holds the line of each node.
	lines []int
	byID  map[string]int
	ports int
	ends  []end
	// endAt finds a port's entry in ends.
	endAt map[Peer]int
}

// end is what one line says about a cable.
type end struct {
	line int
	node int
	port ib.PortNum
	// own has the GUID, LID and LMC that the line gives for its port, or zeros.
	own      Port
	peerID   string
	peerPort ib.PortNum
	peerGUID ib.GUID
	can      abilities
	// reported is whether can comes from a link that ibnetdiscover saw.
	reported bool
}

func (b *builder) errorAt(line int, err error) error {
	return fmt.Errorf("%s:%d: %w", b.name, line, err)
}

func (b *builder) addNode(line int, node *Node) error {
	if first, taken := b.byID[node.ID]; taken {
		return fmt.Errorf("node %q is already defined on line %d", node.ID, b.lines[first])
	}
	b.ports += int(node.NumPorts())
	if len(b.nodes) == MaxNodes || b.ports > MaxPorts {
		return fmt.Errorf("more than the limit of %d nodes or %d ports", MaxNodes, MaxPorts)
	}
	node.Description = cmp.Or(cleanDescription(node.Description), node.ID)
	b.byID[node.ID] = len(b.nodes)
	b.nodes, b.lines = append(b.nodes, *node), append(b.lines, line)
	return nil
}

func (b *builder) addEnd(e *end) error {
	node, here := &b.nodes[e.node], Peer{e.node, e.port}
	if e.port > node.NumPorts() {
		return fmt.Errorf("port %d is out of range: the last port of %q is %d", e.port, node.ID, node.NumPorts())
	}
	if first, taken := b.endAt[here]; taken {
		return fmt.Errorf("%q[%d] already has a cable, on line %d", node.ID, e.port, b.ends[first].line)
	}
	b.endAt[here] = len(b.ends)
	b.ends = append(b.ends, *e)
	return nil
}

func (b *builder) connect() (*Topology, error) {
	for i := range b.ends {
		near := &b.ends[i]
		far, err := b.otherEnd(near)
		if err == nil {
			err = b.plug(near, far)
		}
		if err != nil {
			return nil, b.errorAt(near.line, err)
		}
	}
	return &Topology{Nodes: b.nodes}, nil
}

func (b *builder) otherEnd(near *end) (*end, error) {
	id := b.nodes[near.node].ID
	fail := func(format string, a ...any) (*end, error) {
		return nil, fmt.Errorf("%q[%d] leads to %q[%d], %s", id, near.port, near.peerID, near.peerPort, fmt.Sprintf(format, a...))
	}
	peer, ok := b.byID[near.peerID]
	if !ok {
		return fail("but the file has no such node: is it misspelt, or the file cut short?")
	}
	if last := b.nodes[peer].NumPorts(); near.peerPort > last {
		return fail("but the last port of that node (line %d) is %d", b.lines[peer], last)
	}
	at, ok := b.endAt[Peer{peer, near.peerPort}]
	if !ok {
		return fail("but that node (line %d) has no cable on that port: list a cable at both ends, and check that the file is not cut short", b.lines[peer])
	}
	far := &b.ends[at]
	if far.peerID != id || far.peerPort != near.port {
		return fail("but line %d has that port leading to %q[%d]", far.line, far.peerID, far.peerPort)
	}
	return far, nil
}

// plug fills in near's port.
func (b *builder) plug(near, far *end) error {
	node := &b.nodes[near.node]
	port := &node.Ports[near.port]
	port.Peer = Peer{far.node, far.port}
	if node.Type != ib.Switch {
		port.GUID = cmp.Or(near.own.GUID, far.peerGUID, port.GUID)
		port.LID, port.LMC = near.own.LID, near.own.LMC
	}
	port.Width, port.Speed = negotiate(near.against(far), far.against(near))
	if port.Width == 0 {
		return fmt.Errorf("%q[%d] shares no link width with its other end, on line %d", node.ID, near.port, far.line)
	}
	if port.Speed == 0 {
		return fmt.Errorf("%q[%d] shares no link speed with its other end, on line %d", node.ID, near.port, far.line)
	}
	return nil
}

// against is what e can do. An end that says nothing takes the other's word for a link that was seen.
func (e *end) against(other *end) abilities {
	if other.reported && !e.reported && e.can == defaultAbilities {
		return other.can
	}
	return e.can
}
