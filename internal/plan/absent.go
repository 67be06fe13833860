package plan

import (
	"math"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// KeepAbsentHosts leaves hosts that have gone their routes, which end at a port that is Down, so that a reboot costs no write
// to an LFT. They are those of previous, or if that is nil those that the switches still route to. A full routing drops them.
func (r *Routable) KeepAbsentHosts(f *fabric.Fabric, policy *Policy, previous *Routes) {
	g := r.Graph
	guids, lids, ports := make(map[ib.GUID]bool, len(g.Ends)), make([]bool, ib.MaxUnicastLID+1), make([]graph.PortSet, len(g.Switches))
	lidsOf := func(end graph.End) []bool { return lids[end.LID:][:end.LMC.Count()] }
	take := func(end graph.End) {
		guids[end.GUID] = true
		ports[end.Switch].Add(end.Port)
		for i := range lidsOf(end) {
			lidsOf(end)[i] = true
		}
	}
	for _, end := range g.Ends {
		take(end)
	}
	for _, v := range r.VPortLIDs {
		lids[v.LID] = true
	}
	var candidates []graph.End
	switch isAuto := policy.Routing.OnlyAuto(); {
	case previous == nil && isAuto && policy.Predecessor != nil:
		candidates = r.hostsOf(policy.Predecessor.asGraph(), guids)
	case previous == nil && isAuto:
		candidates = r.hostsInLFTs(f, policy.LMC)
	case previous == nil || previous.spent:
	// A named engine must not give up over a host that is gone, so it runs without them.
	case isAuto || previous.options == policy.Routing && sameCables(g, previous.Graph) && hasEnds(previous.Graph, g.Ends):
		candidates = r.hostsOf(previous.Graph, guids)
	}
	limit := lidLimit(f)
	for _, end := range candidates {
		links := r.live.Switches[end.Switch].Links
		if int(end.LID)+end.LMC.Count() > int(limit)+1 {
			continue
		}
		if int(end.Port) < len(links) && links[end.Port].Peer == graph.NoSwitch && !ports[end.Switch].Has(end.Port) && !guids[end.GUID] && !slices.Contains(lidsOf(end), true) {
			g.Ends = append(g.Ends, end)
			take(end)
		}
	}
	sortEnds(f, g)
	r.live.Ends, r.live.Manager = g.Ends, g.Manager
	r.keepVPortLIDs(previous, limit)
}

func hasEnds(g *graph.Graph, ends []graph.End) bool {
	return !slices.ContainsFunc(ends, func(end graph.End) bool {
		found := findEnd(g, end.GUID)
		return found == nil || *found != end
	})
}

// hostsOf has those of an earlier graph that are not present, and whose switch is still routed.
func (r *Routable) hostsOf(earlier *graph.Graph, present map[ib.GUID]bool) (hosts []graph.End) {
	for _, end := range earlier.Ends {
		if end.Kind == graph.SwitchAgent || present[end.GUID] {
			continue
		}
		at, found := findSwitch(r.Graph, earlier.Switches[end.Switch].GUID)
		if end.Switch = at; found {
			hosts = append(hosts, end)
		}
	}
	return hosts
}

// hostsInLFTs takes a port that is Down for a host's if its switch sends it the LIDs of one port, and no others.
// The host's GUID is not known, so it gets one that no port has.
func (r *Routable) hostsInLFTs(f *fabric.Fabric, lmc ib.LMC) (hosts []graph.End) {
	for at, id := range r.Switches {
		lft := &f.Switches[id].LFT
		var first, last, count [256]int
		for lid, port := range lft.Entries {
			if count[port]++; count[port] == 1 {
				first[port] = lid
			}
			last[port] = lid
		}
		for _, p := range f.PortsOf(f.Switches[id].Node) {
			lids := ib.LIDRange{Base: ib.LID(first[p.Num]), LMC: lmc}
			if !p.IsAlive() && count[p.Num] == lmc.Count() && lids.IsValid() && int(lids.Last()) == last[p.Num] && lft.Lookup(lids.Base) == p.Num {
				guid := math.MaxUint64 - ib.GUID(lids.Base)
				hosts = append(hosts, graph.End{GUID: guid, NodeGUID: guid, Kind: graph.Host, LID: lids.Base, LMC: lmc, Switch: graph.SwitchID(at), Port: p.Num})
			}
		}
	}
	return hosts
}

// Reach reports whether each end port in a scope has routes, to where it is and to the LID that it is to get. r may be nil.
func (r *Routes) Reach(f *fabric.Fabric, scope fabric.Scope, lids LIDMap) bool {
	if r == nil || scope.IsEverything() {
		return false
	}
	for id, p := range f.PortsIn(scope) {
		if !p.IsEnd {
			continue
		}
		at := id
		if p.Num != 0 {
			at = p.Peer
		}
		routed := findEnd(r.Graph, p.GUID)
		if routed == nil || at == fabric.NoPort {
			return false
		}
		end, sw := *routed, f.NodeOf(at).Switch
		if r.Switches[end.Switch] != sw || end != newEnd(f, id, at, end.Switch, lids[p.GUID]) || f.InUse(id) && p.Info.LID != end.LID {
			return false
		}
	}
	return true
}

// AreHeld reports whether the switches of a scope hold the routes, and no full routing is due.
func (r *Routes) AreHeld(f *fabric.Fabric, scope fabric.Scope) bool {
	for id, p := range f.PortsIn(scope) {
		if at, routed := slices.BinarySearch(r.Switches, f.NodeOf(id).Switch); routed && p.Num == 0 {
			if lft := &f.Switches[r.Switches[at]].LFT; len(lft.Unknown()) > 0 || !slices.Equal(lft.Entries, r.LFTs[at]) {
				return false
			}
		}
	}
	return !r.spent
}
