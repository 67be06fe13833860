package plan_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
)

type host struct {
	lid    ib.LID
	active bool
}

// star is hosts with the GUIDs 1, 2, … on one switch, whose GUID is 1000 and whose LID is its highest.
func star(highest ib.LID, hosts ...host) *fabric.Fabric {
	f := fabric.New()
	add := func(guid ib.GUID, kind ib.NodeType, info mad.PortInfo) {
		node := f.Add(fabric.Node{Info: mad.NodeInfo{NodeGUID: guid, Type: kind}}, &mad.SwitchInfo{LinearFDBCap: uint16(highest) + 1})
		p := f.Port(f.Node(node).Port0)
		p.IsEnd, p.GUID, p.Info = true, guid, info
	}
	for i, h := range hosts {
		info := mad.PortInfo{LID: h.lid, State: ib.StateInit}
		if h.active {
			info.State = ib.StateActive
		}
		add(ib.GUID(i+1), ib.Adapter, info)
	}
	add(1000, ib.Switch, mad.PortInfo{LID: highest})
	return f
}

func TestWhoGetsWhichLID(t *testing.T) {
	for name, c := range map[string]struct {
		hosts  []host
		lidMap plan.LIDMap
		lmc    ib.LMC
		want   []ib.LID
	}{
		"a valid LID is kept":           {[]host{{7, false}, {9, true}}, nil, 0, []ib.LID{7, 9}},
		"invalid ones are not":          {[]host{{0xffff, true}, {0xc001, false}, {16, true}}, nil, 0, []ib.LID{1, 2, 3}},
		"a LID in use beats the book":   {[]host{{7, true}, {0, false}}, plan.LIDMap{1: {Base: 5}, 2: {Base: 7}}, 0, []ib.LID{7, 1}},
		"the book beats an idle LID":    {[]host{{7, false}}, plan.LIDMap{1: {Base: 5}}, 0, []ib.LID{5}},
		"the book settles a duplicate":  {[]host{{7, true}, {7, true}}, plan.LIDMap{2: {Base: 7}}, 0, []ib.LID{1, 7}},
		"use settles a duplicate":       {[]host{{7, false}, {7, true}}, nil, 0, []ib.LID{1, 7}},
		"an absent port keeps its LID":  {[]host{{0, false}, {3, false}}, plan.LIDMap{50: {Base: 1}, 51: {Base: 3}}, 0, []ib.LID{2, 4}},
		"until there is no other":       {[]host{{0, false}, {0, false}}, plan.LIDMap{50: {Base: 4, LMC: 2}}, 2, []ib.LID{8, 4}},
		"a LID must be aligned for LMC": {[]host{{5, true}, {6, true}}, nil, 1, []ib.LID{2, 6}},
	} {
		var faults fault.List
		var got []ib.LID
		lids := plan.LIDs(star(15, c.hosts...), &plan.Policy{LMC: c.lmc}, nil, c.lidMap, false, &faults)
		for i := range c.hosts {
			got = append(got, lids[ib.GUID(i+1)].Base)
		}
		if !slices.Equal(got, c.want) || faults.Blocks() {
			t.Errorf("%s: got %v, want %v; %v", name, got, c.want, faults)
		}
	}
}

func TestLIDsAreValidUniqueAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anyLID, anyLMC := rapid.Map(rapid.IntRange(0, 70), func(n int) ib.LID { return ib.LID(n) }), rapid.SampledFrom([]ib.LMC{0, 1, 3})
		hosts := make([]host, rapid.IntRange(1, 20).Draw(t, "hosts"))
		for i := range hosts {
			hosts[i] = host{anyLID.Draw(t, "held"), rapid.Bool().Draw(t, "active")}
		}
		lidMap := plan.LIDMap{}
		for _, guid := range rapid.SliceOf(rapid.IntRange(1, 30)).Draw(t, "booked") {
			lidMap[ib.GUID(guid)] = ib.LIDRange{Base: anyLID.Draw(t, "base"), LMC: anyLMC.Draw(t, "size")}
		}
		f, policy := star(63, hosts...), &plan.Policy{LMC: anyLMC.Draw(t, "lmc")}
		var faults fault.List
		first := plan.LIDs(f, policy, nil, lidMap, rapid.Bool().Draw(t, "reassign"), &faults)

		owned, without := map[ib.LID]bool{}, 0
		for id, p := range f.AllPorts() {
			r := first[p.GUID]
			if p.Info.LID = r.Base; r.Base == 0 {
				without++
				continue
			}
			for lid := r.Base; lid <= r.Last(); lid++ {
				if !r.IsValid() || lid > 63 || owned[lid] {
					t.Fatalf("port %d has %+v in %+v", id, r, first)
				}
				owned[lid] = true
			}
		}
		faults = slices.DeleteFunc(faults, func(f fault.Fault) bool { return f.Code == fault.LIDChanged })
		if without != len(faults) || without > 0 && policy.LMC == 0 {
			t.Fatalf("%d ports have no LID: %v", without, faults)
		}
		if second := plan.LIDs(f, policy, nil, first, false, &faults); !maps.Equal(first, second) {
			t.Fatalf("%+v became %+v", first, second)
		}
	})
}
