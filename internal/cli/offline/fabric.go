package offline

import (
	"cmp"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/graph"
	"weft/internal/topofile"
)

// assumedVLs is what every port is taken to have, as a topology does not say.
const assumedVLs = ib.VLs8

var (
	baseSpeeds = map[ib.Speed]mad.BaseSpeeds{ib.SDR: mad.SpeedSDR, ib.DDR: mad.SpeedDDR}
	extSpeeds  = map[ib.Speed]mad.ExtSpeeds{ib.FDR: mad.SpeedFDR, ib.EDR: mad.SpeedEDR, ib.HDR: mad.SpeedHDR, ib.NDR: mad.SpeedNDR}
)

// newFabric is what a manager would know of a piece that is up, so that the daemon's own
// planning can take it from there. Ports have the topology's LIDs, whatever those are.
func newFabric(t *topofile.Topology, p piece, manager place, vls ib.VLs) *fabric.InForce {
	f, port0 := fabric.NewInForce(fabric.New()), map[int]fabric.PortID{}
	for _, end := range p.ends {
		port0[end.Node] = fabric.NoPort
	}
	for _, i := range slices.SortedFunc(maps.Keys(port0), func(a, b int) int { return cmp.Compare(t.Nodes[a].GUID, t.Nodes[b].GUID) }) {
		port0[i] = addNode(f.Fabric, &t.Nodes[i])
	}
	idOf := func(at place) fabric.PortID { return port0[at.Node] + fabric.PortID(at.Port) }
	bringUp := func(at place) *fabric.Port {
		port, given := f.Port(idOf(at)), portAt(t, at)
		f.SetReady(idOf(at), true)
		port.Info, port.FDR10.Active = activeInfo(given, vls), given.Speed == ib.FDR10
		if given.IsCabled() {
			port.Peer = idOf(given.Peer)
		}
		return port
	}
	for _, end := range p.ends {
		port := bringUp(end)
		port.IsEnd, port.GUID = true, portAt(t, end).GUID
		for num, given := range t.Nodes[end.Node].Ports {
			if end.Port == 0 && given.IsCabled() {
				bringUp(place{Node: end.Node, Port: ib.PortNum(num)})
			}
		}
	}
	f.Local = idOf(manager)
	return f
}

func addNode(f *fabric.Fabric, given *topofile.Node) fabric.PortID {
	node := fabric.Node{
		Info: mad.NodeInfo{
			Type: given.Type, NumPorts: given.NumPorts(), NodeGUID: given.GUID, SystemImageGUID: cmp.Or(given.SystemImageGUID, given.GUID),
			VendorID: given.VendorID, DeviceID: given.DeviceID,
		},
		Description: mad.Describe(given.Description),
	}
	return f.Node(f.Add(node, &mad.SwitchInfo{
		LinearFDBCap: uint16(ib.MaxUnicastLID) + 1, MulticastFDBCap: uint16(ib.PermissiveLID - ib.MinMulticastLID), EnhancedPort0: given.EnhancedPort0,
	})).Port0
}

func activeInfo(given *topofile.Port, vls ib.VLs) mad.PortInfo {
	info := mad.PortInfo{
		LID: given.LID, LMC: given.LMC, State: ib.StateActive, VLCap: assumedVLs, OperationalVLs: min(vls, assumedVLs),
		CapMask: mad.CapExtendedSpeeds | mad.CapHasMask2 | mad.CapSLMapping, CapMask2: mad.Cap2Ext2Speeds,
		WidthActive: given.Width, SpeedActive: cmp.Or(baseSpeeds[given.Speed], mad.SpeedQDR), ExtSpeedActive: extSpeeds[given.Speed],
	}
	if given.Speed == ib.XDR {
		info.Ext2SpeedActive = mad.SpeedXDR
	}
	return info
}

// holding is a copy of f whose switches hold the tables.
func holding(f *fabric.InForce, switches []fabric.SwitchID, tables graph.Tables) *fabric.InForce {
	f = f.Clone()
	for i, id := range switches {
		table := &f.Switches[id].LFT
		table.Entries = tables[i]
		for block := range table.Blocks() {
			table.Confirm(block)
		}
	}
	return f
}
