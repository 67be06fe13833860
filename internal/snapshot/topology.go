package snapshot

import (
	"cmp"
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/topofile"
)

var idPrefixes = map[ib.NodeType]string{ib.Adapter: "H", ib.Switch: "S", ib.Router: "R"}

// Topology is what ibnetdiscover would have printed. Its nodes are in the order of the devices.
func (s *Snapshot) Topology() *topofile.Topology {
	t, uses := &topofile.Topology{Nodes: make([]topofile.Node, len(s.Devices))}, map[string]int{}
	for i := range s.Devices {
		node := &t.Nodes[i]
		*node = s.Devices[i].node()
		if uses[node.ID]++; uses[node.ID] > 1 {
			node.ID = fmt.Sprintf("%s-%d", node.ID, uses[node.ID])
		}
	}
	for i := range t.Nodes {
		for number, peer := range s.Devices[i].Peers {
			if peer.Port == 0 {
				continue
			}
			// Both ends get one rate, which is that of the first to tell it.
			near, far := &t.Nodes[i].Ports[number], &t.Nodes[peer.Device].Ports[peer.Port]
			near.Peer = topofile.Peer{Node: peer.Device, Port: peer.Port}
			width, speed := s.Devices[i].rate(ib.PortNum(number))
			near.Width, near.Speed = cmp.Or(near.Width, width), cmp.Or(near.Speed, speed)
			far.Width, far.Speed = near.Width, near.Speed
		}
	}
	return t
}

func (d *Device) node() topofile.Node {
	info, description := d.Identity()
	var switchInfo mad.SwitchInfo
	node := topofile.Node{
		ID: fmt.Sprintf("%s-%016x", idPrefixes[d.Type], uint64(info.NodeGUID)), Description: description.String(), Type: d.Type,
		GUID: info.NodeGUID, SystemImageGUID: info.SystemImageGUID, VendorID: info.VendorID, DeviceID: info.DeviceID,
		EnhancedPort0: d.Get(0, 0, &switchInfo) && switchInfo.EnhancedPort0, Ports: make([]topofile.Port, len(d.Peers)),
	}
	for number := range node.Ports {
		// A port that was not reached has the GUID that ibsim would give it.
		if node.Ports[number].GUID = info.NodeGUID + ib.GUID(number); d.IsSwitch() {
			node.Ports[number].GUID = info.PortGUID
		}
	}
	for _, number := range d.Agents() {
		own, _ := d.NodeInfo(number)
		port, _ := d.PortInfo(number)
		port = port.Meaningful(number)
		node.Ports[number] = topofile.Port{GUID: own.PortGUID, LID: port.LID, LMC: port.LMC}
	}
	return node
}

// rate is zero if the port did not tell it.
func (d *Device) rate(port ib.PortNum) (ib.Width, ib.Speed) {
	info, _ := d.PortInfo(port)
	agent, _ := d.PortInfo(d.Agent(port))
	speed := info.ActiveSpeed(&agent)
	var extended mad.ExtPortInfo
	if speed == ib.QDR && d.Get(port, uint32(port), &extended) && extended.FDR10Active {
		speed = ib.FDR10
	}
	if info.WidthActive.Lanes() == 0 {
		return 0, speed
	}
	return info.WidthActive, speed
}
