package plan

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/qos"
)

// evenWeight lets each VL send a packet of the largest size in its turn.
const evenWeight = 64

// WithPaths is s once the routes are planned.
func (s *Settings) WithPaths(paths *Paths) *Settings {
	return &Settings{Fabric: s.Fabric, Policy: s.Policy, LIDs: s.LIDs, paths: paths}
}

// ManagerSL is the MasterSMSL that an end port should have.
func (s *Settings) ManagerSL(id fabric.PortID) ib.SL {
	if s.AwaitsRoutes {
		return s.Fabric.Port(id).Info.MasterSMSL
	}
	return s.paths.Level(s.Fabric, id, s.Fabric.Local, s.Policy.ManagerSL)
}

// servePaths gives VLs the map that the routes need. The site's arbitration stays if it has
// chosen one, and that gives each of those VLs a turn. Otherwise they share the link evenly.
func (s *Settings) servePaths(lanes *fabric.VLTables, h vlHardware, mask ib.VL) {
	paths := s.paths.lanes
	if paths.Map == nil && h.maps {
		lanes.SLToVL = foldMap(new(mad.SLToVL(paths.Table(0, 0, 0))), mask)
		lanes.FromPort0 = lanes.SLToVL
	}
	var even []mad.VLWeight
	for lane := range ib.VL(min(paths.Count, max(h.lanes.Count(), 1))) {
		even = append(even, mad.VLWeight{VL: lane, Weight: evenWeight})
	}
	stock := qos.DefaultTables()
	isChosen := s.Policy.QoS && (!slices.Equal(h.tables.Low, stock.Low) || !slices.Equal(h.tables.High, stock.High))
	if !isChosen || slices.ContainsFunc(even, func(turn mad.VLWeight) bool { return !hasTurn(lanes, turn.VL) }) {
		clear(lanes.Arbitration[:])
		foldArbitration(lanes.Arbitration[:2], even, h.lowCap, mask)
	}
}

func hasTurn(lanes *fabric.VLTables, lane ib.VL) bool {
	return slices.ContainsFunc(lanes.Arbitration[:], func(block mad.VLArbBlock) bool {
		return slices.ContainsFunc(block[:], func(turn mad.VLWeight) bool { return turn.VL == lane && turn.Weight > 0 })
	})
}

// mapByPort is shared with a port's own maps, where the routes' VLs depend on the ports.
// An adapter sends on the VLs on which its switch sends to it.
func (s *Settings) mapByPort(id fabric.PortID, shared *fabric.VLTables, mask ib.VL) *fabric.VLTables {
	at, out, ok := s.paths.locate(s.Fabric, id)
	if !ok {
		return nil
	}
	from := func(in int) mad.SLToVL {
		return foldMap(new(mad.SLToVL(s.paths.lanes.Map(at, ib.PortNum(in), out))), mask)
	}
	lanes := *shared
	lanes.SLToVL, lanes.FromPort0 = from(0), from(0)
	if s.Fabric.OnSwitch(id) {
		for in := range int(s.Fabric.NodeOf(id).Info.NumPorts) + 1 {
			if table := from(in); table != lanes.SLToVL {
				lanes.Exceptions = append(lanes.Exceptions, fabric.InputMap{In: ib.PortNum(in), Table: table})
			}
		}
	}
	return &lanes
}
