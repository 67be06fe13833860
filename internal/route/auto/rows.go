package auto

import (
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// rowWriter fills the tables of an intact fat tree from a deal, a switch at a time.
type rowWriter struct {
	*deal
	// lids has the hosts' LIDs in host order, and below the run of them under each switch.
	lids  []ib.LID
	below []run
}

type run struct{ from, to int }

// tables routes the hosts, which must be in the order of a tour.
func (d *deal) tables(hostOrder []int) graph.Tables {
	w := &rowWriter{deal: d, below: make([]run, d.Size())}
	w.findRuns(hostOrder)
	tables := make(graph.Tables, d.Size())
	route.InParallel(d.Size(), func(from, to int) {
		for at := from; at < to; at++ {
			tables[at] = w.row(graph.SwitchID(at))
		}
	})
	for _, i := range hostOrder {
		host := &d.Ends[i]
		for lid := host.LID; int(lid-host.LID) < host.LMC.Count(); lid++ {
			tables[host.Switch][lid] = host.Port
			for at, down := range d.wayDown(host.Switch, lid) {
				tables[at][lid] = d.Port(at, down)
			}
		}
	}
	return tables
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

func (w *rowWriter) findRuns(hostOrder []int) {
	for _, i := range hostOrder {
		host := &w.Ends[i]
		w.below[host.Switch] = w.below[host.Switch].with(run{len(w.lids), len(w.lids) + host.LMC.Count()})
		for offset := range host.LMC.Count() {
			w.lids = append(w.lids, host.LID+ib.LID(offset))
		}
	}
	for _, tier := range w.tiers {
		for _, at := range tier {
			for _, a := range w.uplinks[at] {
				w.below[a.To] = w.below[a.To].with(w.below[at])
			}
		}
	}
}

// row descends by any cable. No host's packet does that: they all follow the ways.
func (w *rowWriter) row(at graph.SwitchID) []ib.PortNum {
	var ports [256]ib.PortNum
	ports[ib.NoRoute] = ib.NoRoute
	for uplink, a := range w.uplinks[at] {
		ports[uplink] = w.Port(at, a.Channel)
	}
	uplinkFor := w.uplinkFor[w.level[at]]
	row := make([]ib.PortNum, len(uplinkFor))
	for lid, uplink := range uplinkFor {
		row[lid] = ports[uplink]
	}
	for _, a := range w.Arcs[at] {
		if below, port := w.below[a.To], w.Port(at, a.Channel); w.level[a.To] < w.level[at] {
			for _, lid := range w.lids[below.from:below.to] {
				row[lid] = port
			}
		}
	}
	return row
}
