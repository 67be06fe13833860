package audit

import (
	"math/rand/v2"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

const permutations = 200

func bandwidth(g *graph.Graph, t graph.Tables, hosts []target) float64 {
	random := rand.New(rand.NewPCG(1, 2))
	partners := slices.Clone(hosts)
	round := newTraffic(g, t)
	var total float64
	var flows int
	for range permutations {
		random.Shuffle(len(partners), func(i, j int) { partners[i], partners[j] = partners[j], partners[i] })
		for i, from := range hosts {
			if from != partners[i] {
				round.add(&g.Ends[from.end], &g.Ends[partners[i].end])
				flows++
			}
		}
		total += round.run()
	}
	if flows == 0 {
		return 1
	}
	return total / float64(flows)
}

// traffic is the flows of one permutation. They all move one hop at a time,
// which lets the processor overlap their cache misses in the tables.
type traffic struct {
	wiring
	tables    graph.Tables
	moving    []flow
	crossings []crossing
	// busiest holds, by flow, the most flows on one of its channels. It is 0 for one that has not arrived.
	busiest []int32
	flowsOn []int32
	// worst is the most flows on one channel in any permutation so far.
	worst int32
}

func newTraffic(g *graph.Graph, t graph.Tables) *traffic {
	w := newWiring(g)
	return &traffic{wiring: w, tables: t, flowsOn: make([]int32, len(w.peer))}
}

type flow struct {
	id int32
	// landmark is a switch that the flow has passed: coming back to it shows a loop.
	at, landmark, last graph.SwitchID
	lid                ib.LID
	port, lastPort     ib.PortNum
}

type crossing struct{ flow, channel int32 }

func (t *traffic) add(from, to *graph.End) {
	t.moving = append(t.moving, flow{
		id: int32(len(t.busiest)), at: from.Switch, landmark: from.Switch, last: to.Switch, lid: to.LID, lastPort: to.Port,
	})
	t.busiest = append(t.busiest, 0)
}

// run moves the flows to their ends, and is then finish.
func (t *traffic) run() float64 {
	for hop := 1; len(t.moving) > 0; hop++ {
		t.advance(hop)
	}
	return t.finish()
}

func (t *traffic) advance(hop int) {
	for i := range t.moving {
		f := &t.moving[i]
		f.port = entry(rowOf(t.tables, f.at), f.lid)
	}
	still := t.moving[:0]
	for _, f := range t.moving {
		if f.at == f.last && f.port == f.lastPort {
			t.busiest[f.id] = 1
			continue
		}
		next := t.beyond(f.at, f.port)
		if next == graph.NoSwitch || next == f.landmark {
			continue
		}
		t.crossings = append(t.crossings, crossing{flow: f.id, channel: t.channel(f.at, f.port)})
		if isPowerOfTwo := hop&(hop-1) == 0; isPowerOfTwo {
			f.landmark = next
		}
		f.at = next
		still = append(still, f)
	}
	t.moving = still
}

// finish sums the delivered flows' shares of their busiest channels, and forgets all flows.
func (t *traffic) finish() float64 {
	delivered := slices.DeleteFunc(t.crossings, func(c crossing) bool { return t.busiest[c.flow] == 0 })
	for _, c := range delivered {
		t.flowsOn[c.channel]++
	}
	for _, c := range delivered {
		t.busiest[c.flow] = max(t.busiest[c.flow], t.flowsOn[c.channel])
	}
	var total float64
	for _, flows := range t.busiest {
		if flows > 0 {
			total += 1 / float64(flows)
			t.worst = max(t.worst, flows)
		}
	}
	clear(t.flowsOn)
	t.crossings, t.busiest = t.crossings[:0], t.busiest[:0]
	return total
}
