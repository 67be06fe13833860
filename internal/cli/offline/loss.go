package offline

import (
	"errors"
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/topofile"
)

// lose makes the subnet that is left without the named nodes and cables: the largest piece of it, with the same LIDs.
func (r *run) lose(before *subnet) (*subnet, error) {
	t, loss := r.Topology, &Loss{Nodes: []Device{}, Cables: [][2]Device{}}
	routed := before.lids()
	ends := slices.DeleteFunc(endsOf(t), func(end place) bool { return routed[portAt(t, end).GUID].Base == 0 })
	left := only(t, ends)
	for _, name := range r.Lose {
		at, err := find(t, name)
		if err != nil {
			return nil, fmt.Errorf("--lose: %w", err)
		}
		switch node := &left.Nodes[at.Node]; {
		case at.Port == 0 && !slices.Contains(loss.Nodes, deviceAt(t, at)):
			loss.Nodes = append(loss.Nodes, deviceAt(t, at))
			remove(left, node)
			ends = slices.DeleteFunc(ends, func(end place) bool { return end.Node == at.Node })
		case node.Ports[at.Port].IsCabled():
			loss.Cables = append(loss.Cables, [2]Device{deviceAt(t, at), deviceAt(t, node.Ports[at.Port].Peer)})
			unplug(left, &node.Ports[at.Port])
		}
	}
	p, err := largestPiece(left)
	if err != nil {
		return nil, errors.New("--lose: no switch would be left, so every host would be cut off")
	}
	wanted := before.fabric.Port(before.fabric.Local).GUID
	manager := p.manager(left, wanted)
	if wanted == r.Config.GUID && portAt(left, manager).GUID != wanted {
		r.warn(fault.LinkDown, "the manager's own port would be cut off; the routes after the loss are those of a manager on %v", deviceAt(t, manager))
	}
	f := newFabric(left, p, manager, r.Config.Policy.MaxVLs)
	setLIDs(f, routed)
	after, err := newSubnet(f)
	if err != nil {
		return nil, err
	}
	loss.CutOff, r.report.Loss = after.lacking(t, ends), loss
	return after, nil
}

// only is a copy of t without the switches that are not among ends.
func only(t *topofile.Topology, ends []place) *topofile.Topology {
	kept, stays := &topofile.Topology{Nodes: slices.Clone(t.Nodes)}, make([]bool, len(t.Nodes))
	for i := range kept.Nodes {
		kept.Nodes[i].Ports = slices.Clone(t.Nodes[i].Ports)
	}
	for _, end := range ends {
		stays[end.Node] = true
	}
	for i := range kept.Nodes {
		if !stays[i] {
			remove(kept, &kept.Nodes[i])
		}
	}
	return kept
}

// remove leaves an adapter with no cable, which belongs to no piece, so that other nodes keep their indexes.
func remove(t *topofile.Topology, node *topofile.Node) {
	node.Type = ib.Adapter
	for i := range node.Ports {
		unplug(t, &node.Ports[i])
	}
}

func unplug(t *topofile.Topology, port *topofile.Port) {
	if port.IsCabled() {
		far := portAt(t, port.Peer)
		far.Peer, port.Peer = place{}, place{}
	}
}

// compare takes the tables from before the loss to the graph after it. Entries for LIDs that have gone are not counted.
func compare(before, after *graph.Graph, old, repaired graph.Tables) *Change {
	rows := make(map[ib.GUID][]ib.PortNum, len(old))
	for i, sw := range before.Switches {
		rows[sw.GUID] = old[i]
	}
	change, stale := &Change{}, make(graph.Tables, len(after.Switches))
	for i, sw := range after.Switches {
		stale[i] = rows[sw.GUID]
		earlier := change.Entries
		for _, end := range after.Ends {
			for lid := int(end.LID); lid < int(end.LID)+end.LMC.Count(); lid++ {
				if entry(stale[i], lid) != entry(repaired[i], lid) {
					change.Entries++
				}
			}
		}
		if change.Entries > earlier {
			change.Switches++
		}
	}
	change.BrokenRoutes, change.BrokenPaths = audit.Undelivered(after, stale)
	return change
}

func entry(row []ib.PortNum, lid int) ib.PortNum {
	if lid < len(row) {
		return row[lid]
	}
	return ib.NoRoute
}
