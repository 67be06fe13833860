package audit

import (
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// VerifySteps proves that writing the stages over held, in turn, makes no credit loop that was not there, and
// leaves tables that keep to the last order.
//
// Tables that keep to an order can be taken to others that do without breaking it, so that is asked of a stage with
// an Order and of the tables before it. In a stage with none the entries may take effect in any sequence, and
// no turn that any of those makes may be both new and on a cycle.
func VerifySteps(g *graph.Graph, held graph.Tables, stages []graph.Routing, last []graph.SwitchID) error {
	s := stepper{Proof: Proof{g: g, wiring: newWiring(g)}}
	s.findMoving(held, stages)
	before := s.turnsOf(held, held)
	for i, stage := range stages {
		after := s.turnsOf(stage.Tables, stage.Tables)
		if stage.Order != nil {
			if !s.keepsTo(before, stage.Order) || !s.keepsTo(after, stage.Order) {
				return fmt.Errorf("stage %d of %d breaks the order of the switches", i+1, len(stages))
			}
		} else if hop, found := s.newTurnOnCycle(before, s.turnsOf(held, stage.Tables)); found {
			return fmt.Errorf("stage %d of %d could make a credit loop through %v", i+1, len(stages), hop)
		}
		held, before = stage.Tables, after
	}
	if !s.keepsTo(before, last) {
		return fmt.Errorf("after %d stages the routes still break the order of the switches", len(stages))
	}
	return nil
}

type stepper struct {
	Proof
	// moving are the LIDs that some stage changes. The turns of the rest are the Proof's.
	moving []target
}

func (s *stepper) findMoving(held graph.Tables, stages []graph.Routing) {
	moves, former := make([]bool, int(ib.MaxUnicastLID)+1), held
	for _, stage := range stages {
		for at, row := range stage.Tables {
			for lid := range graph.Changes(row, rowOf(former, graph.SwitchID(at))) {
				moves[lid] = true
			}
		}
		former = stage.Tables
	}
	s.turns, s.moving = newDependencies(len(s.peer)), slices.DeleteFunc(ownedLIDs(s.g), func(to target) bool { return moves[to.lid] })
	s.turns = s.turnsOf(held, held)
	s.moving = slices.DeleteFunc(ownedLIDs(s.g), func(to target) bool { return !moves[to.lid] })
}

// turnsOf has every turn that some mix of the two tables makes.
func (s *stepper) turnsOf(one, other graph.Tables) *dependencies {
	turns := s.turns.clone()
	for i := range s.g.Switches {
		at := graph.SwitchID(i)
		first, second := rowOf(one, at), rowOf(other, at)
		add := func(lid ib.LID, port ib.PortNum) {
			if next := s.beyond(at, port); next != graph.NoSwitch {
				turns.add(s.channel(at, port), entry(rowOf(one, next), lid))
				turns.add(s.channel(at, port), entry(rowOf(other, next), lid))
			}
		}
		for _, to := range s.moving {
			if add(to.lid, entry(first, to.lid)); entry(first, to.lid) != entry(second, to.lid) {
				add(to.lid, entry(second, to.lid))
			}
		}
	}
	return turns
}

// newTurnOnCycle returns the first channel of a turn that only mixed has, and that leads back to that channel.
func (s *stepper) newTurnOnCycle(before, mixed *dependencies) (hop Hop, found bool) {
	if mixed.findCycle(s.g, &s.wiring) == nil {
		return Hop{}, false
	}
	// Most new turns lead to the same few channels.
	reach := map[int32][]bool{}
	for i, sw := range s.g.Switches {
		for port := range sw.Links {
			in, old := s.channel(graph.SwitchID(i), ib.PortNum(port)), before.after(s.channel(graph.SwitchID(i), ib.PortNum(port)))
			for onward := range mixed.after(in).All {
				if old.Has(onward) || s.beyond(s.peer[in], onward) == graph.NoSwitch {
					continue
				}
				out := s.channel(s.peer[in], onward)
				if reach[out] == nil {
					reach[out] = s.reachedFrom(mixed, out)
				}
				if reach[out][in] {
					return hopAt(s.g, graph.SwitchID(i), ib.PortNum(port)), true
				}
			}
		}
	}
	return Hop{}, false
}

func (s *stepper) reachedFrom(turns *dependencies, start int32) []bool {
	reached, queue := make([]bool, len(s.peer)), []int32{start}
	for i := 0; i < len(queue); i++ {
		via := s.peer[queue[i]]
		for onward := range turns.after(queue[i]).All {
			if s.beyond(via, onward) != graph.NoSwitch && !reached[s.channel(via, onward)] {
				reached[s.channel(via, onward)], queue = true, append(queue, s.channel(via, onward))
			}
		}
	}
	return reached
}
