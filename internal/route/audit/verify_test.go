package audit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// spoiled is a random graph, and its tables with a few random faults.
func spoiled(seed uint64) (*graph.Graph, graph.Tables) {
	random := rand.New(rand.NewPCG(seed, 0))
	g := routetest.Random(random)
	t := auto.Route(g).Tables
	if seed%2 == 0 {
		detour(g, t, random)
	}
	for range random.IntN(3) {
		at := random.IntN(len(t))
		switch row := t[at]; {
		case len(row) == 0 || random.IntN(10) == 0:
			t[at] = row[:random.IntN(len(row)+1)]
		case random.IntN(3) == 0:
			row[random.IntN(len(row))] = ib.PortNum(random.IntN(256))
		default:
			row[random.IntN(len(row))] = ib.PortNum(random.IntN(len(g.Switches[at].Links)))
		}
	}
	return g, t
}

// detour changes entries in ways that still deliver, and so may make only a credit loop.
func detour(g *graph.Graph, t graph.Tables, random *rand.Rand) {
	for range random.IntN(60) {
		at, to := graph.SwitchID(random.IntN(len(t))), g.Ends[random.IntN(len(g.Ends))]
		old := t[at][to.LID]
		t[at][to.LID] = ib.PortNum(random.IntN(len(g.Switches[at].Links)))
		if _, outcome := routetest.Trace(g, t, at, to, to.LID); outcome != routetest.Delivered {
			t[at][to.LID] = old
		}
	}
}

// agrees reports whether the verdict, and all that it says, matches the naive findings.
func agrees(g *graph.Graph, t graph.Tables, verdict error) bool {
	want := examine(g, t)
	faulty := want.faultyLIDs()
	if e, ok := errors.AsType[*UnreachableError](verdict); ok {
		path, outcome := routetest.Trace(g, t, e.Source.Switch, e.Destination, e.LID)
		last := e.Source.Switch
		for _, c := range path {
			last = g.Switches[c.Switch].Links[c.Port].Peer
		}
		return outcome == routetest.Dropped && isRequired(g, e.Source, e.Destination) &&
			e.At.Switch == last && e.LID == slices.Min(faulty)
	}
	if e, ok := errors.AsType[*ForwardingLoopError](verdict); ok {
		return want.loops[e.LID] && e.LID == slices.Min(faulty) && goesRound(e.Cycle, func(a, b Hop) bool {
			return t[a.Switch][e.LID] == a.Port && g.Switches[a.Switch].Links[a.Port].Peer == b.Switch
		})
	}
	if e, ok := errors.AsType[*CreditLoopError](verdict); ok {
		return len(faulty) == 0 && goesRound(e.Cycle, func(a, b Hop) bool {
			return want.turns[turn{routetest.Channel{Switch: a.Switch, Port: a.Port}, routetest.Channel{Switch: b.Switch, Port: b.Port}}]
		})
	}
	return verdict == nil && len(faulty) == 0 && !want.hasCreditLoop()
}

func goesRound(cycle []Hop, leadsTo func(a, b Hop) bool) bool {
	for i, hop := range cycle {
		if !leadsTo(hop, cycle[(i+1)%len(cycle)]) {
			return false
		}
	}
	return len(cycle) > 0
}

func TestVerifyAgreesWithANaiveTwin(t *testing.T) {
	verdicts := map[string]int{}
	for seed := range uint64(600) {
		g, tables := spoiled(seed)
		err := Verify(g, tables)
		if !agrees(g, tables, err) {
			t.Fatalf("seed %d: wrong verdict: %v", seed, err)
		}
		verdicts[fmt.Sprintf("%T", err)]++
	}
	for _, kind := range []error{nil, &UnreachableError{}, &ForwardingLoopError{}, &CreditLoopError{}} {
		if verdicts[fmt.Sprintf("%T", kind)] < 20 {
			t.Errorf("too few cases of %T: %v", kind, verdicts)
		}
	}
}

