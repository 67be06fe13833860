package sm_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/sim"
	"weft/test/judge"
)

// shortestPaths reaches everything, and makes a credit loop on a torus.
func shortestPaths(g *graph.Graph) graph.Tables {
	tables := make(graph.Tables, len(g.Switches))
	for id := range tables {
		tables[id] = slices.Repeat([]ib.PortNum{ib.NoRoute}, int(g.TopLID())+1)
	}
	for _, end := range g.Ends {
		tables[end.Switch][end.LID] = end.Port
		for queue := []graph.SwitchID{end.Switch}; len(queue) > 0; queue = queue[1:] {
			for _, link := range g.Switches[queue[0]].Links {
				if link.Peer != graph.NoSwitch && tables[link.Peer][end.LID] == ib.NoRoute {
					tables[link.Peer][end.LID], queue = link.PeerPort, append(queue, link.Peer)
				}
			}
		}
	}
	return tables
}

func TestAnEngineThatCannotRouteTheDamageLeavesTheOldTables(t *testing.T) {
	simulate(t, "torus:5x5x1", sim.Options{}, func(c *cluster) {
		var damaged atomic.Bool
		c.config.Policy.Engine = func(g *graph.Graph) graph.Tables {
			if damaged.Load() {
				return shortestPaths(g)
			}
			return route.Auto(g).Tables
		}
		m := c.bringUp()
		before := c.read()
		trunk := before.Linked()[slices.IndexFunc(before.Linked(), func(p *judge.Port) bool {
			return p.Node.Table != nil && p.Peer.Node.Table != nil
		})]
		damaged.Store(true)
		c.must(c.Unlink(trunk.Node.Description, trunk.Number))
		pass(time.Minute)
		m.wantLoggedOnce(fault.UnsoundRoutes, "credit loop", "the old ones stay")
		if changed := judge.ChangedEntries(before, c.read()); len(changed) > 0 || m.isUp() {
			t.Errorf("up: %v; changed: %v", m.isUp(), changed)
		}
	})
}
