package sim

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// portTables holds what was written to a port. Each slice is nil until then,
// and ends at the last block that was written.
type portTables struct {
	pkeys []ib.PKey
	guids []ib.GUID
	// slToVL is indexed by input port, and is for packets that leave by this one.
	slToVL []mad.SLToVL
	// arbitration is the low-priority table, then the high.
	arbitration [2][]mad.VLWeight
	counters    map[mad.AttrID]*mad.CounterValues
	congestion  *congestionAgent
}

// stored is for reading. It allocates nothing.
func (p *port) stored() portTables {
	if p.tables == nil {
		return portTables{}
	}
	return *p.tables
}

func (p *port) writable() *portTables {
	if p.tables == nil {
		p.tables = &portTables{}
	}
	return p.tables
}

// loadBlock fills block from a table that is zero past its end.
func loadBlock[T any](block, table []T, index uint32) {
	clear(block)
	copy(block, table[min(int(index)*len(block), len(table)):])
}

// storeBlock writes the part of block that fits a table of that capacity.
func storeBlock[T any](table *[]T, block []T, index uint32, capacity int) {
	start := int(index) * len(block)
	end := min(start+len(block), capacity)
	if missing := end - len(*table); missing > 0 {
		*table = append(*table, make([]T, missing)...)
	}
	copy((*table)[start:end], block)
}

func (p *port) pkeyCap() int {
	if p.isEnd() {
		return int(p.node.PartitionCap)
	}
	return int(p.node.PartitionEnforcementCap)
}

var powerOnPKeys = []ib.PKey{ib.DefaultPKey}

// pkeys is the start of the port's table, and must not be changed.
func (p *port) pkeys() []ib.PKey {
	if keys := p.stored().pkeys; keys != nil {
		return keys
	}
	return powerOnPKeys[:min(1, p.pkeyCap())]
}

func (c *call) pkeyTable() mad.Status {
	p, index := c.tablePort(c.request.Modifier>>16), c.request.Modifier&0xffff
	if p == nil {
		return c.badModifier()
	}
	if index >= blocksFor(p.pkeyCap(), mad.PKeyBlockSize) {
		return c.refuse(p, RuleTableSize, "block %d is beyond a P_Key table of %d entries", index, p.pkeyCap())
	}
	var block mad.PKeyBlock
	if c.isSet() {
		p.writable().pkeys = c.writtenKeys(p, slices.Clone(p.pkeys()), index, p.pkeyCap())
	}
	loadBlock(block[:], p.pkeys(), index)
	return c.succeed(&block)
}

// writtenKeys stores the request's block in a table.
func (c *call) writtenKeys(p *port, keys []ib.PKey, index uint32, capacity int) []ib.PKey {
	var block mad.PKeyBlock
	c.read(&block)
	room := min(capacity-int(index)*len(block), len(block))
	if slices.ContainsFunc(block[room:], ib.PKey.IsValid) {
		c.network.violate(p, RuleTableSize, "keys were written beyond a P_Key table of %d entries", capacity)
	}
	storeBlock(&keys, block[:], index, capacity)
	return keys
}

func (c *call) guidInfo() mad.Status {
	p, index := c.at.end(), c.request.Modifier
	capacity := int(p.node.GUIDCap)
	if index >= blocksFor(capacity, mad.GUIDBlockSize) {
		return c.refuse(p, RuleTableSize, "block %d is beyond a GUID table of %d entries", index, capacity)
	}
	var block mad.GUIDBlock
	if c.isSet() {
		c.read(&block)
		storeBlock(&p.writable().guids, block[:], index, capacity)
	}
	loadBlock(block[:], p.stored().guids, index)
	if index == 0 {
		block[0] = p.guid
	}
	return c.succeed(&block)
}

func (c *call) slToVL() mad.Status {
	if !c.at.node.CapMask.Has(mad.CapSLMapping) {
		return c.unsupported()
	}
	if c.at.node.isSwitch() && c.request.Modifier&slToVLWildcards != 0 {
		return c.wildcardSLToVL()
	}
	in, out := c.tablePort(c.request.Modifier>>8), c.tablePort(c.request.Modifier&0xff)
	if in == nil || out == nil || c.isSet() && out.isBasePort0() {
		return c.badModifier()
	}
	var table [1]mad.SLToVL
	if c.isSet() {
		c.read(&table[0])
		storeBlock(&out.writable().slToVL, table[:], uint32(in.number), len(in.node.ports))
	}
	loadBlock(table[:], out.stored().slToVL, uint32(in.number))
	return c.succeed(&table[0])
}

const slToVLWildcards = mad.SLToVLAllInputs | mad.SLToVLAllOutputs

func (c *call) wildcardSLToVL() mad.Status {
	nd, modifier := c.at.node, c.request.Modifier
	inputs := nd.mappedPorts(modifier&^slToVLWildcards>>8, modifier&mad.SLToVLAllInputs != 0)
	outputs := nd.mappedPorts(modifier&0xff, modifier&mad.SLToVLAllOutputs != 0)
	if !c.isSet() || !nd.WildcardMaps || len(inputs) == 0 || len(outputs) == 0 || outputs[0].isBasePort0() {
		return c.badModifier()
	}
	var table [1]mad.SLToVL
	c.read(&table[0])
	for _, out := range outputs {
		for _, in := range inputs {
			storeBlock(&out.writable().slToVL, table[:], uint32(in.number), len(nd.ports))
		}
	}
	return c.succeed(&table[0])
}

// mappedPorts is the switch's port of that number, or with all, every one but a base port 0.
func (nd *node) mappedPorts(number uint32, all bool) (ports []*port) {
	for i := range nd.ports {
		if p := &nd.ports[i]; all && !p.isBasePort0() || !all && uint32(p.number) == number {
			ports = append(ports, p)
		}
	}
	return ports
}

func (c *call) vlArbitration() mad.Status {
	p, part := c.tablePort(c.request.Modifier&0xffff), c.request.Modifier>>16
	if p == nil || part < 1 || part > 4 {
		return c.badModifier()
	}
	priority, index, capacity := (part-1)/2, (part-1)%2, int(p.info.VLArbLowCap)
	if priority == 1 {
		capacity = int(p.info.VLArbHighCap)
	}
	if index >= blocksFor(capacity, mad.VLArbBlockSize) {
		return c.refuse(p, RuleTableSize, "block %d is beyond arbitration tables of %d entries", part, capacity)
	}
	var block mad.VLArbBlock
	if c.isSet() {
		c.read(&block)
		storeBlock(&p.writable().arbitration[priority], block[:], index, capacity)
	}
	loadBlock(block[:], p.stored().arbitration[priority], index)
	return c.succeed(&block)
}
