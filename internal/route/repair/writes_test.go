package repair_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/repair"
	"weft/internal/route/routetest"
)

// switches hold tables, and judge each entry that is written.
type switches struct {
	g      *graph.Graph
	tables graph.Tables
	// waits counts the LIDs whose packets wait on one channel for another.
	waits map[routetest.Channel]map[routetest.Channel]int
	owner map[ib.LID]graph.End
	// cut has the needed routes that worked before some write, and not after it.
	cut map[[2]int]bool
}

// holding takes the tables of the switches that g shares with another graph.
func holding(g, former *graph.Graph, tables graph.Tables) *switches {
	s := &switches{g: g, waits: map[routetest.Channel]map[routetest.Channel]int{}, owner: map[ib.LID]graph.End{}, cut: map[[2]int]bool{}}
	for _, sw := range g.Switches {
		row := slices.Repeat([]ib.PortNum{ib.NoRoute}, int(g.TopLID())+1)
		if was := slices.IndexFunc(former.Switches, func(old graph.Switch) bool { return old.GUID == sw.GUID }); was >= 0 {
			copy(row, tables[was])
		}
		s.tables = append(s.tables, row)
	}
	for _, end := range g.Ends {
		for _, lid := range routetest.LIDs(end) {
			s.owner[lid] = end
			s.count(lid, +1)
		}
	}
	return s
}

func (s *switches) exit(at graph.SwitchID, lid ib.LID) (c routetest.Channel, next graph.SwitchID) {
	c = routetest.Channel{Switch: at, Port: s.tables[at][lid]}
	if links := s.g.Switches[at].Links; int(c.Port) < len(links) {
		return c, links[c.Port].Peer
	}
	return c, graph.NoSwitch
}

// count returns the turns that no LID had taken since the last sweep of zeros.
func (s *switches) count(lid ib.LID, sign int) (fresh [][2]routetest.Channel) {
	for at := range graph.SwitchID(len(s.tables)) {
		in, via := s.exit(at, lid)
		if via == graph.NoSwitch {
			continue
		}
		if out, next := s.exit(via, lid); next != graph.NoSwitch {
			if s.waits[in] == nil {
				s.waits[in] = map[routetest.Channel]int{}
			}
			if _, known := s.waits[in][out]; !known {
				fresh = append(fresh, [2]routetest.Channel{in, out})
			}
			s.waits[in][out] += sign
		}
	}
	return fresh
}

// forgetTurns is called between stages, after which a turn that has gone is new again.
func (s *switches) forgetTurns() {
	for _, onward := range s.waits {
		for out, lids := range onward {
			if lids == 0 {
				delete(onward, out)
			}
		}
	}
}

func (s *switches) leadsTo(from, to routetest.Channel, seen map[routetest.Channel]bool) bool {
	seen[from] = true
	for next, lids := range s.waits[from] {
		if lids > 0 && (next == to || !seen[next] && s.leadsTo(next, to, seen)) {
			return true
		}
	}
	return false
}

// working lists the switches whose route to a LID is needed and arrives.
func (s *switches) working(lid ib.LID) (sources []graph.SwitchID) {
	to, manager := s.owner[lid], s.g.Ends[s.g.Manager]
	for _, from := range s.g.Ends {
		if to != manager && from != manager && (from.Kind != graph.Host || to.Kind != graph.Host) || slices.Contains(sources, from.Switch) {
			continue
		}
		at := from.Switch
		for hops := 0; at != to.Switch && at != graph.NoSwitch && hops < len(s.tables); hops++ {
			_, at = s.exit(at, lid)
		}
		if at == to.Switch && s.tables[at][lid] == to.Port {
			sources = append(sources, from.Switch)
		}
	}
	return sources
}

func (s *switches) write(at graph.SwitchID, lid ib.LID, port ib.PortNum) error {
	if _, owned := s.owner[lid]; !owned {
		s.tables[at][lid] = port
		return nil
	}
	s.count(lid, -1)
	s.tables[at][lid] = port
	for _, turn := range s.count(lid, +1) {
		if s.leadsTo(turn[1], turn[0], map[routetest.Channel]bool{}) {
			return fmt.Errorf("writing LID %d on switch %d makes a credit loop through %v", lid, at, turn)
		}
	}
	return nil
}

// writeWave takes each LID's entries in a random sequence. No route may stop working unless the transition says so.
func (s *switches) writeWave(wave [][]ib.LID, want graph.Tables, random *rand.Rand) error {
	var writes [][2]int
	worked := map[ib.LID][]graph.SwitchID{}
	for at, lids := range wave {
		for _, lid := range lids {
			if _, owned := s.owner[lid]; owned && worked[lid] == nil {
				worked[lid] = s.working(lid)
			}
			writes = append(writes, [2]int{at, int(lid)})
		}
	}
	random.Shuffle(len(writes), func(i, j int) { writes[i], writes[j] = writes[j], writes[i] })
	for _, w := range writes {
		at, lid := graph.SwitchID(w[0]), ib.LID(w[1])
		if err := s.write(at, lid, want[at][lid]); err != nil {
			return err
		}
		if len(worked[lid]) > 0 {
			works := s.working(lid)
			for _, from := range worked[lid] {
				if !slices.Contains(works, from) {
					s.cut[[2]int{int(from), int(lid)}] = true
				}
			}
		}
	}
	return nil
}

// take writes a plan as the manager does, one entry at a time. base is its routing without the jobs' routes.
func (s *switches) take(p *repair.Plan, base graph.Routing, random *rand.Rand) (repair.Transition, error) {
	stages := append(slices.Clone(p.Stages), p.Routing)
	held := make(graph.Tables, len(s.tables))
	for at, row := range s.tables {
		held[at] = slices.Clone(row)
	}
	t := repair.Lead(p.Graph, s.g, held, append(slices.Clone(p.Stages), base)[0])
	if t.Looped {
		if audit.HostLoop(s.g, graph.Routing{Tables: held}) == nil {
			return t, errors.New("the held routes between hosts have no credit loop")
		}
		return t, nil
	}
	stages = append(slices.Clone(t.Stages), stages...)
	for _, stage := range stages {
		s.forgetTurns()
		waves := repair.NewWaves(p.Graph, stage, s.tables)
		for wave := waves.Next(s.tables, isNeverStuck); wave != nil; wave = waves.Next(s.tables, isNeverStuck) {
			if err := s.writeWave(wave, stage.Tables, random); err != nil {
				return t, err
			}
		}
	}
	switch {
	case !slices.EqualFunc(s.tables, p.Tables, slices.Equal):
		return t, errors.New("the waves stop short")
	case len(s.cut) > t.Withdrawn || len(s.cut) == 0 && t.Withdrawn > 0:
		return t, fmt.Errorf("%d routes were cut, and %d are said to be withdrawn", len(s.cut), t.Withdrawn)
	}
	return t, audit.VerifySteps(s.g, held, stages[:len(stages)-1], p.Order)
}

func isNeverStuck(graph.SwitchID) bool { return false }
