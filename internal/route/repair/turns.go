package repair

import (
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// turn is a channel between switches, and the port by which packets go on after it, as one index.
type turn int32

const noTurn turn = -1

// turns is the channel dependency graph. It counts the LIDs that take each turn, so that routes can be taken out.
type turns struct {
	g *graph.Graph
	// first is the channel of each switch's port 0, and peer the switch that each channel leads to.
	first  []int32
	peer   []graph.SwitchID
	stride int32
	count  []int32
}

func newTurns(g *graph.Graph) *turns {
	t := &turns{g: g}
	for _, sw := range g.Switches {
		t.first, t.stride = append(t.first, int32(len(t.peer))), max(t.stride, int32(len(sw.Links)))
		for _, link := range sw.Links {
			t.peer = append(t.peer, link.Peer)
		}
	}
	t.count = make([]int32, len(t.peer)*int(t.stride))
	return t
}

// next is the switch behind a port, which need not exist. It may be the same switch.
func (t *turns) next(at graph.SwitchID, port ib.PortNum) graph.SwitchID {
	if links := t.g.Switches[at].Links; int(port) < len(links) {
		return links[port].Peer
	}
	return graph.NoSwitch
}

// of is the turn from a switch's port to the onward one of the next switch, if both lead to switches.
func (t *turns) of(at graph.SwitchID, port, onward ib.PortNum) turn {
	if via := t.next(at, port); via == graph.NoSwitch || t.next(via, onward) == graph.NoSwitch {
		return noTurn
	}
	return turn((t.first[at]+int32(port))*t.stride + int32(onward))
}

func (t *turns) channels(x turn) (in, out int32) {
	in = int32(x) / t.stride
	return in, t.first[t.peer[in]] + int32(x)%t.stride
}

// add counts the turns of one LID's entries, or takes them away.
func (t *turns) add(column []ib.PortNum, sign int32) {
	for i, port := range column {
		if at := graph.SwitchID(i); t.next(at, port) != graph.NoSwitch {
			if x := t.of(at, port, column[t.next(at, port)]); x != noTurn {
				t.count[x] += sign
			}
		}
	}
}

// onward yields the channels that packets take after one.
func (t *turns) onward(in int32) func(yield func(int32) bool) {
	return func(yield func(int32) bool) {
		for port, count := range t.count[in*t.stride:][:t.stride] {
			if count > 0 && !yield(t.first[t.peer[in]]+int32(port)) {
				return
			}
		}
	}
}

// isOnCycle searches from one turn.
func (t *turns) isOnCycle(x turn) bool {
	in, out := t.channels(x)
	seen, stack := make([]bool, len(t.peer)), []int32{out}
	for len(stack) > 0 && !seen[in] {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for next := range t.onward(at) {
			if !seen[next] {
				seen[next], stack = true, append(stack, next)
			}
		}
	}
	return seen[in]
}

// cycles answers isOnCycle for all the turns that are counted now. It is Tarjan's search for strongly connected components.
func (t *turns) cycles() (isOnCycle func(turn) bool) {
	entered, component := make([]int32, len(t.peer)), make([]int32, len(t.peer))
	var stack []int32
	var serial int32
	var visit func(at int32) (lowest int32)
	visit = func(at int32) (lowest int32) {
		serial++
		entered[at], lowest, stack = serial, serial, append(stack, at)
		for next := range t.onward(at) {
			if entered[next] == 0 {
				lowest = min(lowest, visit(next))
			} else if component[next] == 0 {
				lowest = min(lowest, entered[next])
			}
		}
		for lowest == entered[at] && component[at] == 0 {
			component[stack[len(stack)-1]], stack = lowest, stack[:len(stack)-1]
		}
		return lowest
	}
	for at := range int32(len(t.peer)) {
		if entered[at] == 0 {
			visit(at)
		}
	}
	return func(x turn) bool {
		in, out := t.channels(x)
		return component[in] == component[out]
	}
}
