package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

const longRoute = 8

// Waves takes tables to a routing in steps. The entries of a wave may take
// effect in any sequence, and none makes a forwarding loop or cuts a whole route.
//
// For a LID whose held routes keep to the routing's order, no turn against that
// order is made either, and so no credit loop: a switch starts to descend only
// to one that descends, and to climb only when none descends to it. For any
// other LID, a switch changes when the rest of its new route is in place. A
// Transition leaves no such LID.
type Waves struct {
	*network
	want, held graph.Tables
	// pending are the entries that differ, by switch.
	pending [][]ib.LID
	// unordered marks the LIDs of the second kind.
	unordered []bool
	// reach is how far from their destination those change by now. Going by
	// distance puts most of a block's entries into one wave.
	reach int
}

// NewWaves starts from held, whose rows may be of any length.
func NewWaves(g *graph.Graph, want graph.Routing, held graph.Tables) *Waves {
	w := &Waves{network: newNetwork(g, want.Order), want: want.Tables, held: held, pending: make([][]ib.LID, len(held))}
	w.unordered = make([]bool, int(ib.MaxUnicastLID)+1)
	for i, row := range w.want {
		at := graph.SwitchID(i)
		w.pending[at] = slices.Collect(graph.Changes(row, held[at]))
		for _, lid := range w.pending[at] {
			w.unordered[lid] = w.unordered[lid] || want.Order == nil || w.breaksOrder(at, lid)
		}
	}
	return w
}

// findUnordered marks the LIDs whose held routes break the order, and keeps no list of the entries.
func (w *Waves) findUnordered() []bool {
	unordered := make([]bool, int(ib.MaxUnicastLID)+1)
	for at, row := range w.want {
		if len(w.held[at]) == 0 {
			continue
		}
		for lid := range graph.Changes(row, w.held[at]) {
			unordered[lid] = unordered[lid] || w.breaksOrder(graph.SwitchID(at), lid)
		}
	}
	return unordered
}

func entry(row []ib.PortNum, lid ib.LID) ib.PortNum {
	if int(lid) < len(row) {
		return row[lid]
	}
	return ib.NoRoute
}

func (w *Waves) next(t graph.Tables, at graph.SwitchID, lid ib.LID) graph.SwitchID {
	return w.beyond(at, entry(t[at], lid))
}

func (w *Waves) heldClimbs(at graph.SwitchID, lid ib.LID) bool {
	return w.climbs(at, w.next(w.held, at, lid))
}

func (w *Waves) isDescendedTo(at graph.SwitchID, lid ib.LID) bool {
	for _, link := range w.g.Switches[at].Links {
		if w.climbs(at, link.Peer) && entry(w.held[link.Peer], lid) == link.PeerPort {
			return true
		}
	}
	return false
}

// breaksOrder looks at the held turns around an entry that is to change. Any other turn is the routing's own.
func (w *Waves) breaksOrder(at graph.SwitchID, lid ib.LID) bool {
	next := w.next(w.held, at, lid)
	if w.climbs(at, next) {
		return !w.climbs(at, w.next(w.want, at, lid)) && w.isDescendedTo(at, lid)
	}
	if links, port := w.g.Switches[at].Links, entry(w.held[at], lid); int(port) < len(links) && links[port].Peer == at {
		return true
	}
	return next != graph.NoSwitch && w.heldClimbs(next, lid)
}

// Next lists, by switch, the entries that may be written now that the switches hold these tables. It is nil when
// none may. Entries of a switch for which stuck is true are left out, and so are those that wait for them.
func (w *Waves) Next(held graph.Tables, stuck func(graph.SwitchID) bool) (wave [][]ib.LID) {
	w.held = held
	for {
		var waiting bool
		if wave, waiting = w.gather(stuck); wave != nil || !waiting || w.reach >= len(w.want) {
			break
		}
		// Routes are short, so only entries that are stuck get far. They need not be looked at for each distance.
		w.reach += 1 + w.reach/longRoute*w.reach
	}
	w.reach++
	return wave
}

// gather also reports whether any entry is still to be written.
func (w *Waves) gather(stuck func(graph.SwitchID) bool) (wave [][]ib.LID, waiting bool) {
	held := w.held
	for i, lids := range w.pending {
		at, left := graph.SwitchID(i), lids[:0]
		for _, lid := range lids {
			if w.want[at][lid] == entry(held[at], lid) {
				continue
			}
			if left = append(left, lid); stuck(at) || !w.isReady(at, lid) {
				continue
			}
			if wave == nil {
				wave = make([][]ib.LID, len(held))
			}
			wave[at] = append(wave[at], lid)
		}
		w.pending[at], waiting = left, waiting || len(left) > 0
	}
	return wave, waiting
}

func (w *Waves) isReady(at graph.SwitchID, lid ib.LID) bool {
	next := w.next(w.want, at, lid)
	switch {
	case next == graph.NoSwitch:
		return true
	case w.unordered[lid]:
		return w.isInPlace(next, lid, w.reach)
	case w.climbs(at, next):
		return (w.heldClimbs(at, lid) || !w.isDescendedTo(at, lid)) && !w.wouldCut(at, next, lid)
	default:
		return w.isInPlace(next, lid, len(w.want))
	}
}

// wouldCut reports whether a switch's held route is whole, and that of its next hop is not.
func (w *Waves) wouldCut(at, next graph.SwitchID, lid ib.LID) bool {
	return !w.arrives(next, lid) && w.arrives(at, lid)
}

func (w *Waves) arrives(at graph.SwitchID, lid ib.LID) bool {
	for range w.want {
		next := w.next(w.held, at, lid)
		if next == graph.NoSwitch {
			return entry(w.held[at], lid) == w.want[at][lid]
		}
		at = next
	}
	return false
}

// isInPlace reports whether every switch on the new route from here holds its new entry, and they are no more than most.
func (w *Waves) isInPlace(at graph.SwitchID, lid ib.LID, most int) bool {
	for ; at != graph.NoSwitch; at = w.next(w.want, at, lid) {
		if most--; most < 0 || w.want[at][lid] != entry(w.held[at], lid) {
			return false
		}
	}
	return true
}

// Opening is the row that a switch with no traffic may be given at once: the routing's, less the
// entries that descend to a switch which climbs. held is nil for the other switches of that kind.
func Opening(g *graph.Graph, want graph.Routing, held graph.Tables) func(graph.SwitchID) []ib.PortNum {
	w := &Waves{network: newNetwork(g, want.Order), held: held}
	return func(at graph.SwitchID) []ib.PortNum {
		row := want.Tables[at]
		isAtRisk := func(link graph.Link) bool {
			return link.Peer != graph.NoSwitch && held[link.Peer] != nil && w.climbs(link.Peer, at)
		}
		if !slices.ContainsFunc(g.Switches[at].Links, isAtRisk) {
			return row
		}
		row = slices.Clone(row)
		for lid, port := range row {
			if next := w.beyond(at, port); next != graph.NoSwitch && w.climbs(next, at) && w.heldClimbs(next, ib.LID(lid)) {
				row[lid] = ib.NoRoute
			}
		}
		return row
	}
}
