package audit

import (
	"math/bits"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// mostSweeps is enough for routes of as many hops. Longer ones may be left to a walker.
const mostSweeps = 16

// lidSet has a bit for each target of a batch.
type lidSet = uint64

// sweeper follows a batch of LIDs a switch at a time. In a large fabric that misses the cache
// far less than a walker, but it only finds the LIDs that every switch delivers, and not what ails the rest.
type sweeper struct {
	*wiring
	g       *graph.Graph
	entries [][batchSize]ib.PortNum
	// delivers has the LIDs that are known to arrive from each switch.
	delivers []lidSet
}

func newSweeper(g *graph.Graph, w *wiring) *sweeper {
	return &sweeper{wiring: w, g: g, entries: make([][batchSize]ib.PortNum, len(g.Switches)), delivers: make([]lidSet, len(g.Switches))}
}

// sweep finds the targets that arrive from every switch, and adds their turns.
func (s *sweeper) sweep(t graph.Tables, batch []target, turns *dependencies) (delivered lidSet) {
	s.read(t, batch)
	clear(s.delivers)
	var wanted lidSet
	for i, to := range batch {
		if owner := &s.g.Ends[to.end]; s.entries[owner.Switch][i] == owner.Port && s.beyond(owner.Switch, owner.Port) == graph.NoSwitch {
			s.delivers[owner.Switch] |= 1 << i
			wanted |= 1 << i
		}
	}
	for sweeps := 0; delivered != wanted && sweeps < mostSweeps; sweeps++ {
		delivered = s.spread(wanted)
	}
	s.addTurns(delivered, turns)
	return delivered
}

// read copies each switch's entries for a batch, which is in order of LID.
func (s *sweeper) read(t graph.Tables, batch []target) {
	first, last := int(batch[0].lid), int(batch[len(batch)-1].lid)
	for at := range s.entries {
		row, entries := rowOf(t, graph.SwitchID(at)), &s.entries[at]
		if last-first+1 == len(batch) && last < len(row) {
			copy(entries[:], row[first:last+1])
			continue
		}
		for i, to := range batch {
			entries[i] = entry(row, to.lid)
		}
	}
}

// spread lets each switch deliver what its next hop does. It returns the LIDs that all now deliver.
func (s *sweeper) spread(wanted lidSet) (byAll lidSet) {
	byAll = wanted
	for at, known := range s.delivers {
		peers, entries := s.peer[s.first[at]:s.first[at+1]], &s.entries[at]
		for left := wanted &^ known; left != 0; left &= left - 1 {
			if port := int(entries[bits.TrailingZeros64(left)%batchSize]); port < len(peers) && peers[port] != graph.NoSwitch {
				known |= s.delivers[peers[port]] & left & -left
			}
		}
		s.delivers[at], byAll = known, byAll&known
	}
	return byAll
}

// addTurns may take the entries on trust, as the LIDs have arrived.
func (s *sweeper) addTurns(lids lidSet, turns *dependencies) {
	all := s.entries
	for at := range all {
		first, end, entries := s.first[at], s.first[at+1], &all[at]
		peers, lowPorts := s.peer[first:end], turns[0][first:end]
		for left := lids; left != 0; left &= left - 1 {
			i := uint(bits.TrailingZeros64(left)) % batchSize
			port := entries[i]
			next := peers[port]
			if next == graph.NoSwitch {
				continue
			}
			// Nearly all turns are known already, and reading is cheaper than writing.
			if onward := all[next][i]; lowPorts[port]>>onward&1 == 0 {
				turns.add(first+int32(port), onward)
			}
		}
	}
}
