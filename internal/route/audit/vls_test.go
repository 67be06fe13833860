package audit

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
	"weft/internal/route/multicast"
	"weft/internal/route/opensm"
	"weft/internal/route/routetest"
	"weft/test/judge"
)

// buffer is one VL of a channel.
type buffer struct {
	routetest.Channel
	lane ib.VL
}

// waits is the naive twin of vlTurns, made by following each packet by itself.
type waits struct {
	g     *graph.Graph
	lanes *graph.VLs
	turns map[[2]buffer]bool
	// lost has the buffers that packets are sent to, and that do not exist.
	lost map[buffer]bool
}

func examineLanes(g *graph.Graph, r graph.Routing, counts func(graph.End) bool) waits {
	w := waits{g: g, lanes: r.VLs, turns: map[[2]buffer]bool{}, lost: map[buffer]bool{}}
	for _, from := range g.Ends {
		for _, to := range g.Ends {
			for _, lid := range routetest.LIDs(to) {
				path, _ := routetest.Trace(g, r.Tables, from.Switch, to, lid)
				there, back := r.VLs.SLs[from.Switch][to.Switch], r.VLs.SLs[to.Switch][from.Switch]
				for level := range ib.SL(16) {
					if fixed := level &^ r.VLs.Free; (fixed == there || fixed == back) && counts(from) && counts(to) {
						w.follow(path, from.Port, level)
					}
				}
			}
		}
	}
	return w
}

func (w waits) follow(path []routetest.Channel, in ib.PortNum, level ib.SL) {
	var held buffer
	for i, c := range path {
		next, link := buffer{c, w.lanes.Table(c.Switch, in, c.Port)[level]}, w.g.Switches[c.Switch].Links[c.Port]
		if uint8(next.lane) >= link.VLs {
			w.lost[next] = true
		}
		if i > 0 {
			w.turns[[2]buffer{held, next}] = true
		}
		held, in = next, link.PeerPort
	}
}

// flood follows each copy of a member's packet.
func (w waits) flood(tree graph.Tree, level ib.SL, from graph.End, path []routetest.Channel) {
	at, in := from.Switch, from.Port
	if len(path) > 0 {
		link := w.g.Switches[path[len(path)-1].Switch].Links[path[len(path)-1].Port]
		at, in = link.Peer, link.PeerPort
	}
	w.follow(path, from.Port, level)
	if i, found := branchAt(tree, at); found {
		for out := range tree.Branches[i].Ports.All {
			if out != in && w.g.Switches[at].Links[out].Peer != graph.NoSwitch {
				w.flood(tree, level, from, append(slices.Clone(path), routetest.Channel{Switch: at, Port: out}))
			}
		}
	}
}

func (w waits) hasLoop() bool { return judge.HasCycle(w.turns) }

func (w waits) agrees(verdict error) bool {
	if e, ok := errors.AsType[*VLError](verdict); ok {
		return w.lost[buffer{routetest.Channel{Switch: e.At.Switch, Port: e.At.Port}, e.Lane}]
	}
	if e, ok := errors.AsType[*CreditLoopError](verdict); ok {
		at := func(i int) buffer {
			i %= len(e.Cycle)
			return buffer{routetest.Channel{Switch: e.Cycle[i].Switch, Port: e.Cycle[i].Port}, e.Lanes[i]}
		}
		for i := range e.Cycle {
			if !w.turns[[2]buffer{at(i), at(i + 1)}] {
				return false
			}
		}
		return len(w.lost) == 0 && len(e.Cycle) > 0
	}
	return verdict == nil && len(w.lost) == 0 && !w.hasLoop()
}

// randomLanes gives detoured routes any levels and, for half of the seeds, a map that depends on the ports.
func randomLanes(seed uint64) (*graph.Graph, graph.Routing, *rand.Rand) {
	random := rand.New(rand.NewPCG(seed, 1))
	g := routetest.Random(random)
	r, _ := opensm.SSSP(g, &inputs.Hints{})
	detour(g, r.Tables, random)
	lanes := &graph.VLs{Count: 1 + random.IntN(4), Free: ib.SL(random.IntN(2) << random.IntN(4))}
	for range g.Switches {
		row := make([]ib.SL, len(g.Switches))
		for to := range row {
			row[to] = ib.SL(random.IntN(4)*random.IntN(2)) &^ lanes.Free
		}
		lanes.SLs = append(lanes.SLs, row)
	}
	if seed%2 == 0 {
		lanes.Map = func(at graph.SwitchID, in, out ib.PortNum) (table [16]ib.VL) {
			for level := range table {
				table[level] = ib.VL((level + int(at)*int(in) + int(out)/2) % lanes.Count)
			}
			return table
		}
	}
	if seed%5 == 0 {
		links := g.Switches[random.IntN(len(g.Switches))].Links
		for port := range links {
			links[port].VLs = 1
		}
	}
	r.VLs = lanes
	return g, r, random
}

