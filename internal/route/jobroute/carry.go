package jobroute

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// change is how the fabric and the base routing differ from those of the previous Layout.
type change struct {
	// lost and gained say that cables or switches have gone, or come.
	lost, gained bool
	// isLocal says that the switches are the same, and that no cable is turned round. Only then are the rest set.
	isLocal bool
	// isGone is by channel, and isMoved by LID.
	isGone, isMoved []bool
}

func (r *router) compare(previous *Layout) (c change) {
	if previous == nil {
		return c
	}
	was, kept := previous.net, int64(0)
	c.isLocal, c.isGone = was.numbering == r.numbering, make([]bool, len(was.Peer))
	for _, arcs := range was.Arcs {
		for _, a := range arcs {
			now := r.renumber(was.numbering, a.Channel)
			if now == noChannel || r.guids[r.Peer[now]] != was.guids[a.To] || r.link(now).Rate != was.link(a.Channel).Rate {
				c.lost, c.isGone[a.Channel] = true, true
			} else {
				kept, c.isLocal = kept+1, c.isLocal && r.climbs(now) == was.climbs(a.Channel)
			}
		}
	}
	c.gained, c.isMoved = kept < r.ArcCount(), make([]bool, int(ib.MaxUnicastLID)+1)
	for at := 0; c.isLocal && at < len(r.base); at++ {
		for lid := range graph.Changes(r.base[at], previous.base[at]) {
			c.isMoved[lid] = true
		}
	}
	return c
}

// carryOver keeps a job's routes that still work. It looks only at the trees that the change may concern.
func (r *router) carryOver(w *work, was *laid, c change) {
	isSame := c.isLocal && slices.Equal(w.ends, was.ends)
	w.home = was.home
	for i, t := range was.now.trees {
		isAway := c.gained && (was.home.numbering != r.numbering || !slices.Equal(t.channels, was.home.trees[i].channels))
		if isSame && !isAway && !c.isMoved[w.ends[i].LID] && !slices.ContainsFunc(t.channels, func(exit route.Channel) bool { return c.isGone[exit] }) {
			w.now.trees[i], w.routes = t, w.routes+len(t.channels)
			continue
		}
		first, second := was.now, was.home
		if c.gained {
			first, second = second, first
		}
		r.keep(w, i, r.exitsOf(first, i, r.wanted[0]), r.exitsOf(second, i, r.wanted[1]))
		if !slices.Equal(w.now.trees[i].ring(), t.ring()) {
			w.repaired = append(w.repaired, i)
		}
		w.isTouched = w.isTouched || !isSame || !slices.Equal(w.now.trees[i].channels, t.channels)
	}
	if !w.isTouched {
		w.footprint = was.footprint
	}
	// What has come back may let a ring do better.
	w.isTouched = w.isTouched || c.gained || w.broken > 0
}

// exitsOf looks a switch up in a tree. What room holds of other trees does no harm.
func (r *router) exitsOf(f forest, i int, room []int32) exits {
	channels := f.trees[i].channels
	for place, was := range channels {
		if c := r.renumber(f.numbering, was); c != noChannel {
			room[r.from[c]] = int32(place)
		}
	}
	return func(at graph.SwitchID) route.Channel {
		if int(room[at]) < len(channels) {
			if c := r.renumber(f.numbering, channels[room[at]]); c != noChannel && r.from[c] == at {
				return c
			}
		}
		return noChannel
	}
}

func (n *network) exitsIn(held graph.Tables, lid ib.LID) exits {
	return func(at graph.SwitchID) route.Channel {
		if int(lid) >= len(held[at]) {
			return noChannel
		}
		return n.channel(at, held[at][lid])
	}
}

func (r *router) adopt(w *work, held graph.Tables) {
	for i := range w.ports {
		r.keep(w, i, r.exitsIn(held, w.ends[i].LID))
	}
	w.isTouched = true
}

// begin gives a new job the base's routes.
func (r *router) begin(w *work) {
	for i := range w.ports {
		r.keep(w, i)
	}
	w.isNew = true
}

// keep makes a port's tree. Each route follows the first set of entries in which it works, and else the base.
func (r *router) keep(w *work, i int, sets ...exits) {
	sources := w.sourcesOf(r.Graph, i)
	if len(sources) == 0 {
		return
	}
	r.open(&w.ends[i])
	w.routes, w.broken = w.routes+len(sources), w.broken+r.graft(sources, sets...)
	w.now.trees[i] = r.harvest(sources)
}
