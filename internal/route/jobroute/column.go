package jobroute

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// column is the entries for one port's LID, while they are worked on.
type column struct {
	*network
	base graph.Tables
	to   *graph.End
	// serial counts the ports that have been opened.
	serial  int32
	entries []entry
	// arcs holds the entries' choices.
	arcs []route.Channel
}

// entry is one switch's. It is read from the base routing when it is first needed.
type entry struct {
	serial int32
	// base is the base routing's exit, and hops and descends describe its route.
	base     route.Channel
	hops     int32
	descends bool
	// isEntered says that a switch descends to this one in the base routing, if isEnteredKnown.
	isEntered, isEnteredKnown bool
	// isPinned says that one of the job's routes takes exit. Otherwise that is only the first to be tried.
	isPinned bool
	exit     route.Channel
	// choices is by the most extra hops, and nil until a search comes by.
	choices [maxDetour + 1][]route.Channel
}

func (c *column) open(to *graph.End) {
	c.to, c.arcs = to, c.arcs[:0]
	c.serial++
	c.entries[to.Switch] = entry{serial: c.serial, descends: true, isPinned: true, exit: noChannel}
}

func (c *column) entry(at graph.SwitchID) *entry {
	if c.entries[at].serial != c.serial {
		c.read(at)
	}
	return &c.entries[at]
}

func (c *column) read(at graph.SwitchID) {
	exit := c.First[at] + route.Channel(c.base[at][c.to.LID])
	c.entries[at] = entry{serial: c.serial, base: exit, hops: 1 + c.entry(c.Peer[exit]).hops, descends: !c.climbs(exit), exit: exit}
}

// isEntered reports whether packets that are not the job's may descend to a switch.
func (c *column) isEntered(at graph.SwitchID) bool {
	e := c.entry(at)
	if !e.isEnteredKnown {
		e.isEnteredKnown, e.isEntered = true, slices.ContainsFunc(c.Arcs[at], func(a route.Arc) bool {
			return c.climbs(a.Channel) && c.Peer[c.entry(a.To).base] == at
		})
	}
	return e.isEntered
}

// allows reports whether a route may leave an unpinned switch by a channel. A table cannot
// see where a packet came from, so a switch that any packet descends to must not climb.
func (c *column) allows(exit route.Channel, hasDescended bool) bool {
	if at := c.from[exit]; c.climbs(exit) {
		return !hasDescended && (!c.entry(at).descends || !c.isEntered(at))
	}
	next := c.entry(c.Peer[exit])
	return next.descends && (!next.isPinned || next.exit == noChannel || !c.climbs(next.exit))
}

// extraHops is how much longer an exit makes the base's route.
func (c *column) extraHops(exit route.Channel) int32 {
	return max(c.entry(c.Peer[exit]).hops+1-c.entry(c.from[exit]).hops, 0)
}

// choices are the exits with no more extra hops than detour. Not all are allowed.
func (c *column) choices(at graph.SwitchID, detour int32) []route.Channel {
	e := c.entry(at)
	if e.choices[detour] == nil {
		first := len(c.arcs)
		for _, a := range c.Arcs[at] {
			if next := c.entry(a.To); next.hops < e.hops+detour && (next.descends || c.climbs(a.Channel)) {
				c.arcs = append(c.arcs, a.Channel)
			}
		}
		e.choices[detour] = c.arcs[first:]
	}
	return e.choices[detour]
}

// path yields the channels from a switch to the port's.
func (c *column) path(from graph.SwitchID) func(yield func(route.Channel) bool) {
	return func(yield func(route.Channel) bool) {
		for at := from; at != c.to.Switch; {
			exit := c.entry(at).exit
			if !yield(exit) {
				return
			}
			at = c.Peer[exit]
		}
	}
}

func (c *column) pin(from graph.SwitchID) {
	for e := c.entry(from); !e.isPinned; e = c.entry(c.Peer[e.exit]) {
		e.isPinned = true
	}
}

func (c *column) setExits(t tree) {
	for _, exit := range t.channels {
		c.entry(c.from[exit]).exit = exit
	}
}

// exits is a set of entries for the port. It gives noChannel for a switch that has none.
type exits func(graph.SwitchID) route.Channel

// graft pins each source's route as the first set has it in which it works. It returns how many fall back on the base's.
func (c *column) graft(sources []source, sets ...exits) (broken int) {
	left := slices.Clone(sources)
	for _, set := range sets {
		left = slices.DeleteFunc(left, func(s source) bool { return c.follow(s.at, set, false) })
	}
	for _, s := range left {
		c.follow(s.at, func(at graph.SwitchID) route.Channel { return c.entry(at).base }, false)
	}
	return len(left)
}

// follow pins a set's route up to the first pinned switch. It changes nothing and reports false if an exit is missing or not allowed.
func (c *column) follow(at graph.SwitchID, set exits, hasDescended bool) bool {
	e := c.entry(at)
	if e.isPinned {
		return true
	}
	// Allowed exits make no cycle, so this ends.
	exit := set(at)
	if exit == noChannel || !c.allows(exit, hasDescended) || !c.follow(c.Peer[exit], set, !c.climbs(exit)) {
		return false
	}
	e.exit, e.isPinned = exit, true
	return true
}

// harvest is the tree of the pinned routes. It leaves none pinned.
func (c *column) harvest(sources []source) (t tree) {
	t.channels = make([]route.Channel, 0, len(sources)+4)
	for _, s := range sources {
		for exit := range c.path(s.at) {
			e := &c.entries[c.from[exit]]
			if !e.isPinned {
				break
			}
			e.isPinned, t.channels = false, append(t.channels, exit)
		}
		if s.isRing {
			t.ringHops = len(t.channels)
		}
	}
	return t
}
