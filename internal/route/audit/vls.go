package audit

import (
	"errors"
	"math/bits"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

const levels = 16

// vlSet has a bit for each VL, and levelSet one for each service level.
type (
	vlSet    uint16
	levelSet uint16
)

func (s vlSet) all(yield func(ib.VL) bool) {
	for s != 0 && yield(ib.VL(bits.TrailingZeros16(uint16(s)))) {
		s &= s - 1
	}
}

func (s levelSet) all(yield func(ib.SL) bool) {
	for s != 0 && yield(ib.SL(bits.TrailingZeros16(uint16(s)))) {
		s &= s - 1
	}
}

// ProveRouting is Prove for routes that may have VLs of their own. A
// connection uses one SL in both directions, so the route from a to b counts on
// SLs[a][b] and on Levels[b][a], with every value of the free bits.
//
// The error may also be a *VLError. With a *CreditLoopError the proof is
// returned all the same, as a site may insist on such routes.
func ProveRouting(g *graph.Graph, r graph.Routing) (*Proof, error) {
	return proveRouting(g, r, (*verifier).judge)
}

// HostLoop is a credit loop that the routes between hosts make by themselves, or nil.
func HostLoop(g *graph.Graph, r graph.Routing) *CreditLoopError {
	hosts := &graph.Graph{Switches: g.Switches}
	hosts.Ends = slices.DeleteFunc(slices.Clone(g.Ends), func(end graph.End) bool { return end.Kind != graph.Host })
	_, err := proveRouting(hosts, r, func(*verifier, target, []ib.PortNum) error { return nil })
	loop, _ := errors.AsType[*CreditLoopError](err)
	return loop
}

func proveRouting(g *graph.Graph, r graph.Routing, judge judgement) (*Proof, error) {
	p, err := followAll(g, r.Tables, judge)
	if err == nil && r.VLs != nil {
		p.lanes = r.VLs
		p.byLane, err = followVLs(g, r)
	}
	if err != nil {
		return nil, err
	}
	if loop := p.vlTurns().findLoop(g, &p.wiring); loop != nil {
		p.hasLoop = true
		return p, loop
	}
	return p, nil
}

func (p *Proof) vlTurns() vlTurns {
	if p.byLane == nil {
		return oneVL(p.turns)
	}
	return p.byLane
}

// vlWalker carries the service levels of all sources down each LID's tree at once.
type vlWalker struct {
	*walker
	g     *graph.Graph
	lanes *graph.VLs
	turns vlTurns
	// entries has the ports of each switch's Ends.
	entries [][]ib.PortNum
	// starting has, by channel, the VLs on which each level of the switch's own Ends leaves. It is filled on demand.
	starting []*[levels]vlSet
	// plain is every table, if the VLs have no map.
	plain [levels]ib.VL
	// chosen has, for each level, those that the free bits can make of it.
	chosen [levels]levelSet
	// carried and leaving say, for one LID, which levels each switch sends on, and on which VLs.
	carried []levelSet
	leaving [][levels]vlSet
}

func followVLs(g *graph.Graph, r graph.Routing) (vlTurns, error) {
	size := len(g.Switches)
	if r.VLs.Count < 1 || r.VLs.Count > ib.DataVLs || len(r.VLs.SLs) != size ||
		slices.ContainsFunc(r.VLs.SLs, func(row []ib.SL) bool { return len(row) != size || slices.Max(row) >= levels }) {
		return nil, errors.New("the VLs do not give a service level for each pair of switches")
	}
	w := newVLWalker(g, r.VLs)
	var sources []graph.SwitchID
	for at, ports := range w.entries {
		if len(ports) > 0 {
			sources = append(sources, graph.SwitchID(at))
		}
	}
	for to, column := range columns(r.Tables, size, ownedLIDs(g)) {
		w.walk(sources, column, &g.Ends[to.end])
		if err := w.carry(column, g.Ends[to.end].Switch); err != nil {
			return nil, err
		}
	}
	return w.turns, nil
}

func newVLWalker(g *graph.Graph, lanes *graph.VLs) *vlWalker {
	size := len(g.Switches)
	w := &vlWalker{
		walker: newWalker(g), g: g, lanes: lanes, turns: newVLTurns(ib.DataVLs),
		entries: make([][]ib.PortNum, size), carried: make([]levelSet, size), leaving: make([][levels]vlSet, size),
	}
	w.starting = make([]*[levels]vlSet, len(w.peer))
	if lanes.Map == nil {
		w.plain = lanes.Table(0, 0, 0)
	}
	for _, end := range g.Ends {
		w.entries[end.Switch] = append(w.entries[end.Switch], end.Port)
	}
	for level := range ib.SL(levels) {
		for wanted := range ib.SL(levels) {
			w.chosen[level] |= 1 << (level | wanted&lanes.Free)
		}
	}
	return w
}

func (w *vlWalker) table(at graph.SwitchID, in, out ib.PortNum) [levels]ib.VL {
	if w.lanes.Map == nil {
		return w.plain
	}
	return w.lanes.Map(at, in, out)
}

// carry notes the turns of the last walk, from the far ends of the tree inwards.
func (w *vlWalker) carry(column []ib.PortNum, to graph.SwitchID) error {
	clear(w.carried)
	clear(w.leaving)
	for _, at := range slices.Backward(w.visited) {
		next, out := w.next[at], column[at]
		if next == graph.NoSwitch {
			continue
		}
		w.start(at, out, to)
		link := &w.g.Switches[at].Links[out]
		for level := range w.carried[at].all {
			if highest := bits.Len16(uint16(w.leaving[at][level])) - 1; highest >= min(max(int(link.VLs), 1), ib.DataVLs) {
				return &VLError{At: hopAt(w.g, at, out), Level: level, Lane: ib.VL(highest)}
			}
		}
		if w.next[next] != graph.NoSwitch {
			w.turn(at, w.channel(at, out), w.table(next, link.PeerPort, column[next]), column[next])
		}
	}
	return nil
}

// start adds the packets of a switch's own Ends.
func (w *vlWalker) start(at graph.SwitchID, out ib.PortNum, to graph.SwitchID) {
	if len(w.entries[at]) == 0 {
		return
	}
	starting := &w.starting[w.channel(at, out)]
	if *starting == nil {
		*starting = new([levels]vlSet)
		for _, in := range w.entries[at] {
			for level, lane := range w.table(at, in, out) {
				(*starting)[level] |= 1 << min(lane, ib.DataVLs)
			}
		}
	}
	own := w.chosen[w.lanes.SLs[at][to]] | w.chosen[w.lanes.SLs[to][at]]
	w.carried[at] |= own
	for level := range own.all {
		w.leaving[at][level] |= (*starting)[level]
	}
}

// turn takes what a switch sends over a channel through the next switch, which has this table for it.
func (w *vlWalker) turn(at graph.SwitchID, channel int32, table [levels]ib.VL, onward ib.PortNum) {
	next := w.next[at]
	w.carried[next] |= w.carried[at]
	for level := range w.carried[at].all {
		// A VL that is no data VL is refused when the next switch has its turn.
		leaving := min(table[level], ib.DataVLs)
		if w.leaving[next][level] |= 1 << leaving; leaving == ib.DataVLs {
			continue
		}
		for arriving := range w.leaving[at][level].all {
			w.turns.between(arriving, leaving, len(w.peer)).add(channel, onward)
		}
	}
}