func TestProveRoutingAgreesWithANaiveTwin(t *testing.T) {
	verdicts := map[string]int{}
	for seed := range uint64(300) {
		g, r, _ := randomLanes(seed)
		_, err := ProveRouting(g, r)
		if !examineLanes(g, r, func(graph.End) bool { return true }).agrees(err) {
			t.Fatalf("seed %d: wrong verdict: %v", seed, err)
		}
		verdicts[fmt.Sprintf("%T", err)]++
		if err == nil && Verify(g, r.Tables) != nil {
			verdicts["saved by VLs"]++
		}
		if _, ok := errors.AsType[*CreditLoopError](err); ok {
			byHosts := HostLoop(g, r) != nil
			verdicts[fmt.Sprint("by hosts: ", byHosts)]++
			if byHosts != examineLanes(g, r, func(end graph.End) bool { return end.Kind == graph.Host }).hasLoop() {
				t.Fatalf("seed %d: hosts make a loop: %v", seed, byHosts)
			}
		}
	}
	if len(verdicts) != 6 || slices.Min(slices.Collect(maps.Values(verdicts))) < 5 {
		t.Errorf("too few cases: %v", verdicts)
	}
}

func TestMulticastOnLanesAgreesWithANaiveTwin(t *testing.T) {
	sound, loops := 0, 0
	for seed := range uint64(400) {
		g, r, random := randomLanes(seed)
		proof, err := ProveRouting(g, r)
		if err != nil || seed%5 == 0 {
			continue
		}
		w, router := examineLanes(g, r, func(graph.End) bool { return true }), multicast.NewRouter(g, nil)
		var groups []graph.Group
		var trees []graph.Tree
		for i := range ib.LID(6) {
			group := routetest.RandomGroup(g, ib.MinMulticastLID+i, random)
			group.SL = ib.SL(random.IntN(4))
			groups, trees = append(groups, group), append(trees, router.Tree(group))
			for _, member := range group.Members {
				w.flood(trees[i], group.SL, g.Ends[member.End], nil)
			}
		}
		if err = proof.Multicast().Verify(groups, trees); !w.agrees(err) {
			t.Fatalf("seed %d: wrong verdict: %v", seed, err)
		}
		if sound++; err != nil {
			sound, loops = sound-1, loops+1
		}
	}
	if sound < 20 || loops < 5 {
		t.Errorf("%d sound and %d with a loop", sound, loops)
	}
}

func TestProveRoutingNamesPlantedFaultsOfLanes(t *testing.T) {
	for title, c := range map[string]struct {
		plant func(*graph.VLs)
		want  string
	}{
		"none":            {func(*graph.VLs) {}, "<nil>"},
		"the way back":    {func(l *graph.VLs) { l.SLs[1][3] = 0 }, "credit loop: switch 0x0000000000000010 port 1 VL 0 -> "},
		"one VL for both": {func(l *graph.VLs) { l.Count = 1 }, "credit loop"},
		"a free bit":      {func(l *graph.VLs) { l.Free = 1 }, "port 1 VL 1 -> "},
		"a VL too many":   {func(l *graph.VLs) { l.Count, l.SLs[3][1] = 3, 2 }, "sends SL 2 on VL 2, which its link does not run"},
		"the VL that dies": {func(l *graph.VLs) {
			l.Map = func(graph.SwitchID, ib.PortNum, ib.PortNum) [16]ib.VL { return [16]ib.VL{15} }
		}, "on VL 15"},
		"a missing row": {func(l *graph.VLs) { l.SLs = l.SLs[1:] }, "each pair of switches"},
	} {
		// Routes go clockwise round the ring, and only those between switches 3 and 1 are on VL 1.
		g, tables := ring(graph.Host)
		tables[2][1], tables[3][1], tables[3][2] = 1, 1, 1
		for _, sw := range g.Switches {
			sw.Links[1].VLs, sw.Links[2].VLs = 2, 2
		}
		lanes := &graph.VLs{Count: 2, SLs: [][]ib.SL{{0, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 0, 0}, {0, 1, 0, 0}}}
		c.plant(lanes)
		if _, err := ProveRouting(g, graph.Routing{Tables: tables, VLs: lanes}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", title, err, c.want)
		}
	}
}
