package auto

import (
	"slices"
	"sync"

	"weft/internal/route"
)

// strainUnit is one route, large enough to be divided in integers.
const strainUnit = 1 << 12

// strain is the sum of the squares of the channels' loads, when each switch divides
// its traffic evenly among its shortest allowed routes. It counts how often flows meet.
func (d *demand) strain(n *network, o *order) (strain int64) {
	total := make([]int64, len(n.Peer))
	var guardsTotal sync.Mutex
	route.InParallel(len(d.witnesses), func(from, to int) {
		c, load, waiting := newChoices(n, o), make([]int64, len(n.Peer)), make([]int64, n.Size())
		for _, target := range d.witnesses[from:to] {
			c.aim(target, 0)
			for at, hosts := range d.hosts {
				waiting[at] = hosts * d.hosts[target] * strainUnit
			}
			spread(c, waiting, load)
		}
		guardsTotal.Lock()
		defer guardsTotal.Unlock()
		for i, routes := range load {
			total[i] += routes
		}
	})
	for _, load := range total {
		strain += (load / strainUnit) * (load / strainUnit)
	}
	return strain
}

// spread sends the traffic that waits at each switch to the target, first up and then down.
func spread(c *choices, waiting, load []int64) {
	send := func(arcs []route.Arc, share int64) {
		for _, a := range arcs {
			load[a.Channel] += share
			waiting[a.To] += share
		}
	}
	for _, at := range slices.Backward(c.topDown) {
		climbs, ways := int64(len(c.climb[at])), int64(len(c.climb[at]))
		if climbs == 0 {
			continue
		}
		if c.downHops[at] == c.hops[at] {
			ways += int64(len(c.descend[at]))
		}
		share := waiting[at] / ways
		send(c.climb[at], share)
		waiting[at] -= share * climbs
	}
	for _, at := range slices.Backward(c.above) {
		send(c.descend[at], waiting[at]/int64(len(c.descend[at])))
	}
}
