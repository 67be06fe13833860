package sim_test

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

func TestLastModifierAndTheNext(t *testing.T) {
	r := newRig(t, nil)
	for _, c := range []struct {
		route     mad.Route
		attr      mad.AttrID
		good, bad uint32
		rule      sim.Rule
	}{
		{toB, mad.AttrNodeInfo, 0, 1, sim.RuleModifier},
		{toB, mad.AttrNodeDescription, 0, 1, sim.RuleModifier},
		{toS1, mad.AttrSwitchInfo, 0, 1, sim.RuleModifier},
		{toS1, mad.AttrPortInfo, 4, 5, sim.RuleModifier},
		{toB, mad.AttrPortInfo, 0, 0x101, sim.RuleModifier},
		{toS1, mad.AttrExtPortInfo, 4, 5, sim.RuleModifier},
		{toB, mad.AttrGUIDInfo, 3, 4, sim.RuleTableSize},
		{toB, mad.AttrPKeyTable, 9<<16 | 3, 4, sim.RuleTableSize},
		{toS1, mad.AttrPKeyTable, 4 << 16, 4<<16 | 1, sim.RuleTableSize},
		{toS1, mad.AttrPKeyTable, 0, 5 << 16, sim.RuleModifier},
		{toS1, mad.AttrSLToVL, 4<<8 | 4, 5<<8 | 4, sim.RuleModifier},
		{toS1, mad.AttrSLToVL, 4, 0x30000, sim.RuleModifier},
		{toB, mad.AttrVLArbitration, 3 << 16, 4 << 16, sim.RuleTableSize},
		{toS1, mad.AttrVLArbitration, 1<<16 | 1, 1, sim.RuleModifier},
		{toS1, mad.AttrVLArbitration, 1<<16 | 4, 1 << 16, sim.RuleTableSize},
		{toS1, mad.AttrLinearTable, 767, 768, sim.RuleTableSize},
		{toS1, mad.AttrMulticastTable, 127, 128, sim.RuleTableSize},
		{toS1, mad.AttrMulticastTable, 0, 1 << 28, sim.RuleTableSize},
	} {
		for modifier, want := range map[uint32]mad.Status{c.good: mad.StatusOK, c.bad: mad.StatusInvalidField} {
			reply, _ := r.exchange(transport.Directed(), mad.NewDirectedSMP(c.route, mad.MethodGet, c.attr, modifier))
			if reply.Status != want {
				t.Errorf("attribute %#x with modifier %#x: %v, want %v", c.attr, modifier, reply.Status, want)
			}
		}
		r.expect(c.rule)
	}
}

func TestErrorStatuses(t *testing.T) {
	r := newRig(t, nil)
	for name, c := range map[string]struct {
		change func(*mad.SMP)
		want   mad.Status
	}{
		"base version":      {func(p *mad.SMP) { p.BaseVersion = 2 }, mad.StatusBadVersion},
		"class version":     {func(p *mad.SMP) { p.ClassVersion = 2 }, mad.StatusBadVersion},
		"method":            {func(p *mad.SMP) { p.Method = mad.MethodGetTable }, mad.StatusUnsupportedMethod},
		"read-only":         {func(p *mad.SMP) { p.Method = mad.MethodSet }, mad.StatusUnsupportedAttribute},
		"unknown attribute": {func(p *mad.SMP) { p.Attr = 0x99 }, mad.StatusUnsupportedAttribute},
		"not a switch":      {func(p *mad.SMP) { p.Attr = mad.AttrLinearTable }, mad.StatusUnsupportedAttribute},
		"no manager":        {func(p *mad.SMP) { p.Attr = mad.AttrSMInfo }, mad.StatusUnsupportedAttribute},
	} {
		request := mad.NewDirectedSMP(toB, mad.MethodGet, mad.AttrNodeInfo, 0)
		c.change(&request)
		reply, _ := r.exchange(transport.Directed(), request)
		equal(t, name, reply.Status, c.want)
	}
	r.expect(slices.Repeat([]sim.Rule{sim.RuleHeader}, 4)...)
}

func roundTrip[T comparable, P interface {
	*T
	mad.Attribute
}](r *rig, route mad.Route, modifier, neighbour uint32, written, want T) {
	r.t.Helper()
	var before, after, got T
	r.get(route, neighbour, P(&before))
	r.set(route, modifier, P(&written))
	r.get(route, modifier, P(&got))
	r.get(route, neighbour, P(&after))
	equal(r.t, "the reply to a Set", written, want)
	equal(r.t, "the block", got, want)
	equal(r.t, "another block", after, before)
}

