package torus

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/route/graph"
)

// maxStrays is how many cables that do not belong to the torus are looked for.
const maxStrays = 8

// place gives each switch its cell. It takes nothing on chance, since a path's SL follows from the cells.
func place(g *graph.Graph, c *Config) ([]cell, error) {
	if len(g.Switches) > c.size() {
		return nil, fmt.Errorf("the fabric has %d switches, but the %v of %s has room for %d", len(g.Switches), &c.grid, c.name, c.size())
	}
	pins, err := chooseSeed(g, c)
	if err != nil {
		return nil, err
	}
	whole := runSearch(&c.grid, peersOf(g), pins)
	s := whole
	for strays := 0; strays < maxStrays && s != nil && len(s.found) == 0; strays++ {
		s = s.withoutStray(pins)
	}
	switch {
	case s == nil || len(s.found) == 0:
		return nil, fmt.Errorf("the cables of switch %s do not fit the %v of %s: check them, the radixes, the seed and, in a mesh, the datelines",
			describe(g, whole.stuck), &c.grid, c.name)
	case len(s.found) > 1:
		at := 0
		for s.found[0][at] == s.found[1][at] {
			at++
		}
		return nil, fmt.Errorf("too many cables are missing to tell whether switch %s is at %v or %v",
			describe(g, graph.SwitchID(at)), s.found[0][at], s.found[1][at])
	case s.effort <= 0:
		return nil, fmt.Errorf("too many cables are missing to tell where the switches are in the %v of %s", &c.grid, c.name)
	}
	return s.found[0], nil
}

// chooseSeed takes the first whose switches are all there. Its cables need not be.
func chooseSeed(g *graph.Graph, c *Config) ([]fixed, error) {
	var missing []string
	for _, s := range c.seeds {
		var pins []fixed
		for _, p := range s.pins {
			at := slices.IndexFunc(g.Switches, func(sw graph.Switch) bool { return sw.GUID == p.guid })
			if at < 0 {
				missing = append(missing, fmt.Sprintf("%v for the seed at line %d", p.guid, s.line))
				break
			}
			pins = append(pins, fixed{graph.SwitchID(at), p.cell})
		}
		if len(pins) == len(s.pins) {
			return pins, nil
		}
	}
	const shown = 4
	return nil, fmt.Errorf("no seed in %s has all of its switches: the fabric lacks %s", c.name, strings.Join(missing[:min(len(missing), shown)], ", "))
}

// peersOf lists the other switches that each has cables to.
func peersOf(g *graph.Graph) [][]graph.SwitchID {
	peers := make([][]graph.SwitchID, len(g.Switches))
	for at, sw := range g.Switches {
		for _, link := range sw.Links {
			if link.Peer != graph.NoSwitch && int(link.Peer) != at && !slices.Contains(peers[at], link.Peer) {
				peers[at] = append(peers[at], link.Peer)
			}
		}
	}
	return peers
}

// withoutStray searches again without each of the cables near where s got stuck. It
// returns the search that got furthest, or nil if leaving out a cable does not help.
func (s *search) withoutStray(pins []fixed) *search {
	const maxSuspects = 64
	var best *search
	furthest, suspects := s.furthest, 0
	for _, a := range s.peers[s.stuck] {
		for _, b := range s.peers[a] {
			if suspects++; suspects > maxSuspects {
				return best
			}
			switch next := runSearch(s.grid, withoutCable(s.peers, a, b), pins); {
			case len(next.found) > 0:
				return next
			case next.furthest > furthest:
				best, furthest = next, next.furthest
			}
		}
	}
	return best
}

func withoutCable(peers [][]graph.SwitchID, a, b graph.SwitchID) [][]graph.SwitchID {
	peers = slices.Clone(peers)
	for _, at := range []graph.SwitchID{a, b} {
		peers[at] = slices.DeleteFunc(slices.Clone(peers[at]), func(peer graph.SwitchID) bool { return peer == a || peer == b })
	}
	return peers
}

func describe(g *graph.Graph, at graph.SwitchID) string {
	return fmt.Sprintf("%v %q", g.Switches[at].GUID, g.Switches[at].Description)
}
