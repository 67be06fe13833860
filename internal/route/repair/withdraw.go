package repair

import (
	"cmp"
	"maps"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// offender is an old entry that makes a turn against the order, or will when the next switch changes.
type offender struct {
	change
	turn turn
	// routes counts the working ones that need it.
	routes int
}

// withdrawals takes entries out of the cycles that block every change. Each cycle has a turn against the order.
// Entries that no working route needs go first, all at once. Then come the turns with the fewest routes.
func (l *leader) withdrawals(isOnCycle func(turn) bool) (changes []change) {
	offenders := l.offenders(isOnCycle)
	if idle := slices.DeleteFunc(slices.Clone(offenders), func(o offender) bool { return o.routes > 0 }); len(idle) > 0 {
		offenders = idle
	} else {
		routes := map[turn]int{}
		for _, o := range offenders {
			routes[o.turn] += o.routes
		}
		cheapest := slices.SortedFunc(maps.Keys(routes), func(a, b turn) int { return cmp.Or(routes[a]-routes[b], int(a-b)) })
		l.patience++
		cheapest = cheapest[:min(l.patience, len(cheapest))]
		offenders = slices.DeleteFunc(offenders, func(o offender) bool { return !slices.Contains(cheapest, o.turn) })
	}
	for _, o := range offenders {
		changes, o.isCut = append(changes, o.change), o.isCut || o.routes > 0
	}
	return changes
}

func (l *leader) offenders(isOnCycle func(turn) bool) (found []offender) {
	for _, c := range l.lids {
		routes := l.routesThrough(c)
		for at := range graph.SwitchID(len(c.now)) {
			for _, onward := range [][]ib.PortNum{c.now, c.want} {
				if !l.turnsBack(at, c.now[at], onward) {
					continue
				}
				via := l.turns.next(at, c.now[at])
				// The new routes keep to the order, so one of the two entries is old.
				old, x := at, l.turns.of(at, c.now[at], onward[via])
				if c.now[at] == c.want[at] {
					old = via
				}
				if x != noTurn && isOnCycle(x) {
					found = append(found, offender{change{column: c, at: old, port: ib.NoRoute}, x, routes[old]})
					break
				}
			}
		}
	}
	return found
}

// working counts the needed routes that arrive.
func (l *leader) working() (routes int) {
	for _, c := range l.lids {
		routes += l.routesThrough(c)[c.owner.Switch]
	}
	return routes
}

// routesThrough counts at each switch the routes that arrive, of those that hosts or the manager need.
func (l *leader) routesThrough(c *column) []int {
	routes, manager := make([]int, len(c.now)), &l.g.Ends[l.g.Manager]
	var path []graph.SwitchID
	for from := range graph.SwitchID(len(c.now)) {
		if c.owner != manager && from != manager.Switch && (l.hosts[from] == 0 || c.owner.Kind != graph.Host) {
			continue
		}
		path = path[:0]
		for at := from; at != graph.NoSwitch && len(path) <= len(c.now); at = l.beyond(at, c.now[at]) {
			path = append(path, at)
		}
		if last := path[len(path)-1]; last == c.owner.Switch && c.now[last] == c.owner.Port {
			for _, at := range path {
				routes[at]++
			}
		}
	}
	return routes
}
