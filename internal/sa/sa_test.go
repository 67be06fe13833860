package sa_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/transport"
)

// Only the cable between the switches is slow, and it has a small MTU too.
const topology = `
Ca 1 "H0"
[1] "A"[1] # lid 0 lmc 0 "A" lid 0 4xNDR

Ca 2 "H1"
[1] "A"[2] # lid 0 lmc 0 "A" lid 0 4xNDR
[2] "B"[2] # lid 0 lmc 0 "B" lid 0 4xNDR

Ca 1 "H2"
[1] "B"[1] # lid 0 lmc 0 "B" lid 0 4xNDR

Switch 4 "A"
[1] "H0"[1] # "H0" lid 0 4xNDR
[2] "H1"[1] # "H1" lid 0 4xNDR
[3] "B"[3] # "B" lid 0 4xFDR

Switch 4 "B"
[1] "H2"[1] # "H2" lid 0 4xNDR
[2] "H1"[2] # "H1" lid 0 4xNDR
[3] "A"[3] # "A" lid 0 4xFDR
`

type subnet struct {
	*sa.View
	t testing.TB
}

func newSubnet(t testing.TB, lmc ib.LMC) subnet {
	t.Helper()
	parsed, err := topofile.Parse("test", strings.NewReader(topology))
	must(t, err)
	network, err := sim.New(parsed, sim.Options{Customize: func(p *sim.Profile) {
		if p.ID == "B" {
			p.Ports[3].MTUCap = ib.MTU1024
		}
	}})
	must(t, err)
	defer network.Close()
	port, err := network.Attach("", 0, transport.Manager)
	must(t, err)
	cfg := config.Default()
	cfg.Policy.LMC, cfg.Policy.Prefix = lmc, 0xfec0<<48
	m := sm.New(sm.Options{Port: port, Config: cfg, Once: true, Log: slog.New(slog.DiscardHandler)})
	must(t, m.Run(context.Background()))
	return subnet{m.View(), t}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s subnet) port(node string, num ib.PortNum) *fabric.Port {
	for id, p := range s.AllPorts() {
		if s.NodeOf(id).Description.String() == node && p.Num == num {
			return p
		}
	}
	s.t.Fatalf("there is no %s port %d", node, num)
	return nil
}

func (s subnet) lid(host string) ib.LID { return s.port(host, 1).Info.LID }

func (s subnet) gid(host string) ib.GID { return ib.MakeGID(s.Policy.Prefix, s.port(host, 1).GUID) }

func (s subnet) send(request []byte) (header mad.SAHeader, records [][]byte) {
	s.t.Helper()
	reply := sa.Answer(s.View, transport.Packet{Peer: transport.Address{LID: s.lid("H2")}, MAD: request})
	must(s.t, mad.Decode(&header, reply))
	stride := 8 * int(header.RecordWords)
	for data := reply[mad.SAHeaderSize:]; stride > 0 && len(data) >= stride; data = data[stride:] {
		if records = append(records, data[:stride]); header.Method == mad.MethodGetResp {
			break
		}
	}
	return header, records
}

func table[R any, P interface {
	*R
	mad.Attribute
}](s subnet, query R, mask mad.ComponentMask) []R {
	s.t.Helper()
	header, encoded := s.send(mad.NewSARequest(mad.MethodGetTable, P(&query), mask))
	if header.Status != mad.StatusOK || header.Method != mad.MethodGetTableResp || header.RMPP.Flags&mad.RMPPActive == 0 {
		s.t.Fatalf("the answer's header is %+v", header)
	}
	records := make([]R, len(encoded))
	for i := range records {
		must(s.t, mad.Decode(P(&records[i]), encoded[i]))
	}
	return records
}

