package fabric

import (
	"iter"
	"slices"

	"weft/internal/ib"
)

// Snapshot is a fabric frozen for readers, who need no lock, with indexes of the end
// ports that are in service. It shares with the one before it the pages that have not changed.
type Snapshot struct {
	*InForce
	// Ends are the end ports that hold their planned address, in order of LID.
	Ends  []PortID
	byLID []PortID
	// byGUID may have ports that have left, or have another GUID by now.
	byGUID map[ib.GUID]PortID
	// summaries and exits go by PortID, and forwarders by SwitchID.
	summaries  pages[portSummary]
	exits      pages[exit]
	forwarders []forwarder
	// keySets starts with the empty one. Neighbours with the same keys share a set.
	keySets [][]ib.PKey
	vports  vportIndex
}

// portSummary is what a path query reads of a Port, packed to stay in a processor's cache.
type portSummary struct {
	guid             ib.GUID
	place            place
	keySet           int32
	lid              ib.LID
	lmc              ib.LMC
	mtuCap, mtu      ib.MTU
	rate             ib.Rate
	num              ib.PortNum
	nodeType         ib.NodeType
	isEnd, inService bool
}

// NewSnapshot freezes a copy of f.
func NewSnapshot(f *InForce) *Snapshot { return (*Snapshot)(nil).Next(f, Everything) }

// Next freezes a copy of f, whose ports and their nodes differ from those of s only within a scope. s may be nil.
func (s *Snapshot) Next(f *InForce, scope Scope) *Snapshot {
	if s == nil || s.layout != f.layout || s.ports.len > f.ports.len {
		s = &Snapshot{InForce: NewInForce(New())}
	}
	ports := scope.indexes(f.ports.len, func(id PortID) int { return int(id) })
	frozen := *f.Fabric
	frozen.Switches, frozen.order = s.Switches, s.order
	sameSwitches := s.hasSwitches(f.Switches)
	if !sameSwitches {
		frozen.Switches = slices.Clone(f.Switches)
	}
	if !slices.Equal(s.order, f.order) {
		frozen.order = slices.Clone(f.order)
	}
	frozen.nodes = s.nodes.follow(&f.nodes, scope.indexes(f.nodes.len, func(id PortID) int { return int(f.Port(id).Node) }), identical)
	frozen.ports = s.ports.follow(&f.ports, ports, (*Port).equal)
	f.ready.grow(f.ports.len)
	next := &Snapshot{InForce: &InForce{&frozen, s.ready.follow(&f.ready, ports, identical)}}
	next.index(s, next.ChangedSince(s))
	if next.forwarders = s.forwarders; !sameSwitches || scope.all {
		next.indexForwarders()
	}
	return next
}

func (s *Snapshot) hasSwitches(switches []Switch) bool {
	if len(s.Switches) != len(switches) {
		return false
	}
	for i := range switches {
		if !s.Switches[i].isSame(&switches[i]) {
			return false
		}
	}
	return true
}

// indexes yields what of makes of each port, and for Everything each number below count.
func (s Scope) indexes(count int, of func(PortID) int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; s.all && i < count; i++ {
			if !yield(i) {
				return
			}
		}
		for _, id := range s.ports {
			if !yield(of(id)) {
				return
			}
		}
	}
}

