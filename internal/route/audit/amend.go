package audit

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// With more than one entry in amendPart changed, following every route is as quick.
const amendPart = 50

// Amend is Prove for routes on one VL that differ little from those proved, which had the tables old.
//
// A route goes as it did, unless it meets a changed entry or a cable that has come or gone. So it follows
// the changed entries only, and sees that no entry leads into a lost cable, or led into a new one. There is no
// credit loop if every turn, old or new, keeps to the routing's order. In any doubt it calls Prove.
func (p *Proof) Amend(old graph.Tables, g *graph.Graph, routing graph.Routing) (*Proof, error) {
	if next, ok := p.amend(old, g, routing); ok {
		return next, nil
	}
	return Prove(g, routing.Tables)
}

func (p *Proof) amend(old graph.Tables, g *graph.Graph, routing graph.Routing) (*Proof, bool) {
	a := amendment{Proof: &Proof{g: g, wiring: newWiring(g)}, before: p, old: old, tables: routing.Tables}
	a.turns = newDependencies(len(a.peer))
	return a.Proof, len(routing.Tables) == len(g.Switches) && a.matchSwitches() && a.keepTurns() && a.followChanges() && a.followNewEnds() && a.keepsTo(a.turns, routing.Order)
}

// amendment's methods return false when in doubt.
type amendment struct {
	*Proof
	before      *Proof
	old, tables graph.Tables
	// was is each switch's former index.
	was []graph.SwitchID
	// owner is by LID, and nil for one that nobody owns.
	owner []*graph.End
}

func (a *amendment) matchSwitches() bool {
	former, i := a.before.g.Switches, 0
	for _, sw := range a.g.Switches {
		for i < len(former) && former[i].GUID != sw.GUID {
			i++
		}
		if i == len(former) || len(former[i].Links) != len(sw.Links) {
			return false
		}
		a.was = append(a.was, graph.SwitchID(i))
	}
	a.owner = make([]*graph.End, int(a.g.TopLID())+1)
	for i, end := range a.g.Ends {
		for offset := range end.LMC.Count() {
			a.owner[int(end.LID)+offset] = &a.g.Ends[i]
		}
	}
	return a.g.Ends[a.g.Manager].GUID == a.before.g.Ends[a.before.g.Manager].GUID
}

// keepTurns takes over the turns after each cable that is still there.
func (a *amendment) keepTurns() bool {
	for at, sw := range a.g.Switches {
		was := a.was[at]
		for i, link := range sw.Links {
			port, former := ib.PortNum(i), a.before.g.Switches[was].Links[i]
			switch {
			case link.Peer == graph.NoSwitch && former.Peer == graph.NoSwitch:
			case link.Peer == graph.NoSwitch:
				if slices.Contains(a.tables[at], port) {
					return false
				}
			case former.Peer == graph.NoSwitch:
				if slices.Contains(rowOf(a.old, was), port) {
					return false
				}
			case a.was[link.Peer] == former.Peer && link.PeerPort == former.PeerPort:
				a.turns.addAll(a.channel(graph.SwitchID(at), port), a.before.turns.after(a.before.channel(was, port)))
			default:
				return false
			}
		}
	}
	return true
}

func (a *amendment) followChanges() bool {
	budget := len(a.tables) * len(a.owner) / amendPart
	for i, row := range a.tables {
		at, former := graph.SwitchID(i), rowOf(a.old, a.was[i])
		if len(row) != len(a.owner) {
			return false
		}
		for lid := range graph.Changes(row, former) {
			if a.owner[lid] == nil {
				continue
			}
			if budget--; budget < 0 || !a.arrives(at, lid) {
				return false
			}
			a.addTurnsInto(at, lid)
		}
	}
	return true
}

// arrives follows one packet, and notes its turns.
func (a *amendment) arrives(at graph.SwitchID, lid ib.LID) bool {
	for range a.tables {
		port := entry(a.tables[at], lid)
		next := a.beyond(at, port)
		if next == graph.NoSwitch {
			return at == a.owner[lid].Switch && port == a.owner[lid].Port
		}
		a.turns.add(a.channel(at, port), entry(a.tables[next], lid))
		at = next
	}
	return false
}

func (a *amendment) addTurnsInto(at graph.SwitchID, lid ib.LID) {
	for _, link := range a.g.Switches[at].Links {
		if link.Peer != graph.NoSwitch && entry(a.tables[link.Peer], lid) == link.PeerPort {
			a.turns.add(a.channel(link.Peer, link.PeerPort), a.tables[at][lid])
		}
	}
}

// followNewEnds follows every route to and from an End that is new, or has moved.
func (a *amendment) followNewEnds() bool {
	former, i := a.before.g.Ends, 0
	sent := make([]bool, len(a.tables))
	for _, end := range a.g.Ends {
		for i < len(former)-1 && former[i].GUID < end.GUID {
			i++
		}
		was := end
		if was.Switch = a.was[end.Switch]; was == former[i] {
			continue
		}
		for lid, owner := range a.owner {
			if owner != nil && !sent[end.Switch] && !a.arrives(end.Switch, ib.LID(lid)) {
				return false
			}
		}
		sent[end.Switch] = true
		for at := range a.tables {
			for offset := range end.LMC.Count() {
				if !a.arrives(graph.SwitchID(at), end.LID+ib.LID(offset)) {
					return false
				}
			}
		}
	}
	return true
}

// keepsTo reports whether no turn climbs after a descent. Every cycle of channels has such a turn.
func (p *Proof) keepsTo(turns *dependencies, topDown []graph.SwitchID) bool {
	upward, seen := make([]graph.PortSet, len(p.g.Switches)), make([]bool, len(p.g.Switches))
	for _, at := range topDown {
		if at < 0 || int(at) >= len(seen) || seen[at] {
			return false
		}
		seen[at] = true
		for port, link := range p.g.Switches[at].Links {
			if link.Peer != graph.NoSwitch && seen[link.Peer] {
				upward[at].Add(ib.PortNum(port))
			}
		}
		for port := range upward[at].All {
			link := p.g.Switches[at].Links[port]
			for word, onward := range turns.after(p.channel(link.Peer, link.PeerPort)) {
				if onward&upward[at][word] != 0 {
					return false
				}
			}
		}
	}
	return len(topDown) == len(seen)
}
