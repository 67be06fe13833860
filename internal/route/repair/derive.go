package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// draft is a plan being derived from another, its source.
type draft struct {
	*network
	source *Plan
	// own is each switch's index in the source.
	own    []graph.SwitchID
	tables graph.Tables
	// shared marks the rows that are still the source's.
	shared []bool
	loads  *loads
	moved  int
}

// derive keeps every route of p that g and the order leave whole.
func (p *Plan) derive(g *graph.Graph, topDown []graph.SwitchID) *Plan {
	d := &draft{network: newNetwork(g, topDown), source: p, own: p.matchSwitches(g), moved: p.moved}
	d.shareRows(rowsFor(p.Tables, d.own))
	kept := p.matchEnds(g)
	d.dropEnds(kept)
	m := newRepairer(d, topDown)
	d.repairKept(m, kept)
	d.addEnds(m, kept)

	next := &Plan{Graph: g, network: d.network, home: p.home, moved: d.moved, joined: p.joined, load: func() *loads { return d.loads }}
	next.Routing = graph.Routing{Tables: d.tables, Order: topDown, HostOrder: p.home.hostOrderIn(g)}
	// The source must not be kept alive by its descendants.
	d.source = nil
	return next
}

// rowsFor has no row for a switch that own does not match.
func rowsFor(tables graph.Tables, own []graph.SwitchID) graph.Tables {
	rows := make(graph.Tables, len(own))
	for at, was := range own {
		if was != graph.NoSwitch {
			rows[at] = tables[was]
		}
	}
	return rows
}

func (d *draft) shareRows(rows graph.Tables) {
	width := int(d.g.TopLID()) + 1
	d.tables, d.shared = make(graph.Tables, len(rows)), make([]bool, len(rows))
	for at, row := range rows {
		if d.shared[at] = len(row) >= width; d.shared[at] {
			d.tables[at] = row[:width:width]
		} else {
			d.tables[at] = slices.Concat(row, slices.Repeat([]ib.PortNum{ib.NoRoute}, width-len(row)))
		}
	}
}

func (d *draft) set(at graph.SwitchID, lid ib.LID, port ib.PortNum) {
	if int(lid) >= len(d.tables[at]) || d.tables[at][lid] == port {
		return
	}
	if d.shared[at] {
		d.tables[at], d.shared[at] = slices.Clone(d.tables[at]), false
	}
	d.tables[at][lid] = port
}

// dropEnds takes away the routes to the Ends that have gone, and their load.
func (d *draft) dropEnds(kept []int) {
	stays := make([]bool, len(d.source.Graph.Ends))
	for _, was := range kept {
		if was != noEnd {
			stays[was] = true
		}
	}
	left := d.source.load().clone()
	for i := range d.source.Graph.Ends {
		if end := &d.source.Graph.Ends[i]; !stays[i] {
			d.source.charge(left, d.source.Tables, end, -1)
			for at := range d.tables {
				for offset := range end.LMC.Count() {
					d.set(graph.SwitchID(at), end.LID+ib.LID(offset), ib.NoRoute)
				}
			}
		}
	}
	d.loads = left.carryOver(d.g, d.own)
}

// repairKept repairs the routes to the Ends that the source has too.
func (d *draft) repairKept(m *repairer, kept []int) {
	suspects := d.findSuspects()
	back := invert(d.own, len(d.source.Tables))
	for i, was := range kept {
		if was == noEnd {
			continue
		}
		for offset := range d.g.Ends[i].LMC.Count() {
			to := destination{&d.g.Ends[i], offset}
			if len(suspects[to.lid()]) > 0 {
				d.moved += m.fix(to, suspects[to.lid()], func(from graph.SwitchID) { d.discharge(from, to, back) })
			}
		}
	}
}

