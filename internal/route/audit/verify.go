// Package audit proves LFTs sound, and scores them. It only
// follows the tables, and shares no path-finding code with the engines.
package audit

import (
	"cmp"
	"slices"

	"weft/internal/cores"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Verify proves that every host reaches every LID of every other host, that
// every End exchanges packets with the manager, and that no packets which Ends
// can send to owned LIDs meet a forwarding loop or make a credit loop on one VL.
//
// The tables may hold anything. The error is an *UnreachableError or a
// *ForwardingLoopError for the lowest LID that has one, else a *CreditLoopError.
func Verify(g *graph.Graph, t graph.Tables) error {
	_, err := Prove(g, t)
	return err
}

// Proof is the turns that some tables take. It never changes.
type Proof struct {
	g *graph.Graph
	wiring
	// turns takes no account of VLs.
	turns *dependencies
	// lanes and byLane are nil for routes that use no VLs of their own.
	lanes  *graph.VLs
	byLane vlTurns
	// hasLoop marks the proof of routes that reach everything, but can deadlock.
	hasLoop bool
}

// Prove is Verify for a caller that goes on to audit multicast trees.
func Prove(g *graph.Graph, t graph.Tables) (*Proof, error) {
	p, err := followAll(g, t, (*verifier).judge)
	if err != nil {
		return nil, err
	}
	if cycle := p.turns.findCycle(g, &p.wiring); cycle != nil {
		return nil, &CreditLoopError{Cycle: cycle}
	}
	return p, nil
}

// judgement looks at a walk that did not deliver every packet.
type judgement func(v *verifier, to target, column []ib.PortNum) error

// followAll gathers the turns of every route, unless a walk is judged faulty.
func followAll(g *graph.Graph, t graph.Tables, judge judgement) (*Proof, error) {
	parts := divide(ownedLIDs(g))
	verifiers, faults := make([]*verifier, len(parts)), make([]error, len(parts))
	cores.Each(len(parts), func(i int) {
		verifiers[i] = newVerifier(g)
		faults[i] = verifiers[i].check(t, parts[i], judge)
	})
	all := verifiers[0]
	for _, v := range verifiers[1:] {
		all.turns.merge(v.turns)
	}
	return &Proof{g: g, wiring: all.wiring, turns: all.turns}, cmp.Or(faults...)
}

// verifier checks some of the LIDs. One goroutine owns it until that is done.
type verifier struct {
	*walker
	g     *graph.Graph
	turns *dependencies
	// sources are the switches that have an End.
	sources []graph.SwitchID
	// witnesses are Ends that stand for all: the manager, and two hosts and two
	// others of each switch. Two, because one may be the destination itself.
	witnesses []int
}

func newVerifier(g *graph.Graph) *verifier {
	v := &verifier{walker: newWalker(g), g: g}
	v.turns = newDependencies(len(v.peer))
	hosts, others := make([]int, len(g.Switches)), make([]int, len(g.Switches))
	for i, end := range g.Ends {
		if hosts[end.Switch]+others[end.Switch] == 0 {
			v.sources = append(v.sources, end.Switch)
		}
		seen := others
		if end.Kind == graph.Host {
			seen = hosts
		}
		if seen[end.Switch]++; seen[end.Switch] <= 2 || i == g.Manager {
			v.witnesses = append(v.witnesses, i)
		}
	}
	slices.Sort(v.sources)
	return v
}

func ownedLIDs(g *graph.Graph) []target {
	targets := make([]target, 0, len(g.Ends))
	for i, end := range g.Ends {
		for offset := range end.LMC.Count() {
			targets = append(targets, target{lid: end.LID + ib.LID(offset), end: i})
		}
	}
	slices.SortFunc(targets, compareLIDs)
	return targets
}

// check follows the routes to each target, and notes the turns that they take.
func (v *verifier) check(t graph.Tables, targets []target, judge judgement) error {
	for to, column := range columns(t, len(v.g.Switches), v.sweep(t, targets)) {
		v.walk(v.sources, column, &v.g.Ends[to.end])
		allDelivered := true
		for _, at := range v.visited {
			allDelivered = allDelivered && v.fate[at] >= 0
			if next := v.next[at]; next != graph.NoSwitch {
				v.turns.add(v.channel(at, column[at]), column[next])
			}
		}
		if allDelivered {
			continue
		}
		if err := judge(v, to, column); err != nil {
			return err
		}
	}
	return nil
}

// sweep is check for the targets that every switch delivers. It returns the rest.
func (v *verifier) sweep(t graph.Tables, targets []target) (rest []target) {
	// The turns at a switch with no End count only if packets come there, which takes a walk to find.
	if len(v.sources) < len(v.g.Switches) {
		return targets
	}
	s := newSweeper(v.g, &v.wiring)
	for batch := range slices.Chunk(targets, batchSize) {
		delivered := s.sweep(t, batch, v.turns)
		for i, to := range batch {
			if delivered>>i&1 == 0 {
				rest = append(rest, to)
			}
		}
	}
	return rest
}

func (v *verifier) judge(to target, column []ib.PortNum) error {
	for _, at := range v.visited {
		if v.fate[at] == looping {
			return v.forwardingLoop(at, to.lid, column)
		}
	}
	return v.checkReach(to, column)
}

func (v *verifier) mustReach(from, to int) bool {
	bothHosts := v.g.Ends[from].Kind == graph.Host && v.g.Ends[to].Kind == graph.Host
	return from != to && (bothHosts || from == v.g.Manager || to == v.g.Manager)
}

// checkReach judges whether any of the packets that the last walk dropped had to arrive.
func (v *verifier) checkReach(to target, column []ib.PortNum) error {
	for _, from := range v.witnesses {
		at := v.g.Ends[from].Switch
		if v.fate[at] != dropped || !v.mustReach(from, to.end) {
			continue
		}
		for v.next[at] != graph.NoSwitch {
			at = v.next[at]
		}
		return &UnreachableError{
			Source: v.g.Ends[from], Destination: v.g.Ends[to.end], LID: to.lid, At: hopAt(v.g, at, column[at]),
		}
	}
	return nil
}

func (v *verifier) forwardingLoop(at graph.SwitchID, lid ib.LID, column []ib.PortNum) error {
	// No way into the loop is longer than this.
	for range v.g.Switches {
		at = v.next[at]
	}
	cycle := []Hop{hopAt(v.g, at, column[at])}
	for on := v.next[at]; on != at; on = v.next[on] {
		cycle = append(cycle, hopAt(v.g, on, column[on]))
	}
	return &ForwardingLoopError{LID: lid, Cycle: cycle}
}
