package sim

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
)

// restoreTables loads each good answer that fits the device's own capacities.
func (nd *node) restoreTables() {
	// maps has each output's recorded inputs.
	maps := map[*port][]ib.PortNum{}
	for _, q := range nd.record.Questions() {
		answer, at := nd.record.Answers[q], &call{at: &nd.ports[q.Agent]}
		switch {
		case !answer.IsGood():
		case q.Class == mad.ClassPerformance:
			at.at.restoreCounters(q, answer)
		case q.Class != mad.ClassSMP:
		case q.Attr == mad.AttrSLToVL:
			if in, out := at.tablePort(q.Modifier>>8), at.tablePort(q.Modifier&0xff); in != nil && out != nil {
				var table [1]mad.SLToVL
				answer.Decode(&table[0])
				storeBlock(&out.writable().slToVL, table[:], uint32(in.number), len(nd.ports))
				maps[out] = append(maps[out], in.number)
			}
		case q.Attr == mad.AttrLinearTable || q.Attr == mad.AttrMulticastTable:
			nd.restoreForwarding(q, answer)
		default:
			at.restorePortTable(q, answer)
		}
	}
	for out, inputs := range maps {
		out.completeMaps(inputs)
	}
	if nd.isSwitch() {
		nd.restoreAdaptive()
	}
}

func (c *call) restorePortTable(q snapshot.Question, answer snapshot.Answer) {
	high, low := q.Modifier>>16, q.Modifier&0xffff
	switch q.Attr {
	case mad.AttrPKeyTable:
		var block mad.PKeyBlock
		if p := c.tablePort(high); p != nil && low < blocksFor(p.pkeyCap(), len(block)) && answer.Decode(&block) {
			storeBlock(&p.writable().pkeys, block[:], low, p.pkeyCap())
		}
	case mad.AttrGUIDInfo:
		var block mad.GUIDBlock
		if capacity := int(c.at.node.GUIDCap); q.Modifier < blocksFor(capacity, len(block)) && answer.Decode(&block) {
			storeBlock(&c.at.writable().guids, block[:], q.Modifier, capacity)
		}
	case mad.AttrVLArbitration:
		var block mad.VLArbBlock
		p := c.tablePort(low)
		if p == nil || high < 1 || high > 4 || !answer.Decode(&block) {
			return
		}
		priority, index := (high-1)/2, (high-1)%2
		if capacity := int([...]uint8{p.info.VLArbLowCap, p.info.VLArbHighCap}[priority]); index < blocksFor(capacity, len(block)) {
			storeBlock(&p.writable().arbitration[priority], block[:], index, capacity)
		}
	default:
	}
}

// completeMaps gives the inputs that were not read the map of one that was, which is port 0 only if there is no other.
func (p *port) completeMaps(read []ib.PortNum) {
	if !p.node.isSwitch() {
		return
	}
	sample := read[0]
	for _, in := range read {
		if in != 0 && in != p.number {
			sample = in
		}
	}
	tables := &p.writable().slToVL
	table := []mad.SLToVL{(*tables)[sample]}
	for in := range p.node.ports {
		if !slices.Contains(read, ib.PortNum(in)) {
			storeBlock(tables, table, uint32(in), len(p.node.ports))
		}
	}
}

func (nd *node) restoreForwarding(q snapshot.Question, answer snapshot.Answer) {
	if q.Attr == mad.AttrLinearTable {
		if index := int(q.Modifier); q.Modifier < blocksFor(min(int(nd.LinearFDBCap), int(ib.MinMulticastLID)), mad.LinearBlockSize) {
			nd.linear = append(nd.linear, make([]*mad.LinearBlock, max(index+1-len(nd.linear), 0))...)
			nd.linear[index] = new(mad.LinearBlock)
			answer.Decode(nd.linear[index])
		}
		return
	}
	var masks mad.MulticastBlock
	at := tile{block: int(q.Modifier & (1<<28 - 1)), position: int(q.Modifier >> 28)}
	if at.position < nd.positions() && at.block < int(blocksFor(nd.multicastCap(), len(masks))) && answer.Decode(&masks) {
		for i := range masks {
			masks[i] &= nd.existing(at.position)
		}
		nd.multicast.store(at, masks)
	}
}

func (p *port) restoreCounters(q snapshot.Question, answer snapshot.Answer) {
	held := mad.CounterValues{Set: counterSet(q.Attr)}
	if held.Set == nil || !answer.Decode(&held) {
		return
	}
	if p = p.addressed(uint32(held.Port)); p != nil {
		p.counters(held.Set).Values = held.Values
	}
}

// restoreAdaptive takes a Set of the LFT to leave adaptive routing on, which is the reading that asks most of a manager.
func (nd *node) restoreAdaptive() {
	d, a := nd.record, &adaptiveState{Adaptive: Adaptive{AtLFTWrite: KeepsAR}}
	d.Get(0, mad.VendorCapsModifier, &nd.vendor.caps)
	if hasInfo, hasPrivate := d.Get(0, 0, &a.info), d.Get(0, 0, &a.private); !hasInfo && !hasPrivate {
		return
	}
	nd.adaptive = a
	var block mad.ARBlock
	for lid := 0; a.inUse() && lid <= int(nd.switchInfo.TopLID()); lid += len(block) {
		if !d.Get(0, uint32(lid/len(block)), &block) {
			// The LFT is all that is known of such a switch's routes.
			for i := range block {
				block[i] = mad.AREntry{State: mad.ARStatic, Port: nd.linearEntry(lid + i)}
			}
		}
		a.table = append(a.table, block[:]...)
	}
	// Subgroups count from 0 or from 1. The right reading has each static port in its own group.
	for size := int(a.info.Subgroups) + 1; size >= max(int(a.info.Subgroups), 1) && !a.takeGroups(d, size); {
		size--
	}
}

func (a *adaptiveState) takeGroups(d *snapshot.Device, size int) bool {
	var groups []mad.ARMask
	var block mad.ARGroupBlock
	for _, entry := range a.table {
		if entry.State == mad.ARStatic || entry.Port == 0 || entry.Port == ib.NoRoute {
			continue
		}
		groups = append(groups, make([]mad.ARMask, max(int(entry.Group)+1-len(groups), 0))...)
		group := &groups[entry.Group]
		for mask, isNew := int(entry.Group)*size, *group == (mad.ARMask{}); isNew && mask < (int(entry.Group)+1)*size; mask++ {
			if !d.Get(0, uint32(mask/len(block)), &block) {
				return false
			}
			for i, bits := range block[mask%len(block)] {
				group[i] |= bits
			}
		}
		if !group.Has(entry.Port) {
			return false
		}
	}
	a.groups = groups
	return true
}
