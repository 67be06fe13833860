package route

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// dealer routes an intact fat tree. It deals the hosts, in order, to the uplinks
// of the leaves, then those that share a parent to that level's uplinks, and so
// on. All switches of a level climb to a host by the uplink that it was dealt.
// A shift sends the hosts below a switch to a run of hosts, which were dealt
// different uplinks, so no two flows meet. This is D-mod-K routing.
type dealer struct {
	*clos
	// aligned starts each leaf's hosts at the same uplink, instead of where the last leaf's ended.
	aligned bool
	// uplinkFor is indexed by level and LID. It has ib.NoRoute for a LID that is no host's.
	uplinkFor [][]uint8
	// lids has the hosts' LIDs in host order, and below the run of them under each switch.
	lids  []ib.LID
	below []run
	// ways are the entries that make up each LID's own way down.
	ways []entry
}

type run struct{ from, to int }

type entry struct {
	at   graph.SwitchID
	lid  ib.LID
	port ib.PortNum
}

// card is a LID, and the switch that its way down has been traced back to.
type card struct {
	lid ib.LID
	at  graph.SwitchID
}

// tables routes the hosts, which must be in the order of a tour.
func (c *clos) tables(hostOrder []int, aligned bool) graph.Tables {
	d := &dealer{clos: c, aligned: aligned, below: make([]run, c.size())}
	for range c.tiers {
		d.uplinkFor = append(d.uplinkFor, slices.Repeat([]uint8{uint8(ib.NoRoute)}, int(c.TopLID())+1))
	}
	for offset, deck := range d.decks(hostOrder) {
		d.deal(deck, 0, offset)
	}
	d.findRuns()
	tables := make(graph.Tables, c.size())
	inParallel(c.size(), func(from, to int) {
		for at := from; at < to; at++ {
			tables[at] = d.row(graph.SwitchID(at))
		}
	})
	for _, e := range d.ways {
		tables[e.at][e.lid] = e.port
	}
	return tables
}

// decks has the LIDs at each offset from a base LID.
func (d *dealer) decks(hostOrder []int) (decks [][]card) {
	for _, i := range hostOrder {
		host := &d.Ends[i]
		for offset := range host.LMC.Count() {
			if offset == len(decks) {
				decks = append(decks, nil)
			}
			lid := host.LID + ib.LID(offset)
			decks[offset] = append(decks[offset], card{lid: lid, at: host.Switch})
			d.ways = append(d.ways, entry{at: host.Switch, lid: lid, port: host.Port})
			d.below[host.Switch] = d.below[host.Switch].with(run{len(d.lids), len(d.lids) + 1})
			d.lids = append(d.lids, lid)
		}
	}
	return decks
}

// deal starts at the given uplink, which parts the LIDs of one port.
func (d *dealer) deal(deck []card, level, start int) {
	if level == len(d.parentOf) || len(deck) == 0 {
		return
	}
	parentOf := d.parentOf[level]
	hands, skipped := make([][]card, slices.Max(parentOf)+1), skipsFor(deck, len(parentOf))
	leafStart := 0
	for i, c := range deck {
		if c.at != deck[leafStart].at {
			leafStart = i
		}
		uplink := (start + i + skipped(i)) % len(parentOf)
		if d.aligned && level == 0 {
			uplink = (start + i - leafStart) % len(parentOf)
		}
		a := d.uplinks[c.at][uplink]
		d.uplinkFor[level][c.lid] = uint8(uplink)
		d.ways = append(d.ways, entry{at: a.to, lid: c.lid, port: d.link(c.at, a).PeerPort})
		hands[parentOf[uplink]] = append(hands[parentOf[uplink]], card{lid: c.lid, at: a.to})
	}
	for _, hand := range hands {
		d.deal(hand, level+1, start/len(hands))
	}
}

// skipsFor says how many uplinks are passed over before each card. A shift wraps from the last host
// to the first, so a deck should fill whole rounds. But the hosts below a switch must stay within
// one round, and it is best to pass over no uplink twice. If that leaves too few skips, there are none.
func skipsFor(deck []card, uplinks int) func(i int) int {
	var most, count int
	for i, c := range deck {
		if count++; i == 0 || c.at != deck[i-1].at {
			count = 1
		}
		most = max(most, count)
	}
	rounds := (len(deck) + uplinks - 1) / uplinks
	skips, atOnce := rounds*uplinks-len(deck), uplinks-most
	if skips == 0 || skips > rounds*atOnce {
		return func(int) int { return 0 }
	}
	spacing := uplinks
	if gaps := (skips - 1) / atOnce; gaps > 0 {
		spacing = min(spacing, (len(deck)-most)/gaps)
	}
	return func(i int) int { return min(skips, (1+i/spacing)*atOnce) }
}

func (r run) with(other run) run {
	switch {
	case r.from == r.to:
		return other
	case other.from == other.to:
		return r
	}
	return run{min(r.from, other.from), max(r.to, other.to)}
}

func (d *dealer) findRuns() {
	for _, tier := range d.tiers {
		for _, at := range tier {
			for _, a := range d.uplinks[at] {
				d.below[a.to] = d.below[a.to].with(d.below[at])
			}
		}
	}
}

// row descends by any cable. No host's packet does that: they all follow the ways.
func (d *dealer) row(at graph.SwitchID) []ib.PortNum {
	var ports [256]ib.PortNum
	ports[ib.NoRoute] = ib.NoRoute
	for uplink, a := range d.uplinks[at] {
		ports[uplink] = d.port(at, a.channel)
	}
	uplinkFor := d.uplinkFor[d.level[at]]
	row := make([]ib.PortNum, len(uplinkFor))
	for lid, uplink := range uplinkFor {
		row[lid] = ports[uplink]
	}
	for _, a := range d.arcs[at] {
		if below, port := d.below[a.to], d.port(at, a.channel); d.level[a.to] < d.level[at] {
			for _, lid := range d.lids[below.from:below.to] {
				row[lid] = port
			}
		}
	}
	return row
}