// discharge takes away the load of one of the source's routes. back is the index here of each of its switches.
func (d *draft) discharge(from graph.SwitchID, to destination, back []graph.SwitchID) {
	for was := d.own[from]; was != graph.NoSwitch && back[was] != to.Switch; {
		port := d.source.Tables[was][to.lid()]
		if at := back[was]; at != graph.NoSwitch {
			d.loads.of(d.g, at, to.offset)[port] -= d.loads.weight[from]
		}
		was = d.source.beyond(was, port)
	}
}

// findSuspects lists, by LID, the switches that send it over a cable that has gone or been
// turned round. An entry for a cable that now leads elsewhere is taken out.
func (d *draft) findSuspects() [][]graph.SwitchID {
	suspects := make([][]graph.SwitchID, len(d.tables[0]))
	for i, sw := range d.g.Switches {
		at, was := graph.SwitchID(i), d.own[i]
		var gone, turned [256]bool
		found := was == graph.NoSwitch
		for port, link := range sw.Links {
			switch {
			case was == graph.NoSwitch || d.source.Graph.Switches[was].Links[port].Peer == graph.NoSwitch:
			case !d.source.hasCable(d.own, at, port, link):
				gone[port], found = true, true
			case d.climbs(at, link.Peer) != d.source.climbs(was, d.own[link.Peer]):
				turned[port], found = true, true
			}
		}
		for lid := 0; found && lid < len(suspects); lid++ {
			port := d.tables[at][lid]
			if gone[port] {
				d.set(at, ib.LID(lid), ib.NoRoute)
			}
			if gone[port] || turned[port] || was == graph.NoSwitch {
				suspects[lid] = append(suspects[lid], at)
			}
		}
	}
	return suspects
}

// addEnds gives an End that has returned its routes from the home, and places the others.
func (d *draft) addEnds(m *repairer, kept []int) {
	if !slices.Contains(kept, noEnd) {
		return
	}
	d.weighNewLeaves(kept)
	home := d.source.home
	atHome, homeSwitches := home.matchEnds(d.g), home.matchSwitches(d.g)
	var strangers []*graph.End
	for i, was := range kept {
		switch end := &d.g.Ends[i]; {
		case was != noEnd:
		case atHome[i] == noEnd:
			strangers = append(strangers, end)
		default:
			for offset := range end.LMC.Count() {
				d.copyColumn(home, homeSwitches, destination{end, offset})
				m.restore(destination{end, offset})
			}
			d.charge(d.loads, d.tables, end, +1)
		}
	}
	for _, end := range strangers {
		m.placeEnd(end)
	}
}

// weighNewLeaves counts the routes from each switch that has its first hosts.
func (d *draft) weighNewLeaves(kept []int) {
	for at, hosts := range hostCounts(d.g) {
		if hosts == 0 || d.loads.weight[at] != 0 {
			continue
		}
		// Its other hosts are likely to follow.
		d.loads.weight[at] = max(hosts, slices.Max(d.loads.weight))
		for i, was := range kept {
			end := &d.g.Ends[i]
			for offset := 0; was != noEnd && end.Kind == graph.Host && offset < end.LMC.Count(); offset++ {
				d.chargeRoute(d.loads, d.tables, graph.SwitchID(at), destination{end, offset}, d.loads.weight[at])
			}
		}
	}
}

func (d *draft) copyColumn(from *Plan, own []graph.SwitchID, to destination) {
	for at, was := range own {
		if was != graph.NoSwitch {
			d.set(graph.SwitchID(at), to.lid(), from.Tables[was][to.lid()])
		}
	}
}

// hostOrderIn is the plan's host order for g's Ends, with the hosts that it does not know last.
func (p *Plan) hostOrderIn(g *graph.Graph) []int {
	if p.HostOrder == nil {
		return nil
	}
	in := slices.Repeat([]int{noEnd}, len(p.Graph.Ends))
	var order, strangers []int
	for i, was := range p.matchEnds(g) {
		if was != noEnd {
			in[was] = i
		} else if g.Ends[i].Kind == graph.Host {
			strangers = append(strangers, i)
		}
	}
	for _, was := range p.HostOrder {
		if in[was] != noEnd {
			order = append(order, in[was])
		}
	}
	return append(order, strangers...)
}