func TestTablesKeepWhatFits(t *testing.T) {
	r := newRig(t, nil)
	roundTrip(r, toB, 2, 0, mad.PKeyBlock{31: 0x8005}, mad.PKeyBlock{31: 0x8005})
	equal(t, "the keys", len(r.node("B").Ports[1].PKeys), 96)
	roundTrip(r, toB, 0, 1, mad.GUIDBlock{1, 2}, mad.GUIDBlock{r.node("B").Ports[1].GUID, 2})
	roundTrip(r, toS1, 3<<8|1, 1<<8|3, mad.SLToVL{15: 7}, mad.SLToVL{15: 7})
	roundTrip(r, toS1, 3<<16|1, 1<<16|1, mad.VLArbBlock{7: {VL: 1, Weight: 9}, 8: {Weight: 1}}, mad.VLArbBlock{7: {VL: 1, Weight: 9}})
	roundTrip(r, toS1, 5, 4, mad.MulticastBlock{0xffff}, mad.MulticastBlock{0x1f})
	roundTrip(r, toS1, 5, 4, mad.MulticastBlock{}, mad.MulticastBlock{})
	roundTrip(r, toS1, 700, 699, mad.LinearBlock{4, ib.NoRoute}, mad.LinearBlock{4, ib.NoRoute})
	r.expect()
	roundTrip(r, toS1, 0, 1<<16, mad.PKeyBlock{7: 1, 8: 2}, mad.PKeyBlock{7: 1})
	r.set(toS1, 0, &mad.LinearBlock{5})
	r.expect(sim.RuleTableSize, sim.RuleNoSuchPort)
}

func TestTableTops(t *testing.T) {
	r := newRig(t, func(p *sim.Profile) { p.LinearFDBCap = 128 })
	r.set(toS1, 0, &mad.SwitchInfo{LinearFDBTop: 127, MulticastFDBTop: 0xcfff})
	for _, info := range []mad.SwitchInfo{{LinearFDBTop: 128}, {MulticastFDBTop: 0xd000}, {MulticastFDBTop: 5}} {
		equal(t, "the status", r.try(mad.MethodSet, toS1, 0, &info), mad.StatusInvalidField)
		equal(t, "the top in the refusal", info.LinearFDBTop, 127)
		r.expect(sim.RuleTableSize)
	}
	var block mad.LinearBlock
	r.get(toS1, 1, &block)
	if !slices.Equal(block[:], r.node("S1").LFT[64:]) || len(slices.Compact(block[:])) < 10 {
		t.Errorf("an unwritten block should read as the garbage that packets see: %v", block)
	}
}

func TestCounters(t *testing.T) {
	r := newRig(t, nil).bringUp()
	ask := func(method mad.Method, selection uint16) mad.CounterValues {
		values, request := mad.CounterValues{Set: &mad.CounterSets[0], Port: 1, Select: selection}, make([]byte, mad.Size)
		mad.Encode(&mad.Header{BaseVersion: 1, Class: mad.ClassPerformance, ClassVersion: 1, Method: method, Attr: values.ID()}, request)
		mad.Encode(&values, request[mad.PerformanceHeaderSize:])
		must(t, r.manager.Send(transport.Packet{Peer: transport.Address{LID: lidB, QP: ib.QP1}, MAD: request}))
		_, reply := r.receive(r.manager)
		must(t, mad.Decode(&values, reply.MAD[mad.PerformanceHeaderSize:]))
		return values
	}
	const symbolErrors, recoveries, packetsIn = 0, 1, 15
	for _, name := range []string{"symbolerrorcounter", "LinkErrorRecoveryCounter"} {
		_, err := r.SetCounter("B", 1, "PortCounters", name, 1000)
		must(t, err)
	}
	first, second := ask(mad.MethodGet, 0xffff), ask(mad.MethodSet, 1<<symbolErrors)
	equal(t, "symbol errors", first.Values[symbolErrors], 1000)
	equal(t, "cleared symbol errors", second.Values[symbolErrors], 0)
	equal(t, "a full counter", second.Values[recoveries], 255)
	equal(t, "packets received", second.Values[packetsIn], first.Values[packetsIn]+1)
}
