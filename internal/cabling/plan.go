// Package cabling reads a plan of a fabric's cables, and compares a fabric with it. Only Load does I/O.
package cabling

import (
	"cmp"
	"strings"

	"weft/internal/ib"
	"weft/internal/nodename"
	"weft/internal/topofile"
)

// Plan is how a fabric, or a part of one, should be cabled. It never changes.
type Plan struct {
	// Source is the file or the shape.
	Source string

	nodes  []node
	cables []cable
	// isTopology says that it describes a fabric that is whole in itself, as a spreadsheet need not.
	isTopology bool
	// notes say what of the file is not used.
	notes []string
}

// node is a device, or in a spreadsheet whatever one name stands for, such as a machine with several adapters.
type node struct {
	name string
	// guids are the node's and its ports'.
	guids []ib.GUID
	// madeUp says that the GUIDs may be a simulator's, which count only where the name agrees.
	madeUp bool
	// kind is zero in a spreadsheet.
	kind ib.NodeType
}

func (n *node) hasRealGUID() bool { return len(n.guids) > 0 && !n.madeUp }

// isOneDevice is false for a spreadsheet's bare name.
func (n *node) isOneDevice() bool { return n.kind != 0 || len(n.guids) > 0 }

// label has the GUID if there is no name that tells the node from others.
func (n *node) label() string {
	switch {
	case !n.hasRealGUID():
		return nodename.Short(n.name)
	case n.name == "":
		return n.guids[0].String()
	case nodename.Host(n.name) == "":
		return n.name + " (" + n.guids[0].String() + ")"
	default:
		return nodename.Short(n.name)
	}
}

// plug is an end of a planned cable. Port 0 is any.
type plug struct {
	node int
	port ib.PortNum
}

type cable struct {
	ends  [2]plug
	speed speed
	// line and label are a spreadsheet's.
	line  int
	label string
}

// firstRealGUID is above the GUIDs that ibsim makes up, and below any with a vendor's OUI.
const firstRealGUID = 1 << 40

// FromTopology makes a plan of a fabric's cables, GUIDs and speeds.
func FromTopology(source string, t *topofile.Topology) *Plan {
	p := &Plan{Source: source, isTopology: true, nodes: make([]node, len(t.Nodes))}
	for i := range t.Nodes {
		from := &t.Nodes[i]
		n := node{name: strings.Join(strings.Fields(from.Description), " "), kind: from.Type, guids: []ib.GUID{from.GUID}, madeUp: from.GUID < firstRealGUID}
		for number := range from.Ports {
			port := &from.Ports[number]
			if !port.IsCabled() || isInner(from.Description) || isInner(t.Nodes[port.Peer.Node].Description) {
				continue
			}
			if from.Type != ib.Switch {
				n.guids = append(n.guids, port.GUID)
			}
			if near, far := (plug{i, ib.PortNum(number)}), (plug{port.Peer.Node, port.Peer.Port}); near.compare(far) <= 0 {
				p.cables = append(p.cables, cable{ends: [2]plug{near, far}, speed: speedOf(port.Width, port.Speed)})
			}
		}
		p.nodes[i] = n
	}
	return p
}

func (a plug) compare(b plug) int { return cmp.Or(a.node-b.node, int(a.port)-int(b.port)) }

// isInner knows the aggregation node inside a switch, whose link is no cable and comes and goes with SHARP.
func isInner(description string) bool { return strings.Contains(description, "Aggregation Node") }
