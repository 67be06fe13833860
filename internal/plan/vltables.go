package plan

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/qos"
)

// VLPolicy has the QoS tables for each kind of port, with nothing left unset.
type VLPolicy struct {
	Adapter, Router, Port0, SwitchPort qos.Tables
}

// vlHardware is all that a port's tables depend on. A fabric has only a few kinds.
type vlHardware struct {
	tables          *qos.Tables
	lanes           ib.VLs
	lowCap, highCap uint8
	maps            bool
}

// vlTablesOf is nil if a port's VLs are not managed. A base port 0 has none.
func (s *Settings) vlTablesOf(id fabric.PortID) *qos.Tables {
	node, policy := s.Fabric.NodeOf(id), &s.Policy.Lanes
	switch {
	case !s.Policy.QoS && s.paths == nil:
		return nil
	case node.Info.Type == ib.Adapter:
		return &policy.Adapter
	case node.Info.Type == ib.Router:
		return &policy.Router
	case s.Fabric.Port(id).Num != 0:
		return &policy.SwitchPort
	case s.Fabric.Switches[node.Switch].Info.EnhancedPort0:
		return &policy.Port0
	default:
		return nil
	}
}

func (s *Settings) planHighLimit(id fabric.PortID, want *mad.PortInfo) {
	if tables := s.vlTablesOf(id); tables != nil && s.Policy.QoS {
		if want.VLHighLimit = uint8(tables.HighLimit); s.Fabric.Port(id).VLCap() == ib.VLs1 {
			want.VLHighLimit = 0
		}
	}
}

// VLTables is the QoS tables of a port, or nil if they are not managed. They are
// folded onto the VLs that both ends of its link have confirmed as operational.
func (s *Settings) VLTables(id fabric.PortID) *fabric.VLTables {
	p := s.Fabric.Port(id)
	hardware := vlHardware{
		tables: s.vlTablesOf(id), lanes: p.Info.OperationalVLs,
		maps: s.Fabric.Port(s.Fabric.EndOf(id)).Info.CapMask.Has(mad.CapSLMapping),
	}
	if hardware.tables == nil {
		return nil
	}
	if p.Peer != fabric.NoPort && s.Fabric.Port(p.Peer).Info.OperationalVLs.IsValid() {
		hardware.lanes = min(hardware.lanes, s.Fabric.Port(p.Peer).Info.OperationalVLs)
	}
	hardware.lowCap, hardware.highCap = p.ArbitrationCaps()
	if s.lanes == nil {
		s.lanes = map[vlHardware]*fabric.VLTables{}
	}
	if s.lanes[hardware] == nil {
		s.lanes[hardware] = s.makeVLTables(hardware)
	}
	if s.paths != nil && s.paths.lanes.Map != nil && hardware.maps {
		return s.mapByPort(id, s.lanes[hardware], hardware.mask())
	}
	return s.lanes[hardware]
}

// mask folds a VL onto those that the port has, whose count is a power of two, but for 15.
func (h vlHardware) mask() ib.VL {
	if h.lanes == ib.VLs15 {
		return ib.DropVL
	}
	return ib.VL(max(h.lanes.Count(), 1) - 1)
}

func (s *Settings) makeVLTables(h vlHardware) *fabric.VLTables {
	mask := h.mask()
	lanes := &fabric.VLTables{HasSLToVL: h.maps}
	if h.maps {
		lanes.FromPort0 = foldMap(h.tables.SLToVL, mask)
		if lanes.SLToVL = lanes.FromPort0; h.tables == &s.Policy.Lanes.Port0 {
			lanes.SLToVL = foldMap(s.Policy.Lanes.SwitchPort.SLToVL, mask)
		}
	}
	foldArbitration(lanes.Arbitration[:2], h.tables.Low, h.lowCap, mask)
	foldArbitration(lanes.Arbitration[2:], h.tables.High, h.highCap, mask)
	if s.paths != nil {
		s.servePaths(lanes, h, mask)
	}
	return lanes
}

func foldMap(table *mad.SLToVL, mask ib.VL) mad.SLToVL {
	folded := *table
	for sl, lane := range folded {
		if lane != ib.DropVL {
			folded[sl] = lane & mask
		}
	}
	return folded
}

func foldArbitration(blocks []mad.VLArbBlock, turns []mad.VLWeight, room uint8, mask ib.VL) {
	for i, turn := range turns[:min(len(turns), int(room), len(blocks)*mad.VLArbBlockSize)] {
		blocks[i/mad.VLArbBlockSize][i%mad.VLArbBlockSize] = mad.VLWeight{VL: turn.VL & mask, Weight: turn.Weight}
	}
}
