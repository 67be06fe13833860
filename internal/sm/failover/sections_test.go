package failover

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/replica"
	"weft/internal/route/graph"
	"weft/internal/sm/health"
	"weft/internal/smp/mkey"
	"weft/internal/store"
	"weft/test/expect"
)

func holding(kind replica.Kind, text []byte) *replica.State {
	return &replica.State{Name: "node1", Sections: map[replica.Kind]*replica.Section{kind: replica.NewText(text, nil)}}
}

// wantRead gives a check that takes the results of a reader.
func wantRead[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		expect.NoError(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

var (
	someRoutes = &plan.Predecessor{Order: []ib.GUID{1<<64 - 1, 2}, Cables: 3, Drifted: true, Hosts: []graph.End{
		{GUID: 1<<63 + 1, NodeGUID: 4, Kind: graph.AggregationNode, LID: 8, LMC: 2, Switch: 1, Port: 254, Rate: 7}, {GUID: 5},
	}}
	someRuns = []health.Run{{
		Mark:  health.Mark{NodePort: ib.NodePort{Node: 1<<63 + 1, Port: 2}, Symptom: health.Flaps, Name: "a \"leaf\"\né"},
		Count: 3, Ends: time.Unix(1<<31, 5),
	}}
	someLIDs = map[ib.GUID]ib.LIDRange{1: {Base: 4, LMC: 2}, 1 << 63: {Base: ib.MaxUnicastLID}}
	someKeys = mkey.Keys{1: {Key: 1<<64 - 1}, 2: {Key: 3, Next: 1<<63 + 1}}
)

const someRegistrations = "MC Group 0xc000 : mgid=0xff12401bffff0000:0x00000000ffffffff port_gid=0x0000000000000000:0x0000000000000000 qkey=0x00000b1b mlid=0xc000 " +
	"mtu=0x84 tclass=0x00 pkey=0xffff rate=0x83 pkt_life=0x92 sl_flow_hop=0x00000000 scope_state=0x21 proxy_join=0x0\n"

func TestSectionsReadBack(t *testing.T) {
	for _, routes := range []*plan.Predecessor{someRoutes, {Cables: 1}, nil} {
		wantRead(t, routes)(Routes(holding(replica.Routes, formatRoutes(routes))))
	}
	wantRead(t, someRuns)(Health(holding(replica.Health, appendLines(nil, someRuns))))
	wantRead(t, someLIDs)(LIDs(holding(replica.LIDs, store.FormatLIDs(someLIDs))))
	wantRead(t, someKeys)(Keys(&replica.State{Sections: map[replica.Kind]*replica.Section{replica.Keys: KeySection(someKeys, nil)}}))
	dump, err := Registrations(holding(replica.Registry, []byte(someRegistrations)))
	if expect.NoError(t, err); len(dump.Groups) != 1 || dump.Groups[0].Record.MLID != 0xc000 {
		t.Errorf("got %+v", dump)
	}
}

func TestARingsOwnNoteIsNeitherGivenNorTaken(t *testing.T) {
	if KeySection(mkey.Keys{mkey.AnyPort: {Key: 9}}, nil).Ref() != KeySection(nil, nil).Ref() {
		t.Error("it is given")
	}
	wantRead(t, mkey.Keys{})(Keys(holding(replica.Keys, appendLines(nil, []keyLine{{Port: mkey.AnyPort, Key: 9}}))))
}

// readers report whether they have read anything.
var readers = map[replica.Kind]func(*replica.State) (bool, error){
	replica.Routes:   func(s *replica.State) (bool, error) { v, err := Routes(s); return v != nil, err },
	replica.Health:   func(s *replica.State) (bool, error) { v, err := Health(s); return v != nil, err },
	replica.LIDs:     func(s *replica.State) (bool, error) { v, err := LIDs(s); return v != nil, err },
	replica.Keys:     func(s *replica.State) (bool, error) { v, err := Keys(s); return len(v) > 0, err },
	replica.Registry: func(s *replica.State) (bool, error) { v, err := Registrations(s); return v != nil, err },
}

var samples = map[replica.Kind][]byte{
	replica.Routes: formatRoutes(someRoutes), replica.Health: appendLines(nil, someRuns), replica.LIDs: store.FormatLIDs(someLIDs),
	replica.Keys: appendLines(nil, []keyLine{{1, 2, 3}}), replica.Registry: []byte(someRegistrations),
}

func TestASectionIsReadWholeOrNotAtAll(t *testing.T) {
	for kind, read := range readers {
		if got, err := read(&replica.State{}); got || err != nil {
			t.Errorf("%s: without a section: %v, %v", kind, got, err)
		}
		got, err := read(holding(kind, slices.Concat(samples[kind], samples[kind][:15])))
		if expect.Error(t, err, "the copy of the "+string(kind), "node1"); got {
			t.Errorf("%s: a part is taken", kind)
		}
	}
}

func FuzzSections(f *testing.F) {
	for _, kind := range slices.Sorted(maps.Keys(samples)) {
		f.Add(samples[kind])
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s, section := &replica.State{Sections: map[replica.Kind]*replica.Section{}}, replica.NewText(text, nil)
		for kind, read := range readers {
			s.Sections[kind] = section
			if got, err := read(s); got && err != nil {
				t.Fatalf("%s: a part is taken despite %v", kind, err)
			}
		}
		if routes, err := Routes(s); err == nil {
			wantRead(t, routes)(parseRoutes(formatRoutes(routes)))
		}
	})
}
