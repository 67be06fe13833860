package torus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"weft/internal/route/graph"
)

// place gives each switch its cell. It takes nothing on chance, since a path's SL follows from the cells.
func place(g *graph.Graph, c *Config) ([]cell, error) {
	if len(g.Switches) > c.size() {
		return nil, fmt.Errorf("the fabric has %d switches, but the %v of %s has room for %d", len(g.Switches), &c.grid, c.name, c.size())
	}
	pins, err := chooseSeed(g, c)
	if err != nil {
		return nil, err
	}
	s := puzzle{grid: c.grid, pins: pins, peers: peersOf(g)}.solve()
	if len(s.found) == 0 {
		s = cmp.Or(s.withSpareCables(), s)
	}
	switch {
	case len(s.found) == 0:
		return nil, fmt.Errorf("the cables of switch %s do not fit the %v of %s: check them, the radixes, the seed and, in a mesh, the datelines",
			describe(g, s.stuck), &c.grid, c.name)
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

func describe(g *graph.Graph, at graph.SwitchID) string {
	return fmt.Sprintf("%v %q", g.Switches[at].GUID, g.Switches[at].Description)
}
