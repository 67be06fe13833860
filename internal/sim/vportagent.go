package sim

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

func isVirtualAttribute(attr mad.AttrID) bool {
	return attr >= mad.AttrVirtualizationInfo && attr <= mad.AttrVPortPKeyTable
}

func (c *call) virtualAttribute() mad.Status {
	switch attr := c.request.Attr; {
	case attr == mad.AttrVirtualizationInfo:
		return c.virtualizationInfo()
	case c.isSet() && attr != mad.AttrVPortInfo && attr != mad.AttrVPortPKeyTable:
		return c.unsupported()
	case attr == mad.AttrVPortStates:
		return c.vportStates()
	default:
		return c.indexedAttribute()
	}
}

func (c *call) virtualizationInfo() mad.Status {
	p, z := c.at, c.at.virtual
	if c.request.Modifier != 0 {
		return c.badModifier()
	}
	var asked mad.VirtualizationInfo
	if c.isSet() {
		c.read(&asked)
		z.sets++
		// What this Set itself changes sets the bit again.
		z.changed = z.changed && asked.StateChange != z.ClearedByOne
		c.network.enableVirtualization(p, asked.Enabled)
	}
	for _, vp := range z.vports {
		if e := (endpoint{p, vp.Index}); asked.ClientReregister && e.state() != ib.StateDown {
			e.reregister()
		}
	}
	info := z.recorded
	info.Capacity, info.Top, info.Enabled, info.StateChange, info.ClientReregister = z.capacity, z.top, z.enabled, z.changed, asked.ClientReregister
	return c.succeed(&info)
}

func (c *call) vportStates() mad.Status {
	z, block := c.at.virtual, c.request.Modifier
	if block > uint32(z.capacity)/mad.VPortStatesBlockSize {
		return c.refuse(c.at, RuleTableSize, "block %d is beyond the states of %d vports", block, z.capacity)
	}
	var states mad.VPortStates
	for i := range states {
		states[i] = endpoint{c.at, ib.VPortIndex(int(block)*len(states) + i)}.state()
	}
	return c.succeed(&states)
}

func (c *call) indexedAttribute() mad.Status {
	z, attr := c.at.virtual, c.request.Attr
	index, block := ib.VPortIndex(c.request.Modifier>>16), c.request.Modifier&0xffff
	hasBlocks := attr == mad.AttrVPortPKeyTable || attr == mad.AttrVPortGUIDInfo
	if z.hasLowIndex() {
		meant := index
		if index, block = ib.VPortIndex(block), uint32(index); c.isSet() && index != meant {
			c.network.violate(c.at, RuleWrongVPort, "a Set of attribute %#04x for vport %d addresses vport %d here", uint16(attr), meant, index)
		}
	}
	e := endpoint{c.at, index}
	// An index that the host never used reads as a function that is Down and has no GUID.
	vp := z.find(index)
	if vp == nil {
		vp = newVPort(VPort{Index: index})
	}
	blocks := uint32(1)
	if attr == mad.AttrVPortPKeyTable {
		blocks = blocksFor(e.pkeyCap(), mad.PKeyBlockSize)
	}
	switch {
	case uint16(index) <= z.capacity && block < blocks:
	case uint16(index) <= z.capacity && !hasBlocks && !z.LowIndexRefuses && (z.LowIndex || !c.isSet()):
		// The other half of the modifier is ignored.
	case z.hasLowIndex():
		// Nobody could have known.
		return mad.StatusInvalidField
	case uint16(index) <= z.capacity && hasBlocks:
		return c.refuse(c.at, RuleTableSize, "block %d is beyond table %#04x of vport %d", block, uint16(attr), index)
	default:
		return c.badModifier()
	}
	if c.isSet() {
		if vp.sets++; !z.enabled || e.state() == ib.StateDown {
			return c.refuse(c.at, RulePortDown, "vport %d is Down or virtualization is off, so it takes no Set", index)
		}
	}
	return c.vportAttribute(e, vp, block)
}

func (c *call) vportAttribute(e endpoint, vp *vport, block uint32) mad.Status {
	node := mad.VNodeInfo{PartitionCap: vp.PartitionCap, LocalPort: vp.LocalPort, NumPorts: vp.NumPorts, GUID: vp.NodeGUID}
	guid, description := vp.GUID, vp.Description
	if nd := e.port.node; e.index == 0 {
		node = mad.VNodeInfo{PartitionCap: nd.PartitionCap, LocalPort: e.port.number, NumPorts: nd.identity.NumPorts, GUID: nd.identity.NodeGUID}
		guid, description = e.port.guid, nd.description
	}
	switch c.request.Attr {
	case mad.AttrVNodeInfo:
		return c.succeed(&node)
	case mad.AttrVNodeDescription:
		return c.succeed(&mad.VNodeDescription{NodeDescription: mad.Describe(description)})
	case mad.AttrVPortGUIDInfo:
		return c.succeed(&mad.GUIDBlock{guid})
	case mad.AttrVPortPKeyTable:
		return c.vportPKeys(e, block)
	}
	status, reregistered := mad.StatusOK, e.reregisters()
	if c.isSet() {
		status = c.setVPortInfo(e, vp)
	}
	info := vp.recorded
	info.State, info.ClientReregister, info.Caps, info.PKeyViolations = e.state(), e.reregisters() != reregistered, vp.caps, vp.pkeyViolations
	info.NeedsLID, info.LID, info.LIDIndex, info.GUID = !vp.Shared, vp.LID, vp.LIDIndex, guid
	if e.index == 0 {
		info.LID, info.Caps = e.port.info.LID, info.Caps&^vportIsSM
		if e.port.info.CapMask.Has(mad.CapIsSM) {
			info.Caps |= vportIsSM
		}
	}
	c.write(&info)
	return status
}

func (c *call) vportPKeys(e endpoint, index uint32) mad.Status {
	var block mad.PKeyBlock
	if c.isSet() {
		keys := c.writtenKeys(e.port, slices.Clone(e.keys()), index, e.pkeyCap())
		if vp := e.ownTable(); vp != nil {
			vp.PKeys = keys
		} else {
			e.port.writable().pkeys = keys
		}
	}
	loadBlock(block[:], e.keys(), index)
	return c.succeed(&block)
}
