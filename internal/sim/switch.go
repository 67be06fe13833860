package sim

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

func (c *call) switchInfo() mad.Status {
	if c.request.Modifier != 0 {
		return c.badModifier()
	}
	status := mad.StatusOK
	if c.isSet() {
		status = c.setSwitchInfo()
	}
	c.write(&c.at.node.switchInfo)
	return status
}

func (c *call) setSwitchInfo() mad.Status {
	nd := c.at.node
	var asked mad.SwitchInfo
	c.read(&asked)
	if top := asked.LinearFDBTop; top != 0 && (!top.IsUnicast() || uint16(top) >= nd.LinearFDBCap) {
		return c.refuse(c.at.end(), RuleTableSize, "LinearFDBTop %d is beyond a table of %d entries", top, nd.LinearFDBCap)
	}
	info := &nd.switchInfo
	if nd.hasMulticastTop() {
		// One below the first MLID means an empty table, and zero that the whole table counts.
		entries := int(asked.MulticastFDBTop) - int(ib.MaxUnicastLID)
		if asked.MulticastFDBTop != 0 && (entries < 0 || entries > int(nd.MulticastFDBCap)) {
			return c.refuse(c.at.end(), RuleTableSize, "MulticastFDBTop %#x is outside a table of %d entries", asked.MulticastFDBTop, nd.MulticastFDBCap)
		}
		c.network.setMulticastTop(nd, asked.MulticastFDBTop)
	}
	info.LinearFDBTop, info.LifeTime, info.DefaultPort = asked.LinearFDBTop, asked.LifeTime, asked.DefaultPort
	info.DefaultMulticastPrimaryPort = asked.DefaultMulticastPrimaryPort
	info.DefaultMulticastNotPrimaryPort = asked.DefaultMulticastNotPrimaryPort
	if asked.PortStateChange {
		info.PortStateChange, nd.changeCleared = false, true
	}
	return mad.StatusOK
}

func (c *call) linearTable() mad.Status {
	nd, index := c.at.node, c.request.Modifier
	if index >= blocksFor(min(int(nd.LinearFDBCap), int(ib.MinMulticastLID)), mad.LinearBlockSize) {
		return c.refuse(c.at.end(), RuleTableSize, "block %d is beyond a linear table of %d entries", index, nd.LinearFDBCap)
	}
	if c.isSet() && nd.adaptive.admitLFTWrite() {
		c.setLinearBlock(int(index))
	}
	block := nd.linearBlock(int(index))
	return c.succeed(&block)
}

func (c *call) setLinearBlock(index int) {
	nd := c.at.node
	if missing := index + 1 - len(nd.linear); missing > 0 {
		nd.linear = append(nd.linear, make([]*mad.LinearBlock, missing)...)
	}
	if nd.linear[index] == nil {
		nd.linear[index] = new(mad.LinearBlock)
	}
	c.read(nd.linear[index])
	for i, out := range nd.linear[index] {
		if out != ib.NoRoute && out > nd.identity.NumPorts {
			c.network.violate(c.at.end(), RuleNoSuchPort, "LID %d is routed to port %d, which does not exist", index*mad.LinearBlockSize+i, out)
			break
		}
	}
}

func (nd *node) isWritten(block int) bool { return block < len(nd.linear) && nd.linear[block] != nil }

func (nd *node) linearBlock(index int) (block mad.LinearBlock) {
	if nd.isWritten(index) && !nd.adaptive.hidesLFT() {
		return *nd.linear[index]
	}
	for i := range block {
		block[i] = nd.garbageEntry(index*mad.LinearBlockSize + i)
	}
	return block
}

// linearEntry is some port or other until its block is written.
func (nd *node) linearEntry(lid int) ib.PortNum {
	if block := lid / mad.LinearBlockSize; nd.isWritten(block) {
		return nd.linear[block][lid%mad.LinearBlockSize]
	}
	return nd.garbageEntry(lid)
}

func (nd *node) garbageEntry(lid int) ib.PortNum {
	return ib.PortNum(scramble(nd.salt^uint64(lid)) % uint64(len(nd.ports)))
}

// wayOut is the switch's static port for a LID.
func (nd *node) wayOut(lid ib.LID) ib.PortNum {
	if lid == 0 || lid > nd.switchInfo.LinearFDBTop {
		return ib.NoRoute
	}
	if nd.adaptive.inUse() {
		return nd.adaptive.entry(lid).Port
	}
	return nd.linearEntry(int(lid))
}

func blocksFor(entries, blockSize int) uint32 { return uint32((entries + blockSize - 1) / blockSize) }
