package judge

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// Tables is what one port holds for partitions and QoS. Each table is as long as the device says.
type Tables struct {
	Port  *Port
	PKeys []ib.PKey
	// SLToVL is indexed by input port on a switch, and has one entry elsewhere.
	SLToVL    []mad.SLToVL
	Low, High []mad.VLWeight
}

// ReadTables reads the tables of each port 0, and of every port with a link.
// port is the one that the fabric was read from.
func (f *Fabric) ReadTables(port transport.Port) ([]Tables, error) {
	a := newAsker(port)
	var all []Tables
	for _, p := range f.ports(func(p *Port) bool { return p.Number == 0 || p.Peer != nil }) {
		t := Tables{Port: p, PKeys: a.askPKeys(p)}
		// A base port 0 has no VLs.
		if p.Number != 0 || p.Node.switchInfo.EnhancedPort0 {
			t.SLToVL = a.askSLToVL(p)
			t.Low, t.High = a.askArbitration(p, 1, p.Info.VLArbLowCap), a.askArbitration(p, 3, p.Info.VLArbHighCap)
		}
		all = append(all, t)
	}
	return all, a.wait()
}

// addressed is the port's number in a modifier. Only a switch is told.
func (p *Port) addressed() uint32 {
	if p.Node.Type != ib.Switch {
		return 0
	}
	return uint32(p.Number)
}

func (a *asker) askPKeys(p *Port) []ib.PKey {
	size := int(p.Node.partitionCap)
	if p.addressed() != 0 {
		size = int(p.Node.switchInfo.PartitionEnforcementCap)
	}
	table := make([]ib.PKey, size+mad.PKeyBlockSize)
	for at := 0; at < size; at += mad.PKeyBlockSize {
		a.ask(p.route, p.addressed()<<16|uint32(at/mad.PKeyBlockSize), (*mad.PKeyBlock)(table[at:]))
	}
	return table[:size]
}

func (a *asker) askSLToVL(p *Port) []mad.SLToVL {
	inputs, end := 1, p
	if p.Node.Type == ib.Switch {
		inputs, end = len(p.Node.Ports), p.Node.Ports[0]
	}
	if !end.Info.CapMask.Has(mad.CapSLMapping) {
		return nil
	}
	tables := make([]mad.SLToVL, inputs)
	for in := range tables {
		a.ask(p.route, uint32(in)<<8|p.addressed(), &tables[in])
	}
	return tables
}

func (a *asker) askArbitration(p *Port, firstBlock int, capacity uint8) []mad.VLWeight {
	// A port with one VL has nothing to arbitrate.
	if p.Info.VLCap == ib.VLs1 {
		return nil
	}
	table := make([]mad.VLWeight, 2*mad.VLArbBlockSize)
	size := min(int(capacity), len(table))
	for at := 0; at < size; at += mad.VLArbBlockSize {
		a.ask(p.route, uint32(firstBlock+at/mad.VLArbBlockSize)<<16|p.addressed(), (*mad.VLArbBlock)(table[at:]))
	}
	return table[:size]
}
