package apply

import (
	"context"
	"errors"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/route/graph"
	"weft/internal/route/repair"
)

// ErrSwitchesLeftOut means that the routes have to be planned again, without some switches.
var ErrSwitchesLeftOut = errors.New("a new switch does not take its table")

// Routes gives each switch its settings and the blocks of its table that
// differ, and returns the switches that have failed no write. Entries that
// depend on one that has stay as they are.
//
// Switches that no traffic reaches yet come first, so that none is sent to
// them before they can forward it. One that fails is no longer Ready.
func (r *Round) Routes(ctx context.Context, routes *plan.Routes, policy *plan.Policy) (map[fabric.SwitchID]bool, error) {
	s := &tableStep{Round: r, Routes: routes, stuck: make([]bool, len(routes.Switches))}
	stages := append(slices.Clone(routes.Stages), routes.Written())
	inUse, idle := routes.TablesInUse(r.fabric.Fabric)
	opening := repair.Opening(routes.Graph, stages[0], inUse)
	for _, first := range []bool{true, false} {
		for i := range routes.Switches {
			switch at := graph.SwitchID(i); {
			case idle[i] != first:
			case s.keepsGroups(at):
				s.stuck[i] = true
			case first:
				s.prepare(at, opening(at), policy.SwitchLifeTime, true)
			default:
				s.prepare(at, stages[0].Tables[i], policy.SwitchLifeTime, false)
			}
		}
		if err := r.client.Wait(ctx); err != nil {
			return nil, err
		}
		if r.leaveOut(routes.Switches, func(i int) bool { return idle[i] && s.stuck[i] && !s.keepsGroups(graph.SwitchID(i)) }) {
			return nil, ErrSwitchesLeftOut
		}
	}
	for _, stage := range stages {
		if err := s.writeInWaves(ctx, stage); err != nil {
			return nil, err
		}
	}
	routed := make(map[fabric.SwitchID]bool, len(routes.Switches))
	for i, id := range routes.Switches {
		// Sharing the plan's row saves memory, and the next comparison.
		if table := s.table(graph.SwitchID(i)); !s.stuck[i] && isLastWave(routes.LFTs[i], table.Entries, nil) {
			table.Entries = routes.LFTs[i]
		}
		routed[id] = !s.stuck[i] || s.keepsGroups(graph.SwitchID(i))
	}
	return routed, nil
}

// keepsGroups is true of a switch that LFT writes cannot change. Its top stays too, since a higher one would expose entries of group 0.
func (s *tableStep) keepsGroups(at graph.SwitchID) bool {
	return s.fabric.Switches[s.Switches[at]].Adaptive.IsStuck()
}

// prepare sets a switch's top, and with whole writes its table too.
func (s *tableStep) prepare(at graph.SwitchID, row []ib.PortNum, lifeTime uint8, whole bool) {
	s.stuck[at] = true
	s.configureSwitch(s.Switches[at], ib.LID(len(row)-1), lifeTime, attempts, func() {
		table := s.table(at)
		if s.fabric.Switches[s.Switches[at]].Adaptive.IsDue() {
			// One block may end adaptive routing, and expose all the others.
			*table = fabric.LFT{Entries: table.Entries}
		}
		if s.stuck[at] = false; whole {
			*table = table.Toward(row)
			s.writeBlocks(at, *table, table.Unknown())
			return
		}
		// A block that is not known is written whole, outside the waves. That must not befall the old last one.
		last := fabric.BlockOf(ib.LID(len(table.Entries)))
		grows := len(row) > len(table.Entries) && last < table.Blocks() && table.Knows(last)
		if *table = table.Resize(len(row)); grows {
			s.writeBlocks(at, *table, []fabric.Block{last})
		}
	})
}

func (r *Round) leaveOut(switches []fabric.SwitchID, failed func(i int) bool) (found bool) {
	for i, id := range switches {
		if failed(i) {
			found = true
			for port := range r.fabric.PortsOf(r.fabric.Switches[id].Node) {
				r.fabric.SetReady(port, false)
			}
		}
	}
	return found
}
