package fabric

import (
	"cmp"
	"iter"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// spareNodes is how many more nodes may be absent than present. Beyond that the absent ones are forgotten, and all get new IDs.
const spareNodes = 1024

// layout is compared by address. Fabrics that have the same one agree on every ID that both know.
type layout struct{ _ byte }

// New has no nodes.
func New() *Fabric { return &Fabric{layout: new(layout)} }

// Blank has no nodes either, but gives those of f, which may be nil, the IDs that they have there.
func (f *Fabric) Blank() *Fabric {
	if f == nil {
		return New()
	}
	if f.nodes.len > 2*f.NumNodes()+spareNodes {
		return &Fabric{layout: new(layout), Epoch: f.Epoch}
	}
	blank := &Fabric{layout: f.layout, order: slices.Clone(f.order), nodes: f.nodes.clone(), Epoch: f.Epoch}
	blank.ports.grow(f.ports.len)
	for id := range NodeID(f.nodes.len) {
		blank.clearNode(id)
	}
	return blank
}

// Clone is a copy that later changes to f do not touch.
func (f *Fabric) Clone() *Fabric {
	c := *f
	c.nodes, c.ports, c.order, c.Switches = f.nodes.clone(), f.ports.clone(), slices.Clone(f.order), slices.Clone(f.Switches)
	return &c
}

// Add makes a node present, with no link or address, and with the ID that it has had. One that is present is left as it is.
func (f *Fabric) Add(node Node, info *mad.SwitchInfo) NodeID {
	at, known := f.search(node.Info.NodeGUID)
	if known && !f.Node(f.order[at]).Absent {
		return f.order[at]
	}
	if !known {
		f.order = slices.Insert(f.order, at, 0)
	}
	if known && f.Node(f.order[at]).Info.NumPorts == node.Info.NumPorts {
		node.Port0 = f.Node(f.order[at]).Port0
	} else {
		f.order[at], node.Port0 = NodeID(f.nodes.len), PortID(f.ports.len)
		f.nodes.grow(f.nodes.len + 1)
		f.ports.grow(f.ports.len + int(node.Info.NumPorts) + 1)
	}
	id := f.order[at]
	*f.Node(id) = node
	f.clearNode(id)
	if f.Node(id).Absent = false; node.Info.Type == ib.Switch {
		first, _ := slices.BinarySearchFunc(f.Switches, node.Info.NodeGUID, func(sw Switch, guid ib.GUID) int {
			return cmp.Compare(f.Node(sw.Node).Info.NodeGUID, guid)
		})
		f.Switches = slices.Insert(f.Switches, first, Switch{Node: id, Info: *info})
		f.numberSwitches(first)
	}
	return id
}

// Remove makes a node absent. The ports that were linked to it have no peer then.
func (f *Fabric) Remove(id NodeID) {
	for _, p := range f.PortsOf(id) {
		if p.Peer != NoPort {
			f.Port(p.Peer).Peer = NoPort
		}
	}
	if sw := int(f.Node(id).Switch); sw != int(NoSwitch) {
		f.Switches = slices.Delete(f.Switches, sw, sw+1)
		f.numberSwitches(sw)
	}
	f.clearNode(id)
}

func (f *Fabric) numberSwitches(from int) {
	for i := from; i < len(f.Switches); i++ {
		f.Node(f.Switches[i].Node).Switch = SwitchID(i)
	}
}

func (f *Fabric) clearNode(id NodeID) {
	node := f.Node(id)
	node.Absent, node.Switch = true, NoSwitch
	for port, p := range f.PortsOf(id) {
		*p = Port{Node: id, Num: ib.PortNum(port - node.Port0), Peer: NoPort}
	}
}

func (f *Fabric) search(guid ib.GUID) (at int, known bool) {
	return slices.BinarySearchFunc(f.order, guid, func(id NodeID, guid ib.GUID) int { return cmp.Compare(f.Node(id).Info.NodeGUID, guid) })
}

// FindNode looks up by its GUID a node that is present.
func (f *Fabric) FindNode(guid ib.GUID) (NodeID, bool) {
	at, known := f.search(guid)
	if !known || f.Node(f.order[at]).Absent {
		return 0, false
	}
	return f.order[at], true
}

// FindPort looks a port up by its node's GUID, and is NoPort if there is none.
func (f *Fabric) FindPort(node ib.GUID, num ib.PortNum) PortID {
	id, found := f.FindNode(node)
	if !found || num > f.Node(id).Info.NumPorts {
		return NoPort
	}
	return f.Node(id).Port0 + PortID(num)
}

// NameOf is the name that a port has in any fabric, and in what is stored.
func (f *Fabric) NameOf(id PortID) ib.NodePort {
	return ib.NodePort{Node: f.NodeOf(id).Info.NodeGUID, Port: f.Port(id).Num}
}

// NodeIDs is above the ID of every node.
func (f *Fabric) NodeIDs() int { return f.nodes.len }

// PortIDs is above the ID of every port.
func (f *Fabric) PortIDs() int { return f.ports.len }

// NumNodes counts those that are present.
func (f *Fabric) NumNodes() (count int) {
	for range f.AllNodes() {
		count++
	}
	return count
}

// AllNodes yields those that are present, in order of GUID.
func (f *Fabric) AllNodes() iter.Seq2[NodeID, *Node] {
	return func(yield func(NodeID, *Node) bool) {
		for _, id := range f.order {
			if node := f.Node(id); !node.Absent && !yield(id, node) {
				return
			}
		}
	}
}

// AllPorts yields the ports of AllNodes.
func (f *Fabric) AllPorts() iter.Seq2[PortID, *Port] {
	return func(yield func(PortID, *Port) bool) {
		for _, node := range f.AllNodes() {
			for id := node.Port0; id <= node.Port0+PortID(node.Info.NumPorts); id++ {
				if !yield(id, f.Port(id)) {
					return
				}
			}
		}
	}
}

// PortsOf yields the ports of one node, from 0.
func (f *Fabric) PortsOf(id NodeID) iter.Seq2[PortID, *Port] {
	return func(yield func(PortID, *Port) bool) {
		node := f.Node(id)
		for id := node.Port0; id <= node.Port0+PortID(node.Info.NumPorts); id++ {
			if !yield(id, f.Port(id)) {
				return
			}
		}
	}
}

// AnyEnd reports whether some end port meets a condition.
func (f *Fabric) AnyEnd(meets func(*Port) bool) bool {
	for _, p := range f.AllPorts() {
		if p.IsEnd && meets(p) {
			return true
		}
	}
	return false
}

// IsLowerEnd picks one port of each link, whatever the IDs: the one with the lower node GUID, and then number.
func (f *Fabric) IsLowerEnd(id PortID) bool {
	peer := f.Port(id).Peer
	return peer != NoPort && f.NameOf(id).Compare(f.NameOf(peer)) < 0
}
