package plan

import (
	"iter"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/multicast"
)

// Group is the ports that share an MLID.
type Group struct {
	MLID ib.LID
	SL   ib.SL
	// Members yields each port once by its GUID, with false if it only sends.
	Members iter.Seq2[ib.GUID, bool]
}

// Multicast is the multicast plan for one unicast plan. It follows joins and leaves, a batch at a time.
type Multicast struct {
	Routable
	// Tables is in the order of Switches. A cell that it lacks is empty.
	Tables []fabric.MFT
	// Due marks, in the same order, the switches that may not hold their table. Whoever writes them clears it.
	Due []bool

	// room is how many MLIDs each switch can forward.
	room   []int
	router *multicast.Router
	audit  *audit.Multicast
	ends   map[ib.GUID]int
	trees  map[ib.LID]graph.Tree
}

// NewMulticast is a plan with no groups.
func NewMulticast(f *fabric.Fabric, routes *Routes) *Multicast {
	m := &Multicast{
		Routable: routes.Routable,
		router:   multicast.For(routes.Graph, routes.Routing),
		audit:    routes.Proof.Multicast(),
		ends:     make(map[ib.GUID]int, len(routes.Graph.Ends)),
		trees:    map[ib.LID]graph.Tree{},
	}
	for i, end := range routes.Graph.Ends {
		m.ends[end.GUID] = i
	}
	for _, id := range routes.Switches {
		m.room, m.Due = append(m.room, f.Switches[id].MulticastRoom()), append(m.Due, true)
		m.Tables = append(m.Tables, fabric.MFT{}.Edit(f.Node(f.Switches[id].Node).Positions()))
	}
	return m
}

// Recheck makes the switches of a scope due, as their MFTs may have been read anew.
func (m *Multicast) Recheck(f *fabric.Fabric, scope fabric.Scope) {
	for id, p := range f.PortsIn(scope) {
		if at, routed := slices.BinarySearch(m.Switches, f.NodeOf(id).Switch); routed && p.Num == 0 {
			m.Due[at] = true
		}
	}
}

// Update replaces the trees of the groups. Members that are not routed are
// left out. An error is the audit's, and the tables have the new trees regardless.
func (m *Multicast) Update(groups []Group) error {
	planned, trees := make([]graph.Group, len(groups)), make([]graph.Tree, len(groups))
	for i, group := range groups {
		planned[i].MLID, planned[i].SL = group.MLID, group.SL
		for guid, receives := range group.Members {
			if end, routed := m.ends[guid]; routed {
				planned[i].Members = append(planned[i].Members, graph.Member{End: end, Receives: receives})
			}
		}
		trees[i] = m.router.Tree(planned[i])
		m.replace(group.MLID, trees[i])
	}
	return m.audit.Verify(planned, trees)
}

func (m *Multicast) replace(mlid ib.LID, tree graph.Tree) {
	ports := map[graph.SwitchID]graph.PortSet{}
	for _, branch := range m.trees[mlid].Branches {
		ports[branch.Switch] = graph.PortSet{}
	}
	for _, branch := range tree.Branches {
		ports[branch.Switch] = branch.Ports
	}
	for sw, set := range ports {
		m.setEntry(sw, mlid, set)
	}
	if m.trees[mlid] = tree; len(tree.Branches) == 0 {
		delete(m.trees, mlid)
	}
}

// setEntry replaces the cells that change, as they may be shared with the fabric.
func (m *Multicast) setEntry(sw graph.SwitchID, mlid ib.LID, ports graph.PortSet) {
	const masksPerWord = 64 / fabric.PortsPerPosition
	table, offset := &m.Tables[sw], int(mlid-ib.MinMulticastLID)
	if offset >= m.room[sw] {
		return
	}
	for position := range table.Positions() {
		cell := fabric.MulticastCell{Block: uint16(offset / mad.MulticastBlockSize), Position: position}
		mask := mad.PortMask(ports[position/masksPerWord] >> (position % masksPerWord * fabric.PortsPerPosition))
		if old := table.CellOrEmpty(cell); old[offset%mad.MulticastBlockSize] != mask {
			changed := *old
			changed[offset%mad.MulticastBlockSize] = mask
			table.Record(cell, &changed)
			m.Due[sw] = true
		}
	}
}