// ring is four switches, each with one End whose LID is its index plus one.
// Port 1 leads clockwise, port 2 back, and port 3 to the End. The tables never cross from switch 3 to 0.
func ring(kind graph.EndKind) (*graph.Graph, graph.Tables) {
	g := &graph.Graph{}
	for at := range graph.SwitchID(4) {
		g.Switches = append(g.Switches, graph.Switch{GUID: ib.GUID(0x10 + at), Links: []graph.Link{
			{Peer: graph.NoSwitch}, {Peer: (at + 1) % 4, PeerPort: 2}, {Peer: (at + 3) % 4, PeerPort: 1}, {Peer: graph.NoSwitch},
		}})
		g.Ends = append(g.Ends, graph.End{GUID: ib.GUID(0x20 + at), Kind: kind, LID: ib.LID(at + 1), Switch: at, Port: 3})
	}
	return g, graph.Tables{{255, 3, 1, 1, 1}, {255, 2, 3, 1, 1}, {255, 2, 2, 3, 1}, {255, 2, 2, 2, 3}}
}

func TestVerifyNamesPlantedFaults(t *testing.T) {
	name := func(at, port int) string { return fmt.Sprintf("switch %v port %d", ib.GUID(0x10+at), port) }
	cutOff := func(from, to, at int, cause string) string {
		return fmt.Sprintf("port %v cannot reach LID %d of port %v: switch %v %s", ib.GUID(0x20+from), to+1, ib.GUID(0x20+to), ib.GUID(0x10+at), cause)
	}
	clockwise := "credit loop: " + name(0, 1) + " -> " + name(1, 1) + " -> " + name(2, 1) + " -> " + name(3, 1)
	for title, c := range map[string]struct {
		kind  graph.EndKind
		plant func(graph.Tables)
		want  string
	}{
		"none":            {graph.Host, func(graph.Tables) {}, "<nil>"},
		"no route":        {graph.Host, func(t graph.Tables) { t[1][4] = ib.NoRoute }, cutOff(0, 3, 1, "has no route to it")},
		"wrong host":      {graph.Host, func(t graph.Tables) { t[1][4] = 3 }, cutOff(0, 3, 1, "sends it to port 3, which does not lead there")},
		"no such port":    {graph.Host, func(t graph.Tables) { t[1][4] = 5 }, cutOff(0, 3, 1, "sends it to port 5, which does not lead there")},
		"nil row":         {graph.Host, func(t graph.Tables) { t[3] = nil }, cutOff(3, 0, 3, "has no route to it")},
		"forwarding loop": {graph.Host, func(t graph.Tables) { t[2][4] = 2 }, "forwarding loop for LID 4: " + name(2, 2) + " -> " + name(1, 1)},
		"credit loop":     {graph.Host, func(t graph.Tables) { t[2][1], t[3][1], t[3][2] = 1, 1, 1 }, clockwise},
		"between hosts":   {graph.Host, func(t graph.Tables) { t[3][2] = ib.NoRoute }, cutOff(3, 1, 3, "has no route to it")},
		"between agents":  {graph.AggregationNode, func(t graph.Tables) { t[3][2] = ib.NoRoute }, "<nil>"},
		"to the manager":  {graph.AggregationNode, func(t graph.Tables) { t[3][1] = ib.NoRoute }, cutOff(3, 0, 3, "has no route to it")},
	} {
		g, tables := ring(c.kind)
		c.plant(tables)
		if got := fmt.Sprint(Verify(g, tables)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", title, got, c.want)
		}
	}
}

func TestARouteThatIsDroppedLaterCanCloseACreditLoop(t *testing.T) {
	g, tables := ring(graph.AggregationNode)
	tables[2][1], tables[3][1] = 1, 1
	g.Manager = 2
	if err := Verify(g, tables); err != nil {
		t.Fatal(err)
	}
	// Switch 3's packets for a new LID take the one turn that was missing, at switch 0, and are lost at switch 1.
	g.Ends = append(g.Ends, graph.End{GUID: 0x30, Kind: graph.SwitchAgent, LID: 5, Switch: 2})
	for at, port := range []ib.PortNum{1, ib.NoRoute, 0, 1} {
		tables[at] = append(tables[at], port)
	}
	if _, ok := errors.AsType[*CreditLoopError](Verify(g, tables)); !ok {
		t.Error("the credit loop was missed")
	}
}

func TestVerifyRefusesMissingTables(t *testing.T) {
	g, _ := ring(graph.Host)
	if _, ok := errors.AsType[*UnreachableError](Verify(g, nil)); !ok {
		t.Error("no tables passed as sound")
	}
}

func BenchmarkVerify(b *testing.B) {
	g := routetest.Load(b, "fattree:3x36", 0)
	tables := auto.Route(g).Tables
	for b.Loop() {
		if err := Verify(g, tables); err != nil {
			b.Fatal(err)
		}
	}
}
