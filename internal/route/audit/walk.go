package audit

import (
	"cmp"
	"iter"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// batchSize is how many LIDs are read from each row at once: one cache line of them.
const batchSize = 64

// target is one LID and the index in Graph.Ends of its owner.
type target struct {
	lid ib.LID
	end int
}

func compareLIDs(a, b target) int { return cmp.Compare(a.lid, b.lid) }

// workers is how many parts the LIDs are divided into. It is fixed, so that every machine runs the same code.
const workers = 4

// divide splits the targets into a run for each worker.
func divide(targets []target) (parts [workers][]target) {
	for i := range parts {
		parts[i] = targets[i*len(targets)/workers : (i+1)*len(targets)/workers]
	}
	return parts
}

// wiring numbers the channels: one for each port of each switch.
type wiring struct {
	// first[s] is the channel of switch s's port 0. It has a last entry, the number of channels.
	first []int32
	// peer is the switch that each channel leads to, or graph.NoSwitch.
	peer []graph.SwitchID
}

func newWiring(g *graph.Graph) wiring {
	w := wiring{first: make([]int32, 1, len(g.Switches)+1)}
	for _, sw := range g.Switches {
		for _, link := range sw.Links {
			w.peer = append(w.peer, link.Peer)
		}
		w.first = append(w.first, int32(len(w.peer)))
	}
	return w
}

func (w *wiring) channel(at graph.SwitchID, port ib.PortNum) int32 { return w.first[at] + int32(port) }

// beyond is the switch behind a port. The port need not exist.
func (w *wiring) beyond(at graph.SwitchID, port ib.PortNum) graph.SwitchID {
	if channel := w.channel(at, port); channel < w.first[at+1] {
		return w.peer[channel]
	}
	return graph.NoSwitch
}

func rowOf(t graph.Tables, at graph.SwitchID) []ib.PortNum {
	if int(at) < len(t) {
		return t[at]
	}
	return nil
}

func entry(row []ib.PortNum, lid ib.LID) ib.PortNum {
	if int(lid) < len(row) {
		return row[lid]
	}
	return ib.NoRoute
}

// columns yields each target with every switch's entry for it. The slice is reused.
func columns(t graph.Tables, switches int, targets []target) iter.Seq2[target, []ib.PortNum] {
	return func(yield func(target, []ib.PortNum) bool) {
		buffer := make([]ib.PortNum, min(batchSize, len(targets))*switches)
		for start := 0; start < len(targets); start += batchSize {
			batch := targets[start:min(start+batchSize, len(targets))]
			for at := range switches {
				row := rowOf(t, graph.SwitchID(at))
				for i, to := range batch {
					buffer[i*switches+at] = entry(row, to.lid)
				}
			}
			for i, to := range batch {
				if !yield(to, buffer[i*switches:(i+1)*switches]) {
					return
				}
			}
		}
	}
}

// A fate is the number of cables between switches that a delivered packet
// still crosses, or one of these.
const (
	unvisited int32 = -1 - iota
	onPath
	dropped
	looping
)

// walker follows the packets for one LID, visiting each switch once.
type walker struct {
	wiring
	fate []int32
	next []graph.SwitchID
	// visited lists each switch that a packet reached, after the switch that it forwards to.
	visited []graph.SwitchID
	path    []graph.SwitchID
}

func newWalker(g *graph.Graph) *walker {
	n := len(g.Switches)
	return &walker{wiring: newWiring(g), fate: make([]int32, n), next: make([]graph.SwitchID, n)}
}

// walk sends a packet to owner from each of the sources.
func (w *walker) walk(sources []graph.SwitchID, column []ib.PortNum, owner *graph.End) {
	for at := range w.fate {
		w.fate[at] = unvisited
	}
	w.visited = w.visited[:0]
	for _, at := range sources {
		if w.fate[at] == unvisited {
			w.follow(at, column, owner)
		}
	}
}

func (w *walker) follow(at graph.SwitchID, column []ib.PortNum, owner *graph.End) {
	path := w.path[:0]
	for at != graph.NoSwitch && w.fate[at] == unvisited {
		w.fate[at] = onPath
		path = append(path, at)
		w.next[at] = w.beyond(at, column[at])
		at = w.next[at]
	}
	for i := len(path) - 1; i >= 0; i-- {
		at = path[i]
		switch next := w.next[at]; {
		case next == graph.NoSwitch && at == owner.Switch && column[at] == owner.Port:
			w.fate[at] = 0
		case next == graph.NoSwitch:
			w.fate[at] = dropped
		case w.fate[next] >= 0:
			w.fate[at] = w.fate[next] + 1
		case w.fate[next] == onPath:
			w.fate[at] = looping
		default:
			w.fate[at] = w.fate[next]
		}
		w.visited = append(w.visited, at)
	}
	w.path = path
}
