package apply

import (
	"cmp"
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/route/graph"
	"weft/internal/route/repair"
	"weft/internal/smp"
)

// tableStep is the state of Round.Routes.
type tableStep struct {
	*Round
	*plan.Routes
	// stuck marks the switches that have failed a write. They get no more.
	stuck []bool
}

func (s *tableStep) table(at graph.SwitchID) *fabric.LFT {
	return &s.fabric.Switches[s.Switches[at]].LFT
}

// held is what the switches hold. Of a block that is not known it has the last
// guess, but nothing that is wanted while the block may yet be written.
func (s *tableStep) held(want graph.Tables) graph.Tables {
	held := make(graph.Tables, len(s.Switches))
	for at := range held {
		table := s.table(graph.SwitchID(at))
		unknown := table.Unknown()
		if held[at] = table.Entries; len(unknown) == 0 || s.stuck[at] {
			continue
		}
		held[at] = slices.Clone(table.Entries)
		for _, b := range unknown {
			for i, port := range table.Slice(b) {
				if lid := b.First() + i; lid < len(want[at]) && want[at][lid] == port {
					held[at][lid] = ib.NoRoute
				}
			}
		}
	}
	return held
}

// writeInWaves takes the switches to a routing. Each wave waits until the one before is confirmed.
func (s *tableStep) writeInWaves(ctx context.Context, want graph.Routing) error {
	waves := repair.NewWaves(s.Graph, want, s.held(want.Tables))
	for first := true; ; first = false {
		wave := waves.Next(s.held(want.Tables), func(at graph.SwitchID) bool { return s.stuck[at] })
		if wave == nil && !first {
			return nil
		}
		for at, row := range want.Tables {
			var lids []ib.LID
			if wave != nil {
				lids = wave[at]
			}
			if !s.stuck[at] {
				s.writeEntries(graph.SwitchID(at), row, lids)
			}
		}
		if err := s.client.Wait(ctx); err != nil {
			return err
		}
	}
}

// writeEntries writes some entries of a row, and the whole of each block that is not known.
func (s *tableStep) writeEntries(at graph.SwitchID, want []ib.PortNum, lids []ib.LID) {
	held := s.table(at)
	blocks := held.Unknown()
	if len(blocks)+len(lids) == 0 {
		return
	}
	next, all := fabric.LFT{Entries: want}, len(blocks) == int(held.Blocks())
	if !all && !isLastWave(want, held.Entries, lids) {
		next.Entries = slices.Clone(held.Entries)
		for _, b := range blocks {
			copy(next.Slice(b), want[b.First():])
		}
		for _, lid := range lids {
			next.Entries[lid] = want[lid]
		}
	}
	for _, lid := range lids {
		blocks = append(blocks, fabric.BlockOf(lid))
	}
	slices.Sort(blocks)
	s.writeBlocks(at, next, slices.Compact(blocks))
}

// isLastWave reports whether lids are all that differ.
func isLastWave(want, held []ib.PortNum, lids []ib.LID) bool {
	differing := 0
	for range graph.Changes(want, held) {
		differing++
	}
	return differing == len(lids)
}

// writeBlocks makes next the switch's table. A block that fails is not known, and its old entries are the best guess.
func (s *tableStep) writeBlocks(at graph.SwitchID, next fabric.LFT, blocks []fabric.Block) {
	held, old, id := s.table(at), s.table(at).Entries, s.Switches[at]
	held.Entries = next.Entries
	smp.Stream(blocks, func(b fabric.Block, done func()) {
		s.writeBlock(id, &next, b, attempts, func(err error) {
			if held.Confirm(b); err != nil {
				s.faults.Add(fault.SetFailed, "cannot write the forwarding table of %s: %v", s.fabric.Node(s.fabric.Switches[id].Node).Name(), err)
				if !s.stuck[at] {
					held.Entries, s.stuck[at] = slices.Clone(held.Entries), true
				}
				held.Forget(b)
				copy(held.Slice(b), old[b.First():])
			}
			done()
		})
	})
}

func (r *Round) writeBlock(id fabric.SwitchID, table *fabric.LFT, b fabric.Block, attemptsLeft int, done func(error)) {
	block := new(mad.LinearBlock)
	for i := copy(block[:], table.Slice(b)); i < len(block); i++ {
		block[i] = ib.NoRoute
	}
	r.client.Set(r.fabric.Switches[id].Route, uint32(b), block, func(err error) {
		switch {
		case err == nil && table.Matches(b, block):
			done(nil)
		// What a switch says of an LFT that it may not be using has no meaning.
		case (err == nil || smp.Refused(err)) && !r.fabric.Switches[id].Adaptive.UsesLFT():
			done(nil)
		case err != nil && !smp.Refused(err) && attemptsLeft > 1:
			r.writeBlock(id, table, b, attemptsLeft-1, done)
		default:
			done(cmp.Or(err, errNotKept))
		}
	})
}
