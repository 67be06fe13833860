package sim

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// inheritVPorts fills a new p.virtual.
func (p *port) inheritVPorts(v *Virtualization) {
	z := p.virtual
	z.enabled, z.top = v.Enabled, v.Top
	z.capacity = max(cmp.Or(v.Capacity, DefaultVPorts), uint16(v.Top))
	host := z.vports[0]
	if host.State, host.PKeys = ib.StateActive, slices.Clone(p.pkeys()); z.BreaksVPort0 {
		host.State = ib.StateInit
	}
	for _, given := range v.VPorts {
		if given.Index == 0 {
			host.State, host.PKeys = cmp.Or(given.State, host.State), slices.Clone(given.PKeys)
		} else if vp := z.add(given); z.enabled {
			vp.State, vp.LID, vp.PKeys = cmp.Or(given.State, ib.StateInit), given.LID, slices.Clone(given.PKeys)
		}
	}
	p.refreshVPortStates()
}

// inheritVPortPaths does outside the vports what the manager that activated them would have done.
func (n *Network) inheritVPortPaths(p *port) {
	for _, vp := range p.virtual.vports[1:] {
		if vp.State != ib.StateActive {
			continue
		}
		if p.virtual.NeedsUnion {
			p.addKeys(vp.PKeys)
		}
		if p.facesSwitch() {
			p.peer.addKeys(vp.PKeys)
		}
		for i := 0; i < len(n.nodes) && vp.LID != 0 && p.info.LID != 0; i++ {
			n.nodes[i].copyRoute(p.info.LID, vp.LID)
		}
	}
}

// addKeys puts those that the table does not grant behind its last one, as far as there is room.
func (p *port) addKeys(keys []ib.PKey) {
	table := slices.Clone(trimKeys(p.pkeys()))
	for _, key := range keys {
		if key.IsValid() && !keyTable(table).admits(key) && len(table) < p.pkeyCap() {
			table = append(table, key)
		}
	}
	p.writable().pkeys = table
}

// copyRoute does nothing on a node that has not been given a route to from.
func (nd *node) copyRoute(from, to ib.LID) {
	top := &nd.switchInfo.LinearFDBTop
	if from > *top || !nd.isWritten(int(from)/mad.LinearBlockSize) || uint16(to) >= nd.LinearFDBCap {
		return
	}
	for lid := min(*top+1, to); lid <= to; lid++ {
		block := int(lid) / mad.LinearBlockSize
		if !nd.isWritten(block) {
			nd.linear = append(nd.linear, make([]*mad.LinearBlock, max(block+1-len(nd.linear), 0))...)
			nd.linear[block] = new(mad.LinearBlock(slices.Repeat([]ib.PortNum{ib.NoRoute}, mad.LinearBlockSize)))
		}
		nd.linear[block][lid%mad.LinearBlockSize] = ib.NoRoute
	}
	*top = max(*top, to)
	nd.linear[to/mad.LinearBlockSize][to%mad.LinearBlockSize] = nd.linearEntry(int(from))
}
