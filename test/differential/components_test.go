package differential_test

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

// spoilt is a record with the last bit of one component inverted.
func spoilt(record mad.Attribute, component int) mad.Attribute {
	c, encoded := mad.Components(record)[component], mad.Marshal(record)
	bit := c.Offset + c.Bits - 1
	if c.Bits > 128 {
		// A name ends at its first zero.
		bit = c.Offset + 7
	}
	encoded[bit/8] ^= 0x80 >> (bit % 8)
	return decodeLike(record, encoded)
}

// eachComponent finds one record, and then asks for it with each further component: once as
// it is, and once changed. ignored are the components that OpenSM does not compare.
func (p *pair) eachComponent(from asker, known mad.Attribute, identity mad.ComponentMask, ignored []int, skipped ...int) {
	p.t.Helper()
	found := p.query(from, known, identity).records
	if len(found) != 1 {
		p.t.Fatalf("%s matches %d records", recordText(known), len(found))
	}
	for component := range mad.Components(known) {
		if slices.Contains(skipped, component) {
			continue
		}
		mask := identity | 1<<component
		p.query(from, found[0], mask)
		var once []rule
		if slices.Contains(ignored, component) {
			once = append(once, rule{ignoredComponents, nothing})
		}
		p.query(from, spoilt(found[0], component), mask, once...)
	}
}

func span(first, last int) (numbers []int) {
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func TestComponentsOfDevices(t *testing.T) {
	t.Parallel()
	p, from := newPair(t, setup{options: vlsByType, hardware: mixedHardware}), trusted(hostA)
	p.eachComponent(from, &mad.NodeRecord{LID: hostD2.lid}, 0b1, []int{1})
	p.eachComponent(from, &mad.PortInfoRecord{LID: hostC.lid, Port: 1}, 0b11, []int{19, 30, 43, 44, 46, 50, 51, 52, 56})
	p.eachComponent(from, &mad.SwitchInfoRecord{LID: switch1.lid}, 0b1, span(1, 20))
	// Component 4 is the activity count.
	p.eachComponent(from, &mad.SMInfoRecord{LID: manager.lid}, 0b1, []int{1, 3}, 4)
	p.eachComponent(from, &mad.LinkRecord{FromLID: hostD2.lid}, 0b1, nil)
	p.eachComponent(from, &mad.LinearTableRecord{LID: switch1.lid}, 0b11, span(2, 3))
	// Component 1 is the block, which TestPKeyTableRecords varies.
	p.eachComponent(from, &mad.PKeyTableRecord{LID: hostA.lid}, 0b11, span(3, 4), 1)
	p.eachComponent(from, &mad.SLToVLRecord{LID: switch1.lid, In: 2, Out: 3}, 0b111, span(3, 4))
	p.eachComponent(from, &mad.VLArbRecord{LID: switch1.lid, Port: 2, Block: 1}, 0b111, span(3, 4))
	p.eachComponent(from, &mad.GUIDInfoRecord{LID: hostA.lid}, 0b11, span(2, 3))
}

// The stock tools and the kernel search without a LID.
func TestSearches(t *testing.T) {
	t.Parallel()
	const nodeType, nodeGUID, localPort, baseLID = 1 << 4, 1 << 7, 1 << 12, 1 << 5
	p := newPair(t, setup{partitions: tenants}, seesAll)
	for _, from := range askers {
		for _, e := range ends {
			p.query(from, &mad.NodeRecord{Info: mad.NodeInfo{PortGUID: e.guid}}, mad.NodeRecordPortGUID)
			p.query(from, &mad.NodeRecord{Info: mad.NodeInfo{NodeGUID: e.guid &^ 3, LocalPort: e.port}}, nodeGUID|localPort)
			p.query(from, &mad.NodeRecord{Description: mad.Describe(e.node), Info: mad.NodeInfo{LocalPort: e.port}}, mad.NodeRecordDescription|localPort)
			p.query(from, &mad.PortInfoRecord{LID: e.lid, Info: mad.PortInfo{LID: e.lid}}, baseLID)
		}
		p.query(from, &mad.SMInfoRecord{}, 0)
		p.query(from, &mad.SwitchInfoRecord{}, 0)
		for _, modifier := range []uint32{0, mad.AnyCapabilitiesModifier} {
			q := from.request(mad.MethodGetTable, &mad.PortInfoRecord{Info: mad.PortInfo{CapMask: mad.CapIsSM}}, mad.PortInfoRecordCapMask)
			q.modifier = modifier
			p.compare(q)
		}
	}
	for kind := range ib.NodeType(5) {
		p.query(untrusted(hostE), &mad.NodeRecord{Info: mad.NodeInfo{Type: kind}, Description: mad.Describe("S1")}, nodeType|mad.NodeRecordDescription)
	}
	p.query(untrusted(hostE), &mad.LinearTableRecord{}, 0)
}
