package replica

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/test/expect"
)

const (
	firstSwitch, firstHost ib.GUID = 0x100, 0x200
	secretMKey                     = "M_Key!!!"
)

// chain has a host on port 1 of each switch, and the next switch on port 2. Each node's GUID is also its port's.
func chain(switches int) *fabric.InForce {
	f := fabric.NewInForce(fabric.New())
	add := func(guid ib.GUID, kind ib.NodeType, ports, own ib.PortNum) {
		f.Add(fabric.Node{Info: mad.NodeInfo{NodeGUID: guid, Type: kind, NumPorts: ports}, Description: mad.NodeDescription{'n', byte(guid)}}, &mad.SwitchInfo{LinearFDBCap: 99})
		id := f.FindPort(guid, own)
		p := f.Port(id)
		p.IsEnd, p.GUID, p.PKeys = true, guid, []ib.PKey{0xffff, 0, 5}
		p.Info = mad.PortInfo{LID: ib.LID(guid), State: ib.StateActive, MKey: 0x4d5f4b6579212121}
		f.SetReady(id, true)
	}
	cable := func(a, b fabric.PortID) { f.Port(a).Peer, f.Port(b).Peer = b, a }
	for i := range ib.GUID(switches) {
		add(firstSwitch+i, ib.Switch, 3, 0)
		add(firstHost+i, ib.Adapter, 2, 1)
		if cable(f.FindPort(firstSwitch+i, 1), f.FindPort(firstHost+i, 1)); i > 0 {
			cable(f.FindPort(firstSwitch+i-1, 2), f.FindPort(firstSwitch+i, 3))
		}
	}
	f.Local = f.FindPort(firstHost, 1)
	return f
}

// facts are what a copy keeps, without the IDs.
func facts(f *fabric.InForce) (all []any) {
	for id, p := range f.AllPorts() {
		info, peer := p.Info, ib.NodePort{}
		if info.MKey = 0; p.Peer != fabric.NoPort {
			peer = f.NameOf(p.Peer)
		}
		all = append(all, f.NodeOf(id).Info, f.NodeOf(id).Description, p.Num, p.GUID, p.IsEnd, f.Ready(id), p.FDR10.Active, peer, mad.Marshal(&info), p.PKeys, p.VLTables)
	}
	for _, sw := range f.Switches {
		if all = append(all, mad.Marshal(&sw.Info)); len(sw.LFT.Entries) > 0 && len(sw.LFT.Unknown()) == 0 {
			all = append(all, sw.LFT.Entries)
		}
	}
	return all
}

func changeSomething(f *fabric.InForce, random *rand.Rand) {
	at, n := random.IntN(len(f.Switches)), random.IntN(4)
	sw, id := &f.Switches[at], f.FindPort(firstHost+ib.GUID(at), 1)
	switch p := f.Port(id); random.IntN(8) {
	case 0:
		p.PKeys = [][]ib.PKey{nil, {}, {0x7fff}, {0, 0x8001}}[n]
	case 1:
		p.Info.LID, p.FDR10.Active = p.Info.LID^0x1000, n > 1
	case 2:
		f.SetReady(id, n > 1)
	case 3:
		f.Port(p.Peer).VLTables = &fabric.VLTables{HasSLToVL: true, SLToVL: mad.SLToVL{ib.VL(n)}, FromPort0: mad.SLToVL{1}}
	case 4:
		f.NodeOf(id).Description[2]++
	case 5:
		sw.Info.LinearFDBTop++
	case 6:
		sw.LFT = fabric.LFT{Entries: slices.Repeat([]ib.PortNum{ib.PortNum(n)}, 1+random.IntN(2*mad.LinearBlockSize))}
		sw.LFT.Confirm(0)
	default:
		sw.LFT.Confirm(1)
	}
}

func TestTheModelReadsBackAfterEachChange(t *testing.T) {
	f, random := chain(3), rand.New(rand.NewPCG(1, 2))
	var model Model
	var snapshot *fabric.Snapshot
	for step := range 100 {
		snapshot = snapshot.Next(f, fabric.Everything)
		section := model.Section(snapshot)
		got, err := ReadModel(section, firstHost+2)
		expect.NoError(t, err)
		if diff := cmp.Diff(facts(f), facts(got)); diff != "" {
			t.Fatalf("step %d (-master +copy):\n%s", step, diff)
		}
		if got.Local != got.FindPort(firstHost+2, 1) || got.Switches[0].Route != "\x01\x03\x03" {
			t.Fatalf("it is not as the standby sees it: the route to the far switch is %v", got.Switches[0].Route)
		}
		if bytes.Contains(textOf(t, section), []byte(secretMKey)) {
			t.Fatal("it has an M_Key")
		}
		changeSomething(f, random)
	}
}

func TestAModelThatMakesNoSenseIsRefused(t *testing.T) {
	s := fabric.NewSnapshot(chain(2))
	first, second := formatSwitch(s, &s.Switches[0]), formatSwitch(s, &s.Switches[1])
	apart := chain(2)
	apart.Port(apart.FindPort(firstSwitch, 2)).Peer = fabric.NoPort
	for name, content := range map[string][]byte{
		"cut short":               first[:len(first)-1],
		"an unknown record":       slices.Concat(first, []byte("?")),
		"a port without a node":   appendPort(nil, s, s.Local),
		"a port twice":            appendPort(slices.Clone(first), s, s.Local),
		"switches out of order":   slices.Concat(second, first),
		"a cable with one end":    slices.Concat(formatSwitch(fabric.NewSnapshot(apart), &apart.Switches[0]), second),
		"a host's LFT":            appendLFT(slices.Clone(first), firstHost, nil),
		"an LFT beyond every LID": appendLFT(slices.Clone(first), firstSwitch, make([]ib.PortNum, int(ib.MaxUnicastLID)+2)),
	} {
		if _, err := ReadModel(NewSection([]Part{NewPart(content)}), firstHost); err == nil {
			t.Errorf("%s is taken", name)
		}
	}
	_, err := ReadModel(NewSection([]Part{NewPart(first)}), firstHost+1)
	expect.Error(t, err, "lacks this manager's port")
}

func FuzzReadModel(f *testing.F) {
	model, random := chain(2), rand.New(rand.NewPCG(1, 2))
	for range 30 {
		changeSomething(model, random)
	}
	s := fabric.NewSnapshot(model)
	f.Add(appendLFT(formatSwitch(s, &s.Switches[0]), firstSwitch, []ib.PortNum{0, 1, 2}), formatSwitch(s, &s.Switches[1]))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		section := NewSection([]Part{NewPart(first), NewPart(second)})
		var got *fabric.InForce
		var err error
		// The record of a node stands for up to 255 ports.
		if cost := allocated(func() { got, err = ReadModel(section, firstHost) }); cost > 4<<20+2048*uint64(len(first)+len(second)) {
			t.Fatalf("it takes %d bytes", cost)
		}
		if err != nil {
			return
		}
		for id, p := range got.AllPorts() {
			if p.Peer != fabric.NoPort && got.Port(p.Peer).Peer != id {
				t.Fatalf("the cable of %s has one end", got.PortName(id))
			}
		}
		view := fabric.NewSnapshot(got)
		for _, id := range view.Ends {
			lid := view.LIDs(id).Base
			if view.Walk(view.Local, id, lid, func(fabric.PortID) {}); view.ByLID(lid) != id {
				t.Fatalf("LID %d has two owners", lid)
			}
		}
	})
}
