package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// leader changes the entries of the LIDs that break the order.
type leader struct {
	Transition
	*draft
	turns   *turns
	lids    []*column
	hosts   []int32
	avoided map[graph.SwitchID]*graph.PortSet
	// patience counts the stages that have withdrawn needed routes. Each takes one turn more, so that they end soon.
	patience int
}

// column is one LID's entries, by switch.
type column struct {
	lid       ib.LID
	owner     *graph.End
	now, want []ib.PortNum
	// isCut marks one with withdrawn routes, which should not have to wait for the last stage.
	isCut bool
}

// change is a new value for one entry, and the turns that it would add.
type change struct {
	*column
	at    graph.SwitchID
	port  ib.PortNum
	turns []turn
}

func newLeader(n *network, held, want graph.Tables, unordered []bool) *leader {
	l := &leader{draft: &draft{network: n}, turns: newTurns(n.g), hosts: hostCounts(n.g)}
	l.shareRows(held)
	l.dropUnowned()
	read := func(tables graph.Tables, lid ib.LID, into []ib.PortNum) []ib.PortNum {
		for _, row := range tables {
			into = append(into, row[lid])
		}
		return into
	}
	var now []ib.PortNum
	for i := range n.g.Ends {
		end := &n.g.Ends[i]
		for offset := range end.LMC.Count() {
			lid := end.LID + ib.LID(offset)
			now = read(l.tables, lid, now[:0])
			if l.turns.add(now, +1); unordered[lid] {
				l.lids = append(l.lids, &column{lid: lid, owner: end, now: slices.Clone(now), want: read(want, lid, nil)})
			}
		}
	}
	return l
}

// review forgets the LIDs that need no more stages, and reports whether any breaks the order or takes an avoided cable.
func (l *leader) review() (unordered bool) {
	l.lids = slices.DeleteFunc(l.lids, func(c *column) bool {
		for at := range graph.SwitchID(len(c.now)) {
			if ports := l.avoided[at]; l.turnsBack(at, c.now[at], c.now) || ports != nil && ports.Has(c.now[at]) {
				unordered = true
				return false
			}
		}
		return !c.isCut
	})
	return unordered
}

// turnsBack reports whether a port descends to a switch whose entry in onward does not descend. A cable back to the same switch does both.
func (l *leader) turnsBack(at graph.SwitchID, port ib.PortNum, onward []ib.PortNum) bool {
	via := l.turns.next(at, port)
	if via == graph.NoSwitch || l.climbs(at, via) {
		return false
	}
	return via == at || l.climbs(via, l.turns.next(via, onward[via]))
}

func (l *leader) makeStage(changes []change) {
	for i, c := range changes {
		if i == 0 || c.column != changes[i-1].column {
			l.turns.add(c.now, -1)
		}
		c.now[c.at] = c.port
		l.set(c.at, c.lid, c.port)
		if i+1 == len(changes) || c.column != changes[i+1].column {
			l.turns.add(c.now, +1)
		}
	}
	l.Stages = append(l.Stages, graph.Routing{Tables: l.tables})
	l.shareRows(l.tables)
}
