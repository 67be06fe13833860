package fabric

import (
	"slices"

	"weft/internal/ib"
)

// Snapshot is a fabric frozen for readers, who need no lock, with indexes of
// the end ports that are in service.
type Snapshot struct {
	*Fabric
	// Ends are the end ports that hold their planned address, in order of LID.
	Ends   []PortID
	byLID  []PortID
	byGUID map[ib.GUID]PortID
	// summaries and exits go by PortID, and forwarders by SwitchID.
	summaries  []portSummary
	exits      []exit
	forwarders []forwarder
	// keySets starts with the empty one. Neighbours with the same keys share a set.
	keySets [][]ib.PKey
}

// portSummary is what a path query reads of a Port, packed to stay in a processor's cache.
type portSummary struct {
	guid        ib.GUID
	place       place
	keySet      int32
	lid         ib.LID
	lmc         ib.LMC
	mtuCap, mtu ib.MTU
	rate        ib.Rate
	num         ib.PortNum
	nodeType    ib.NodeType
}

// NewSnapshot freezes a copy of f.
func NewSnapshot(f *Fabric) *Snapshot {
	s := &Snapshot{Fabric: f.Clone(), byGUID: map[ib.GUID]PortID{}, summaries: make([]portSummary, len(f.Ports)), keySets: [][]ib.PKey{nil}}
	for id, p := range s.AllPorts() {
		s.summaries[id] = portSummary{
			guid: p.GUID, num: p.Num, nodeType: f.Nodes[p.Node].Info.Type, place: f.placeOf(id),
			lid: p.Info.LID, lmc: p.Info.LMC, mtuCap: p.MTUCap(), mtu: p.linkMTU(), rate: f.Rate(id),
		}
		if !p.IsEnd || !p.Ready {
			continue
		}
		if keys := f.UsableKeys(id); !slices.Equal(keys, s.keySets[len(s.keySets)-1]) {
			s.keySets = append(s.keySets, keys)
		}
		s.byGUID[p.GUID], s.summaries[id].keySet = id, int32(len(s.keySets)-1)
		first, end := int(p.Info.LID), int(p.Info.LID)+p.Info.LMC.Count()
		for len(s.byLID) < end {
			s.byLID = append(s.byLID, NoPort)
		}
		for lid := first; lid < end; lid++ {
			s.byLID[lid] = id
		}
	}
	for lid, id := range s.byLID {
		if id != NoPort && s.Ports[id].Info.LID == ib.LID(lid) {
			s.Ends = append(s.Ends, id)
		}
	}
	s.indexExits()
	s.indexForwarders()
	return s
}

// ByLID is the end port that owns a LID, or NoPort.
func (s *Snapshot) ByLID(lid ib.LID) PortID {
	if int(lid) >= len(s.byLID) {
		return NoPort
	}
	return s.byLID[lid]
}

// ByGUID is the end port with that port GUID, or NoPort.
func (s *Snapshot) ByGUID(guid ib.GUID) PortID {
	if id, ok := s.byGUID[guid]; ok {
		return id
	}
	return NoPort
}

// Rate is a port's data rate, worked out in advance.
func (s *Snapshot) Rate(id PortID) ib.Rate { return s.summaries[id].rate }

// Identity is a port's GUID and number, and the type of its node.
func (s *Snapshot) Identity(id PortID) (ib.GUID, ib.PortNum, ib.NodeType) {
	b := &s.summaries[id]
	return b.guid, b.num, b.nodeType
}

// LIDs are those of an end port.
func (s *Snapshot) LIDs(id PortID) ib.LIDRange {
	return ib.LIDRange{Base: s.summaries[id].lid, LMC: s.summaries[id].lmc}
}

// Keys are the P_Keys that an end port can use: those that it has confirmed,
// less any that its switch port would drop. There are none if either is not known.
func (s *Snapshot) Keys(id PortID) []ib.PKey { return s.keySets[s.summaries[id].keySet] }

// Filters reports whether a port drops packets whose key it lacks.
func (f *Fabric) Filters(id PortID) bool {
	return f.Ports[id].Info.EnforceInbound || f.Ports[id].Info.EnforceOutbound
}

// UsableKeys is Snapshot.Keys, for any end port.
func (f *Fabric) UsableKeys(id PortID) []ib.PKey {
	p := &f.Ports[id]
	var filter *Port
	if p.Peer != NoPort && f.Filters(p.Peer) {
		filter = &f.Ports[p.Peer]
	}
	var keys []ib.PKey
	for _, key := range p.PKeys {
		if key.IsValid() && (filter == nil || slices.Contains(filter.PKeys, key) || slices.Contains(filter.PKeys, key.Full())) {
			keys = append(keys, key)
		}
	}
	return keys
}

// WithSwitches is s with the nodes and the switches' tables as they are now in f, the fabric that it was taken of.
func (s *Snapshot) WithSwitches(f *Fabric) *Snapshot {
	next, frozen := *s, *s.Fabric
	frozen.Nodes, frozen.Switches, next.Fabric = f.Nodes, slices.Clone(f.Switches), &frozen
	next.indexForwarders()
	return &next
}