// ChangedSince has the ports that differ from those of an earlier snapshot, which may be nil, or whose
// nodes do, and their peers in either. It costs what has changed. Switches' tables do not count.
func (s *Snapshot) ChangedSince(old *Snapshot) Scope {
	if old == nil || old.layout != s.layout || old.ports.len > s.ports.len || old.Local != s.Local {
		return Everything
	}
	var ports []PortID
	// Sorting more would take longer than a pass over all.
	most := s.ports.len/4 + spareNodes
	add := func(id PortID) {
		if len(ports) > most {
			return
		}
		if ports = append(ports, id, s.Port(id).Peer); int(id) < old.ports.len {
			ports = append(ports, old.Port(id).Peer)
		}
	}
	addNode := func(node NodeID) {
		for id := range s.PortsOf(node) {
			add(id)
		}
	}
	for id := range s.nodes.differences(&old.nodes, identical) {
		addNode(NodeID(id))
	}
	for id := range s.ports.differences(&old.ports, (*Port).equal) {
		// Port 0 declares what all of a switch's ports can do.
		if p := s.Port(PortID(id)); p.Num == 0 {
			addNode(p.Node)
		} else {
			add(PortID(id))
		}
	}
	for id := range s.ready.differences(&old.ready, identical) {
		add(PortID(id))
	}
	if len(ports) > most {
		return Everything
	}
	return Scope{}.With(ports...)
}

// WithSwitches is the fabric of s with other tables, which are those of the same switches. Only they may be changed.
func (s *Snapshot) WithSwitches(switches []Switch) *Fabric {
	f := *s.Fabric
	f.Switches = switches
	return &f
}

func (s *Snapshot) summary(id PortID) *portSummary { return s.summaries.at(int(id)) }

// ByLID is the end port that owns a LID, or NoPort.
func (s *Snapshot) ByLID(lid ib.LID) PortID {
	if int(lid) >= len(s.byLID) {
		return NoPort
	}
	return s.byLID[lid]
}

// ByGUID is the end port in service with that port GUID, or NoPort.
func (s *Snapshot) ByGUID(guid ib.GUID) PortID {
	if id := s.FindEnd(guid); id != NoPort && s.summary(id).inService {
		return id
	}
	return NoPort
}

// FindEnd is ByGUID for any end port.
func (s *Snapshot) FindEnd(guid ib.GUID) PortID {
	if id, ok := s.byGUID[guid]; ok && s.summary(id).isEnd && s.summary(id).guid == guid {
		return id
	}
	return NoPort
}

// Rate is a port's data rate, worked out in advance.
func (s *Snapshot) Rate(id PortID) ib.Rate { return s.summary(id).rate }

// Identity is a port's GUID and number, and the type of its node.
func (s *Snapshot) Identity(id PortID) (ib.GUID, ib.PortNum, ib.NodeType) {
	b := s.summary(id)
	return b.guid, b.num, b.nodeType
}

// LIDs are those of an end port.
func (s *Snapshot) LIDs(id PortID) ib.LIDRange {
	return ib.LIDRange{Base: s.summary(id).lid, LMC: s.summary(id).lmc}
}

// Keys are the P_Keys that an end port can use: those that it has confirmed,
// less any that its switch port would drop. There are none if either is not known.
func (s *Snapshot) Keys(id PortID) []ib.PKey { return s.keySets[s.summary(id).keySet] }

// Filters reports whether a port drops packets whose key it lacks.
func (f *Fabric) Filters(id PortID) bool {
	return f.Port(id).Info.EnforceInbound || f.Port(id).Info.EnforceOutbound
}

// UsableKeys is Snapshot.Keys, for any end port.
func (f *Fabric) UsableKeys(id PortID) []ib.PKey { return f.PassedKeys(id, f.Port(id).OwnPKeys()) }

// VPortKeys is UsableKeys for one of a port's vports.
func (f *Fabric) VPortKeys(id PortID, v *VPort) []ib.PKey { return f.PassedKeys(id, v.PKeys) }

// PassedKeys are those of a table that the switch port which faces an end port lets through.
func (f *Fabric) PassedKeys(id PortID, table []ib.PKey) []ib.PKey {
	p := f.Port(id)
	var filter *Port
	if p.Peer != NoPort && f.Filters(p.Peer) {
		filter = f.Port(p.Peer)
	}
	var keys []ib.PKey
	for _, key := range table {
		if key.IsValid() && (filter == nil || slices.Contains(filter.PKeys, key) || slices.Contains(filter.PKeys, key.Full())) {
			keys = append(keys, key)
		}
	}
	return keys
}
