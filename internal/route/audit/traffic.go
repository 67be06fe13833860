package audit

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// traffic is the flows of one permutation. They all move one hop at a time,
// which lets the processor overlap their cache misses in the tables.
type traffic struct {
	wiring
	tables    graph.Tables
	moving    []flow
	crossings []crossing
	// slowdown holds, by flow, the most weighted flows on one of its channels, and at least 1. It is 0 for one that has not arrived.
	slowdown []float32
	flowsOn  []int32
	weight   []float32
}

func newTraffic(g *graph.Graph, t graph.Tables) *traffic {
	w := newWiring(g)
	return &traffic{wiring: w, tables: t, flowsOn: make([]int32, len(w.peer)), weight: channelWeights(g)}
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
		id: int32(len(t.slowdown)), at: from.Switch, landmark: from.Switch, last: to.Switch, lid: to.LID, lastPort: to.Port,
	})
	t.slowdown = append(t.slowdown, 0)
}

// run moves the flows to their ends, and forgets them. It returns their slowdowns, which last until the next add.
func (t *traffic) run() (slowdowns []float32) {
	for hop := 1; len(t.moving) > 0; hop++ {
		t.advance(hop)
	}
	t.share()
	slowdowns, t.slowdown = t.slowdown, t.slowdown[:0]
	return slowdowns
}

func (t *traffic) advance(hop int) {
	for i := range t.moving {
		f := &t.moving[i]
		f.port = entry(rowOf(t.tables, f.at), f.lid)
	}
	still := t.moving[:0]
	for _, f := range t.moving {
		if f.at == f.last && f.port == f.lastPort {
			t.slowdown[f.id] = 1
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

// share gives each delivered flow its slowdown.
func (t *traffic) share() {
	delivered := slices.DeleteFunc(t.crossings, func(c crossing) bool { return t.slowdown[c.flow] == 0 })
	for _, c := range delivered {
		t.flowsOn[c.channel]++
	}
	for _, c := range delivered {
		if slowdown := float32(t.flowsOn[c.channel]) * t.weight[c.channel]; slowdown > t.slowdown[c.flow] {
			t.slowdown[c.flow] = slowdown
		}
	}
	clear(t.flowsOn)
	t.crossings = t.crossings[:0]
}
