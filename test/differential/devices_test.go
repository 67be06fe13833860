package differential_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

// tenants has A as a full member of the default partition. B, C and E are limited ones, so
// B and C meet only in red, and E reaches the full members alone.
const tenants = `
Default=0x7fff, ipoib: ALL, SELF=full, 0x201=full, 0x1000=full;
red=0x10, ipoib, mtu=4, sl=1: 0x201=full, 0x301=full, 0x401, 0x501, 0x701=full;
blue=0x120, sl=2: 0x201, 0x401=full, 0x502=full, 0x801;
`

var askers = []asker{trusted(hostA), trusted(hostE), untrusted(hostA), untrusted(hostB), untrusted(hostE)}

// lids lists the last LID of each port, and some that are not in use.
func (s setup) lids() []ib.LID {
	lids := []ib.LID{0, 3, ib.MinMulticastLID}
	for _, e := range ends {
		lids = append(lids, s.lidsOf(e).Last())
	}
	return lids
}

// portNumbers lists the ports that go by a LID, and one more.
func portNumbers(lid ib.LID) []ib.PortNum {
	switch lid {
	case switch1.lid:
		return []ib.PortNum{0, 1, 2, 3, 4, 5, 6, 8, 9}
	case switch2.lid:
		return []ib.PortNum{0, 1, 2, 3, 4, 17, 18, 19}
	default:
		return []ib.PortNum{0, 1, 2}
	}
}

// onEachLID runs queries about each LID: from each asker on weft's simulator, and from E on ibsim.
func onEachLID(t *testing.T, rules []rule, queries func(p *pair, from asker, lid ib.LID)) {
	for name, s := range map[string]setup{
		"ibsim":    {partitions: tenants, options: vlsByType},
		"weft sim": {partitions: tenants, options: vlsByType, hardware: mixedHardware, lmc: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, who := newPair(t, s, rules...), askers
			if s.hardware == nil {
				who = []asker{trusted(hostE), untrusted(hostE)}
			}
			for _, from := range who {
				for _, lid := range s.lids() {
					queries(p, from, lid)
				}
			}
		})
	}
}

func TestNodeRecords(t *testing.T) {
	t.Parallel()
	onEachLID(t, []rule{seesAll}, func(p *pair, from asker, lid ib.LID) {
		p.query(from, &mad.NodeRecord{LID: lid}, mad.RecordLID)
		p.query(from, &mad.SwitchInfoRecord{LID: lid}, mad.RecordLID)
		p.query(from, &mad.SMInfoRecord{LID: lid}, mad.RecordLID)
	})
}

func TestPortInfoRecords(t *testing.T) {
	t.Parallel()
	const port = 1 << 1
	onEachLID(t, []rule{seesAll, hidesSwitch, showsOwnPort}, func(p *pair, from asker, lid ib.LID) {
		for _, number := range portNumbers(lid) {
			p.query(from, &mad.PortInfoRecord{LID: lid, Port: number}, mad.RecordLID|port)
			p.query(from, &mad.PortInfoRecord{LID: lid, Port: number, Options: mad.OptionExtendedSpeeds}, mad.RecordLID|port|mad.PortInfoRecordOptions)
		}
	})
}

func TestLinkRecords(t *testing.T) {
	t.Parallel()
	onEachLID(t, []rule{seesAll, hidesSwitch, showsLinks}, func(p *pair, from asker, lid ib.LID) {
		p.query(from, &mad.LinkRecord{FromLID: lid}, mad.LinkFromLID)
		p.query(from, &mad.LinkRecord{ToLID: lid}, mad.LinkToLID)
		p.query(from, &mad.LinkRecord{FromLID: lid, ToLID: switch2.lid}, mad.LinkFromLID|mad.LinkToLID)
		for _, number := range portNumbers(lid) {
			p.query(from, &mad.LinkRecord{FromLID: lid, FromPort: number}, mad.LinkFromLID|mad.LinkFromPort)
			p.query(from, &mad.LinkRecord{ToLID: lid, ToPort: number}, mad.LinkToLID|mad.LinkToPort)
		}
	})
}

func TestForwardingRecords(t *testing.T) {
	t.Parallel()
	onEachLID(t, []rule{seesAll}, func(p *pair, from asker, lid ib.LID) {
		for block := range uint16(3) {
			p.query(from, &mad.LinearTableRecord{LID: lid, Block: block}, mad.RecordLID|mad.LinearTableRecordBlock)
		}
	})
}

func TestPKeyTableRecords(t *testing.T) {
	t.Parallel()
	onEachLID(t, []rule{seesAll, realBlocks, noInterSwitchKeys}, func(p *pair, from asker, lid ib.LID) {
		for _, number := range portNumbers(lid) {
			for _, block := range []uint16{0, 1, 4} {
				p.query(from, &mad.PKeyTableRecord{LID: lid, Port: number, Block: block}, mad.RecordLID|mad.PKeyTableRecordPort|mad.PKeyTableRecordBlock)
			}
		}
	})
}

func TestLaneRecords(t *testing.T) {
	t.Parallel()
	onEachLID(t, []rule{seesAll, hidesSwitch, showsOwnPort}, func(p *pair, from asker, lid ib.LID) {
		numbers := portNumbers(lid)
		// OpenSM reads outside its tables when it is asked for the map of a port that a switch does not have.
		present := numbers[:len(numbers)-1]
		for _, out := range present {
			for _, in := range []ib.PortNum{0, present[len(present)-1]} {
				p.query(from, &mad.SLToVLRecord{LID: lid, In: in, Out: out}, mad.RecordLID|mad.SLToVLRecordIn|mad.SLToVLRecordOut)
			}
		}
		for _, out := range numbers {
			for block := range uint8(5) {
				p.query(from, &mad.VLArbRecord{LID: lid, Port: out, Block: block}, mad.RecordLID|mad.VLArbRecordPort|mad.VLArbRecordBlock)
			}
		}
	})
}
