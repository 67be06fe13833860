package record

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
)

const (
	// probedVPorts is how many of a port's are asked for with the index in each half of the modifier, as evidence of which is right.
	probedVPorts = 4
	// maxVPortKeys bounds what a vnode's claim can cost.
	maxVPortKeys = 1024
)

func (l *list) virtualization() {
	if l.Type != ib.Adapter {
		return
	}
	for _, port := range l.upPorts() {
		var caps mad.VendorCaps
		l.Get(port, mad.VendorCapsModifier, &caps)
		if info, _ := l.PortInfo(port); info.HasCap2(mad.Cap2Virtualization) || caps.Has(mad.VendorVirtualization) {
			l.add(port, mad.AttrVirtualizationInfo, 0)
		}
	}
}

func (l *list) vportStates() {
	for _, port := range l.Agents() {
		if info := new(mad.VirtualizationInfo); l.Get(port, 0, info) {
			l.addBlocks(port, mad.AttrVPortStates, 0, int(info.Top)+1, mad.VPortStatesBlockSize)
		}
	}
}

func (l *list) probeVPorts() {
	for _, port := range l.Agents() {
		listed := l.VPorts(port)
		for _, vport := range listed[:min(len(listed), probedVPorts)] {
			if l.addVPort(port, snapshot.HighIndex.Modifier(vport.Index, 0)); vport.Index != 0 {
				l.addVPort(port, snapshot.LowIndex.Modifier(vport.Index, 0))
			}
		}
	}
}

func (l *list) addVPort(port ib.PortNum, modifier uint32) {
	for _, attr := range [...]mad.AttrID{mad.AttrVPortInfo, mad.AttrVNodeInfo, mad.AttrVNodeDescription} {
		l.add(port, attr, modifier)
	}
}

// vports reads the rest in the way that has worked, or else in the inferred one.
func (l *list) vports() {
	for _, port := range l.Agents() {
		place, _ := l.IndexPlace(port)
		for _, vport := range l.VPorts(port) {
			l.addVPort(port, place.Modifier(vport.Index, 0))
			l.add(port, mad.AttrVPortGUIDInfo, place.Modifier(vport.Index, 0))
		}
	}
}

func (l *list) vportKeys() {
	for _, port := range l.Agents() {
		place, _ := l.IndexPlace(port)
		for _, vport := range l.VPorts(port) {
			var node mad.VNodeInfo
			l.Get(port, place.Modifier(vport.Index, 0), &node)
			for block := 0; block*mad.PKeyBlockSize < min(int(node.PartitionCap), maxVPortKeys); block++ {
				l.add(port, mad.AttrVPortPKeyTable, place.Modifier(vport.Index, block))
			}
		}
	}
}
