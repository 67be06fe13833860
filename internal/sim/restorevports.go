package sim

import (
	"bytes"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
)

// restoreVPorts takes the traits that Gets can show, and the mildest reading of the others. A port whose
// functions answered to neither form of modifier gets no model, and so repeats its answers.
func (p *port) restoreVPorts() {
	d := p.node.record
	var info mad.VirtualizationInfo
	place, isUnderstood := d.IndexPlace(p.number)
	if p.node.Type != ib.Adapter || !d.Get(p.number, 0, &info) || !isUnderstood {
		return
	}
	z := newVirtual()
	p.virtual = z
	z.capacity, z.top, z.enabled, z.changed, z.recorded = max(info.Capacity, uint16(info.Top)), info.Top, info.Enabled, info.StateChange, info
	z.SharedPKeys = true
	z.ByGeneralInfo, z.LowIndex, z.HiddenUntilActive = !p.info.HasCap2(mad.Cap2Virtualization), place == snapshot.LowIndex, true
	for _, listed := range d.VPorts(p.number) {
		vp := p.recordedVPort(listed, place)
		if vp.Index != 0 {
			z.vports = append(z.vports, vp)
			z.DisableKeepsActive = !z.enabled
			continue
		}
		z.vports[0] = vp
		z.HiddenUntilActive, z.ActivateVPort0 = false, vp.State != p.info.State
		z.SharedPKeys = vp.PKeys == nil || slices.Equal(trimKeys(vp.PKeys), trimKeys(p.pkeys()))
	}
	z.HiddenUntilActive = z.HiddenUntilActive && len(z.vports) == 1
	p.refreshVPortStates()
}

func (p *port) recordedVPort(listed snapshot.ListedVPort, place snapshot.IndexPlace) *vport {
	var info mad.VPortInfo
	var node mad.VNodeInfo
	var description mad.VNodeDescription
	d := p.node.record
	for _, attribute := range [...]mad.Attribute{&info, &node, &description} {
		d.Get(p.number, place.Modifier(listed.Index, 0), attribute)
	}
	vp := &vport{up: true, caps: info.Caps, pkeyViolations: info.PKeyViolations, recorded: info, VPort: VPort{
		Index: listed.Index, GUID: info.GUID, Shared: !info.NeedsLID && listed.Index != 0, LIDIndex: info.LIDIndex, State: listed.State,
		NodeGUID: node.GUID, Description: string(bytes.TrimRight(description.NodeDescription[:], "\x00")), LocalPort: node.LocalPort, NumPorts: node.NumPorts, PartitionCap: node.PartitionCap,
	}}
	if !vp.Shared && info.LID.IsUnicast() {
		vp.LID = info.LID
	}
	var block mad.VPortPKeyBlock
	for index := range blocksFor(int(node.PartitionCap), mad.PKeyBlockSize) {
		if !d.Get(p.number, place.Modifier(listed.Index, int(index)), &block) {
			break
		}
		storeBlock(&vp.PKeys, block.PKeyBlock[:], index, int(node.PartitionCap))
	}
	return vp
}
