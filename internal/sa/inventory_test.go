package sa_test

import (
	"fmt"
	"strings"
	"testing"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	published "weft/internal/subnet"
)

func TestNodeRecords(t *testing.T) {
	s := newSubnet(t, setup{lmc: 1})
	second := s.port("H1", 2)
	for want, c := range map[string]struct {
		query mad.NodeRecord
		mask  mad.ComponentMask
	}{
		"H0/1 A/0 H1/1 H1/2 H2/1 B/0 R/1": {},
		"A/0 B/0":                         {mad.NodeRecord{Info: mad.NodeInfo{Type: ib.Switch}}, 1 << 4},
		"H1/1 H1/2":                       {mad.NodeRecord{Description: mad.Describe("H1")}, 1 << 14},
		"H1/2":                            {mad.NodeRecord{Info: mad.NodeInfo{PortGUID: second.GUID}}, mad.NodeRecordPortGUID},
		"H2/1":                            {mad.NodeRecord{LID: s.lid("H2") + 1}, mad.NodeRecordLID},
		"":                                {mad.NodeRecord{LID: s.lid("H2"), Info: mad.NodeInfo{PortGUID: second.GUID}}, mad.NodeRecordLID | mad.NodeRecordPortGUID},
	} {
		got := map[string]bool{}
		for _, r := range table(s, c.query, c.mask) {
			got[fmt.Sprintf("%v/%d", &r.Description, r.Info.LocalPort)] = true
			if p := s.port(r.Description.String(), r.Info.LocalPort); r.LID != p.Info.LID || r.Info.PortGUID != p.GUID {
				t.Errorf("%+v is not its port's", r)
			}
		}
		for name := range strings.FieldsSeq(want) {
			if !got[name] {
				t.Errorf("%s is missing from %v", name, got)
			}
		}
		if len(got) != len(strings.Fields(want)) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestADescriptionEndsAtItsFirstZero(t *testing.T) {
	s := newSubnet(t, setup{})
	s.NodeOf(s.id("H0", 1)).Description[40] = 'x'
	expect(t, "records", len(table(s, mad.NodeRecord{Description: mad.Describe("H0")}, mad.NodeRecordDescription)), 1)
}

func TestPortInfoRecords(t *testing.T) {
	s := newSubnet(t, setup{})
	if got := table(s, mad.PortInfoRecord{LID: s.lid("A")}, mad.PortInfoRecordLID); len(got) != 5 ||
		got[3].Port != 3 || got[3].Info.NeighborMTU != ib.MTU1024 || got[4].Info != (mad.PortInfo{State: ib.StateDown, PhysState: ib.PhysPolling}) {
		t.Errorf("a switch's ports are %+v", got)
	}
	c, isSM := s.from("H2"), mad.PortInfoRecord{Info: mad.PortInfo{CapMask: mad.CapIsSM}}
	name := func(r mad.PortInfoRecord) string { return s.name(r.LID) }
	expect(t, "ports with IsSM and nothing else", list(ask(t, c, isSM, mad.PortInfoRecordCapMask), name), "")
	c.Modifier = mad.AnyCapabilitiesModifier
	expect(t, "ports with IsSM", list(ask(t, c, isSM, mad.PortInfoRecordCapMask), name), "H0")
}

func TestKeysAreForTheTrusted(t *testing.T) {
	s := newSubnet(t, setup{})
	s.port("H1", 1).Info.MKey = 42
	const mKey = 1 << 3
	plain, trusted, guess := s.from("H2"), s.from("H2").WithKey(saKey), mad.PortInfoRecord{LID: s.lid("H1"), Info: mad.PortInfo{MKey: 42}}
	expect(t, "an untrusted guess", len(ask(t, plain, guess, mKey)), 0)
	expect(t, "the untrusted are shown", ask(t, plain, guess, mad.RecordLID)[0].Info.MKey, 0)
	expect(t, "the default sa_key is shown", ask(t, trusted, guess, mad.RecordLID)[0].Info.MKey, 0)
	s.Rules.Key = 0x5ec
	trusted = s.from("H2").WithKey(s.Rules.Key)
	expect(t, "the trusted are shown", ask(t, trusted, guess, mKey)[0].Info.MKey, 42)
	expect(t, "the manager's key", ask(t, trusted, mad.SMInfoRecord{}, 0)[0].Info.Key, 0)
	_, err := satest.GetTable(plain, mad.PKeyTableRecord{}, 0)
	expect[error](t, "P_Key tables for the untrusted", err, mad.StatusRequestInvalid)
}

func TestSwitchAndManagerRecords(t *testing.T) {
	s := newSubnet(t, setup{})
	name := func(r mad.SwitchInfoRecord) string { return fmt.Sprint(s.name(r.LID), ":", r.Info.LinearFDBTop) }
	expect(t, "switches", list(table(s, mad.SwitchInfoRecord{}, 0), name), "A:7 B:7")
	expect(t, "by LID", list(table(s, mad.SwitchInfoRecord{LID: s.lid("B")}, mad.RecordLID), name), "B:7")
	expect(t, "by a host's LID", list(table(s, mad.SwitchInfoRecord{LID: s.lid("H0")}, mad.RecordLID), name), "")

	s.OtherManagers = []published.Manager{{Port: s.id("H1", 2), Info: mad.SMInfo{Priority: 9}}}
	manager := func(r mad.SMInfoRecord) string { return fmt.Sprint(s.name(r.LID), ":", r.Info.Priority) }
	const priority = 1 << 5
	expect(t, "managers", list(table(s, mad.SMInfoRecord{}, 0), manager), "H0:3 H1/2:9")
	expect(t, "by priority", list(table(s, mad.SMInfoRecord{Info: mad.SMInfo{Priority: 9}}, priority), manager), "H1/2:9")
	expect(t, "by LID", list(table(s, mad.SMInfoRecord{LID: s.lid("H0")}, mad.RecordLID), manager), "H0:3")
}

func TestLinkRecords(t *testing.T) {
	s := newSubnet(t, setup{lmc: 1})
	show := func(r mad.LinkRecord) string {
		return fmt.Sprintf("%s.%d>%s.%d", s.name(r.FromLID), r.FromPort, s.name(r.ToLID), r.ToPort)
	}
	expect(t, "directions of 6 cables", len(table(s, mad.LinkRecord{}, 0)), 12)
	expect(t, "from A", list(table(s, mad.LinkRecord{FromLID: s.lid("A")}, mad.LinkFromLID), show), "A.1>H0.1 A.2>H1.1 A.3>B.3")
	expect(t, "to H1's second LID", list(table(s, mad.LinkRecord{ToLID: s.lid("H1") + 1}, mad.LinkToLID), show), "A.2>H1.1")
	expect(t, "by ports", list(table(s, mad.LinkRecord{FromPort: 4, ToPort: 1}, mad.LinkFromPort|mad.LinkToPort), show), "B.4>R.1")
}

func TestForwardingRecords(t *testing.T) {
	s := newSubnet(t, setup{})
	blocks := table(s, mad.LinearTableRecord{LID: s.lid("A")}, mad.RecordLID)
	if len(blocks) != 1 || blocks[0].Table[s.lid("H2")] != 3 || blocks[0].Table[s.lid("A")] != 0 || blocks[0].Table[63] != ib.NoRoute {
		t.Errorf("A's table is %+v", blocks)
	}
	expect(t, "blocks above the top", len(table(s, mad.LinearTableRecord{Block: 1}, mad.LinearTableRecordBlock)), 0)

	expect(t, "multicast blocks without members", len(table(s, mad.MulticastTableRecord{}, 0)), 0)
	sw := &s.Switches[s.NodeOf(s.id("B", 0)).Switch]
	sw.Multicast = sw.Multicast.Edit(1)
	for block, cell := range []*mad.MulticastBlock{{}, {5: 0b110}, {}} {
		sw.Multicast.Record(fabric.MulticastCell{Block: uint16(block)}, cell)
	}
	show := func(r mad.MulticastTableRecord) string {
		return fmt.Sprintf("%s.%d=%b", s.name(r.LID), r.Block, r.Table[5])
	}
	expect(t, "blocks in use", list(table(s, mad.MulticastTableRecord{}, 0), show), "B.0=0 B.1=110")
	expect(t, "by block", list(table(s, mad.MulticastTableRecord{Block: 1}, mad.MulticastTableRecordBlock), show), "B.1=110")
	expect(t, "by position", list(table(s, mad.MulticastTableRecord{Position: 1}, mad.MulticastTableRecordPosition), show), "")
}

func TestPortTableRecords(t *testing.T) {
	s := newSubnet(t, setup{partitions: "Default=0x7fff: ALL=full; one=1: $H1=limited;"})
	keys := ask(t, s.from("H2").WithKey(s.Rules.Key), mad.PKeyTableRecord{LID: s.lid("H1"), Port: 9}, mad.RecordLID|mad.PKeyTableRecordBlock|mad.PKeyTableRecordPort)
	if len(keys) != 1 || keys[0].Port != 1 || keys[0].Table != (mad.PKeyBlock{0xffff, 1}) {
		t.Errorf("H1's keys are %v", keys)
	}

	s.port("A", 0).VLTables = &fabric.VLTables{SLToVL: mad.SLToVL{1}, FromPort0: mad.SLToVL{2}}
	s.port("A", 3).VLTables = &fabric.VLTables{SLToVL: mad.SLToVL{3}, Arbitration: [4]mad.VLArbBlock{2: {{VL: 1, Weight: 64}}}}
	show := func(r mad.SLToVLRecord) string { return fmt.Sprintf("%d>%d=%d", r.In, r.Out, r.Table[0]) }
	const in, out = mad.RecordLID | mad.SLToVLRecordIn, mad.RecordLID | mad.SLToVLRecordOut
	expect(t, "to port 0", list(table(s, mad.SLToVLRecord{LID: s.lid("A")}, out), show), "0>0=2 1>0=1 2>0=1 3>0=1 4>0=1")
	expect(t, "from port 1", list(table(s, mad.SLToVLRecord{LID: s.lid("A"), In: 1}, in), show), "1>0=1 1>1=0 1>2=0 1>3=3 1>4=0")
	expect(t, "from no port", list(table(s, mad.SLToVLRecord{LID: s.lid("A"), In: 255}, in), show), "")
	expect(t, "a host", list(table(s, mad.SLToVLRecord{LID: s.lid("H1"), In: 1, Out: 1}, in|out), show), "0>0=0")

	weight := func(r mad.VLArbRecord) string { return fmt.Sprintf("%d=%d", r.Block, r.Table[0].Weight) }
	expect(t, "arbitration", list(table(s, mad.VLArbRecord{LID: s.lid("A"), Port: 3}, mad.RecordLID|mad.VLArbRecordPort), weight), "1=0 2=0 3=64 4=0")
}

// Linux joins as a send-only full member only if bit 12 says that it may.
func TestClassPortInfo(t *testing.T) {
	s := newSubnet(t, setup{})
	bits := func() string {
		info, err := satest.Get(s.from("H2"), mad.ClassPortInfo{}, 0)
		must(t, err)
		return fmt.Sprintf("multicast %d, QoS %d, send-only full %d, top %d", info.CapMask>>9&1, info.CapMask2>>1&1, info.CapMask2>>12&1, info.CapMask2>>3&1)
	}
	expect(t, "by default", bits(), "multicast 1, QoS 0, send-only full 1, top 1")
	s.Policy.QoS, s.Rules.DisableMulticast, s.Policy.WithoutMulticastTop = true, true, true
	expect(t, "with other options", bits(), "multicast 0, QoS 1, send-only full 1, top 0")
}