func TestNodeRecords(t *testing.T) {
	s := newSubnet(t, 1)
	second := s.port("H1", 2)
	for want, c := range map[string]struct {
		query mad.NodeRecord
		mask  mad.ComponentMask
	}{
		"H0/1 A/0 H1/1 H1/2 H2/1 B/0": {},
		"A/0 B/0":                     {mad.NodeRecord{Info: mad.NodeInfo{Type: ib.Switch}}, 1 << 4},
		"H1/1 H1/2":                   {mad.NodeRecord{Description: mad.Describe("H1")}, 1 << 14},
		"H1/2":                        {mad.NodeRecord{Info: mad.NodeInfo{PortGUID: second.GUID}}, mad.NodeRecordPortGUID},
		"H2/1":                        {mad.NodeRecord{LID: s.lid("H2") + 1}, mad.NodeRecordLID},
		"":                            {mad.NodeRecord{LID: s.lid("H2"), Info: mad.NodeInfo{PortGUID: second.GUID}}, mad.NodeRecordLID | mad.NodeRecordPortGUID},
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

func TestPortInfoRecords(t *testing.T) {
	s := newSubnet(t, 0)
	if got := table(s, mad.PortInfoRecord{LID: s.port("A", 0).Info.LID}, mad.PortInfoRecordLID); len(got) != 5 ||
		got[3].Port != 3 || got[3].Info.NeighborMTU != ib.MTU1024 || got[4].Info != (mad.PortInfo{State: ib.StateDown, PhysState: ib.PhysPolling}) {
		t.Errorf("a switch's ports are %+v", got)
	}

	request := mad.NewSARequest(mad.MethodGetTable, &mad.PortInfoRecord{Info: mad.PortInfo{CapMask: mad.CapIsSM}}, mad.PortInfoRecordCapMask)
	if _, records := s.send(request); len(records) != 0 {
		t.Errorf("%d ports have IsSM and nothing else", len(records))
	}
	request[20] = 0x80
	if _, records := s.send(request); len(records) != 1 || ib.LID(records[0][1]) != s.lid("H0") {
		t.Errorf("the managers' ports are %x", records)
	}

	s.port("H1", 1).Info.MKey = 42
	const mKey = 1 << 3
	if got := table(s, mad.PortInfoRecord{Info: mad.PortInfo{MKey: 42}}, mKey); len(got) != 0 {
		t.Error("a key can be guessed")
	}
	if got := table(s, mad.PortInfoRecord{LID: s.lid("H1")}, mad.PortInfoRecordLID); len(got) != 1 || got[0].Info.MKey != 0 {
		t.Errorf("H1's port is %+v", got)
	}
}

func TestAPathIsTheLeastAlongItsRoute(t *testing.T) {
	s := newSubnet(t, 0)
	want := mad.PathRecord{
		SGID: s.gid("H0"), DGID: s.gid("H2"), SLID: s.lid("H0"), DLID: s.lid("H2"), Reversible: true, PKey: 0xffff,
		MTUSelector: mad.Exactly, MTU: ib.MTU1024, RateSelector: mad.Exactly, Rate: 12, LifetimeSelector: mad.Exactly, Lifetime: 18,
	}
	linkLocal := mad.PathRecord{SGID: s.gid("H0"), DGID: ib.MakeGID(ib.DefaultPrefix, s.gid("H2").GUID())}
	for _, got := range [][]mad.PathRecord{
		table(s, want, mad.PathSLID|mad.PathDLID), table(s, want, mad.PathSGID|mad.PathDLID), table(s, linkLocal, mad.PathSGID|mad.PathDGID),
	} {
		if len(got) != 1 || got[0] != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
	near := table(s, mad.PathRecord{SLID: s.lid("H0"), DLID: s.lid("H1")}, mad.PathSLID|mad.PathDLID)
	if len(near) != 1 || near[0].MTU != ib.MTU4096 || near[0].Rate.Mbps() != 400_000 {
		t.Errorf("within a switch: %+v", near)
	}
	if all := table(s, mad.PathRecord{}, 0); len(all) != 6*6 {
		t.Errorf("%d paths join 6 ports", len(all))
	}
}

func TestPathSelectors(t *testing.T) {
	s := newSubnet(t, 0)
	const mtu, rate = mad.PathMTUSelector | mad.PathMTU, mad.PathRateSelector | mad.PathRate
	for _, c := range []struct {
		query mad.PathRecord
		mask  mad.ComponentMask
		want  string
	}{
		{mad.PathRecord{MTUSelector: mad.GreaterThan, MTU: ib.MTU512}, mtu, "1024 56 Gb/s"},
		{mad.PathRecord{MTUSelector: mad.GreaterThan, MTU: ib.MTU1024}, mtu, ""},
		{mad.PathRecord{MTUSelector: mad.LessThan, MTU: ib.MTU1024}, mtu, "512 56 Gb/s"},
		{mad.PathRecord{MTUSelector: mad.LessThan, MTU: ib.MTU256}, mtu, ""},
		{mad.PathRecord{MTUSelector: mad.Exactly, MTU: ib.MTU256}, mtu, "256 56 Gb/s"},
		{mad.PathRecord{MTUSelector: mad.Exactly, MTU: ib.MTU2048}, mtu, ""},
		{mad.PathRecord{RateSelector: mad.GreaterThan, Rate: 20}, rate, "1024 56 Gb/s"},
		{mad.PathRecord{RateSelector: mad.GreaterThan, Rate: 8}, rate, ""},
		{mad.PathRecord{RateSelector: mad.LessThan, Rate: 12}, rate, "1024 50 Gb/s"},
		{mad.PathRecord{RateSelector: mad.LessThan, Rate: 2}, rate, ""},
		{mad.PathRecord{PKey: 0x7fff}, mad.PathPKey, "1024 56 Gb/s"},
		{mad.PathRecord{PKey: 0x8001}, mad.PathPKey, ""},
		{mad.PathRecord{PKey: 0x8000}, mad.PathPKey, ""},
	} {
		c.query.SLID, c.query.DLID = s.lid("H0"), s.lid("H2")
		got := ""
		for _, r := range table(s, c.query, c.mask|mad.PathSLID|mad.PathDLID) {
			got += fmt.Sprint(r.MTU.Bytes(), r.Rate)
		}
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.query, got, c.want)
		}
	}
}

func TestPathsWithLMC(t *testing.T) {
	s := newSubnet(t, 1)
	query := mad.PathRecord{SGID: s.gid("H0"), DGID: s.gid("H2"), NumPaths: 2}
	if got := table(s, query, mad.PathSGID|mad.PathDGID); len(got) != 4 {
		t.Errorf("%d paths, want 4", len(got))
	}
	if got := table(s, query, mad.PathSGID|mad.PathDGID|mad.PathNumPaths); len(got) != 2 || got[0].SLID == got[1].SLID || got[0].DLID == got[1].DLID {
		t.Errorf("the first two paths are %+v", got)
	}
}

func TestStatuses(t *testing.T) {
	s := newSubnet(t, 0)
	change := func(request []byte, offset int, value byte) []byte { request[offset] = value; return request }
	info := func() []byte { return mad.NewSARequest(mad.MethodGet, &mad.ClassPortInfo{}, 0) }
	for _, c := range []struct {
		request []byte
		want    mad.Status
	}{
		{info(), mad.StatusOK},
		{change(info(), 2, 1), mad.StatusBadVersion},
		{change(info(), 3, 0x33), mad.StatusUnsupportedMethod},
		{change(info(), 17, 0x77), mad.StatusUnsupportedAttribute},
		{mad.NewSARequest(mad.MethodSet, &mad.NodeRecord{}, 0), mad.StatusUnsupportedAttribute},
		{mad.NewSARequest(mad.MethodGet, &mad.NodeRecord{}, 0), mad.StatusTooManyRecords},
		{mad.NewSARequest(mad.MethodGet, &mad.NodeRecord{LID: 999}, mad.NodeRecordLID), mad.StatusNoRecords},
		{mad.NewSARequest(mad.MethodGet, &mad.PathRecord{}, mad.PathMTUSelector|mad.PathMTU), mad.StatusRequestInvalid},
		{mad.NewSARequest(mad.MethodGet, &mad.PathRecord{}, mad.PathServiceIDLow), mad.StatusInsufficientComponents},
		{mad.NewSARequest(mad.MethodGet, &mad.PathRecord{DGID: s.gid("H0"), DLID: s.lid("H1")}, mad.PathDGID|mad.PathDLID), mad.StatusRequestInvalid},
	} {
		if header, _ := s.send(c.request); header.Status != c.want || !header.Method.IsResponse() {
			t.Errorf("%x: got %v, want %v", c.request[:24], header.Status, c.want)
		}
	}
	var header mad.SAHeader
	must(t, mad.Decode(&header, sa.Answer(nil, transport.Packet{MAD: info()})))
	if header.Status != mad.StatusBusy {
		t.Errorf("before the first sweep: %v", header.Status)
	}
}

func FuzzAnswer(f *testing.F) {
	s := newSubnet(f, 1)
	for _, record := range []mad.Attribute{&mad.NodeRecord{}, &mad.PortInfoRecord{}, &mad.PathRecord{}, &mad.ClassPortInfo{}} {
		f.Add(mad.NewSARequest(mad.MethodGetTable, record, 0), uint16(s.lid("H1")))
	}
	f.Fuzz(func(t *testing.T, request []byte, from uint16) {
		reply := sa.Answer(s.View, transport.Packet{Peer: transport.Address{LID: ib.LID(from)}, MAD: request})
		if len(request) >= mad.SAHeaderSize && (len(reply) < mad.SAHeaderSize || string(reply[8:16]) != string(request[8:16])) {
			t.Errorf("%x is answered by %x", request, reply)
		}
	})
}
