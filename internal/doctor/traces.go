package doctor

import (
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/perf"
)

// trace is what shows that a switch's port, which is Down and of which nothing is remembered, has had a link.
type trace struct {
	// absent are the LIDs that are routed to it, and that no port holds. present counts the others.
	absent  []ib.LID
	present int
	// downs is its LinkDownedCounter.
	downs uint64
}

func (x *exam) findTraces() map[fabric.PortID]*trace {
	held := make([]bool, ib.MaxUnicastLID+1)
	for _, p := range x.AllPorts() {
		for lid := int(p.Info.LID); p.IsEnd && lid < min(int(p.Info.LID)+p.Info.LMC.Count(), len(held)); lid++ {
			held[lid] = true
		}
	}
	x.markVPortLIDs(held)
	traces, disabled := map[fabric.PortID]*trace{}, map[ib.NodePort]bool{}
	for place, d := range x.Intent.Disabled {
		disabled[ib.NodePort(place)], disabled[ib.NodePort(d.Peer)] = true, true
	}
	for i := range x.Switches {
		sw := &x.Switches[i]
		var free [256]*trace
		for id, p := range x.PortsOf(sw.Node) {
			if x.isFree(id) && !x.Avoid.IsDrained(x.Fabric, id) && !disabled[x.NameOf(id)] {
				free[p.Num] = &trace{downs: x.total(id, perf.LinkDowns)}
				traces[id] = free[p.Num]
			}
		}
		for lid, num := range sw.LFT.Entries[:min(len(sw.LFT.Entries), len(held))] {
			switch t := free[num]; {
			case t == nil || lid == 0 || !sw.LFT.Knows(fabric.BlockOf(ib.LID(lid))):
			case held[lid]:
				t.present++
			default:
				t.absent = append(t.absent, ib.LID(lid))
			}
		}
	}
	for id, t := range traces {
		if len(t.absent) == 0 && t.present == 0 && t.downs == 0 {
			delete(traces, id)
		}
	}
	return traces
}

func (x *exam) traceItem(id fabric.PortID) item {
	t, state := x.traces[id], "down"
	if x.Port(id).Info.PhysState == ib.PhysDisabled {
		state = "disabled"
	}
	it := item{severity: warning, ports: []fabric.PortID{id}, switches: []fabric.SwitchID{x.NodeOf(id).Switch}}
	var sign string
	switch {
	case t.present > 0:
		sign = "the routes to " + count(t.present+len(t.absent), "LID", "LIDs") + " lead there"
	case len(t.absent) > 0:
		sign = fmt.Sprintf("routes lead there for LID %s, which no port holds", some(t.absent))
	default:
		it.severity, sign = notice, "has had a link since its counters were last cleared"
	}
	it.Detail = detail(x.ends(id), "%s is %s, but %s", x.portName(id), state, sign)
	return it
}

// checkTracedSwitches finds the switches that were missing before weft first looked. Only a switch is
// behind several ports, so it shows in a LID that is routed to several, or in a lost link at each of a switch's neighbours.
func (x *exam) checkTracedSwitches() {
	ports := sortedKeys(x.traces)
	joined, firstFor := sets[fabric.PortID]{}, map[ib.LID]fabric.PortID{}
	for _, id := range ports {
		for _, lid := range x.traces[id].absent {
			if first, isKnown := firstFor[lid]; isKnown {
				joined.join(id, first)
			} else {
				firstFor[lid] = id
			}
		}
	}
	x.joinCounted(ports, joined)
	groups := map[fabric.PortID][]item{}
	for _, id := range ports {
		groups[joined.find(id)] = append(groups[joined.find(id)], x.traceItem(id))
	}
	for _, first := range sortedKeys(groups) {
		if items := groups[first]; len(items) > 1 {
			x.unnamedSwitch = x.addTogether(fault.MissingSwitch, items, detail(nil, "a switch seems to be missing behind %s and %s",
				x.portName(items[0].ports[0]), count(len(items)-1, "other port", "other ports")))
			x.unnamedSwitch.severity = warning
		}
	}
}

// joinCounted joins the ports of which only counters tell, where each of the switches above or below some switch has one.
func (x *exam) joinCounted(ports []fabric.PortID, joined sets[fabric.PortID]) {
	counted := map[fabric.SwitchID][]fabric.PortID{}
	for _, id := range ports {
		if t := x.traces[id]; len(t.absent) == 0 {
			counted[x.NodeOf(id).Switch] = append(counted[x.NodeOf(id).Switch], id)
		}
	}
	first := fabric.NoPort
	for i := range x.tiers {
		for _, side := range [...][]fabric.SwitchID{x.tiers[i].up, x.tiers[i].down} {
			for _, id := range x.oneAtEach(side, counted) {
				if first == fabric.NoPort {
					first = id
				}
				joined.join(id, first)
			}
		}
	}
}

// oneAtEach has the counted ports of some switches, if each has one. On leaves, where hosts come and go, they must be whole bundles, or agree in their numbers.
func (x *exam) oneAtEach(switches []fabric.SwitchID, counted map[fabric.SwitchID][]fabric.PortID) (ports []fabric.PortID) {
	numbers := map[ib.PortNum]int{}
	for _, sw := range switches {
		if len(counted[sw]) == 0 || len(switches) < 2 || len(x.tiers[sw].peers) == 0 && !x.tiers.isAboveTree(sw) {
			return nil
		}
		for _, id := range counted[sw] {
			ports = append(ports, id)
			numbers[x.Port(id).Num]++
		}
	}
	lostBundles := len(ports) > len(switches) && !slices.ContainsFunc(switches, func(sw fabric.SwitchID) bool { return len(counted[sw]) != x.tiers.bundle(sw) })
	if len(ports) == 0 || x.tiers[switches[0]].level > 1 || lostBundles {
		return ports
	}
	if !slices.ContainsFunc(ports, func(id fabric.PortID) bool { return numbers[x.Port(id).Num] == len(switches) && !x.isHostsNumber(id) }) {
		return nil
	}
	return slices.DeleteFunc(ports, func(id fabric.PortID) bool { return 2*numbers[x.Port(id).Num] <= len(switches) })
}

// isHostsNumber reports whether a leaf's port is far from its uplinks. A host with a port on each leaf leaves the same trace as a spine.
func (x *exam) isHostsNumber(id fabric.PortID) bool {
	node, num := x.NodeOf(id), x.Port(id).Num
	isUplink := func(n ib.PortNum) bool {
		return n >= 1 && n <= node.Info.NumPorts && x.IsInterSwitch(node.Port0+fabric.PortID(n))
	}
	for step := range ib.PortNum(x.tiers.bundle(node.Switch)) {
		if isUplink(num-step-1) || isUplink(num+step+1) {
			return false
		}
	}
	return true
}

// checkTraces gives what is left to a finding that says that the switch lacks something, or else to one of its own.
func (x *exam) checkTraces() {
	var hosts, cables []item
	for _, id := range sortedKeys(x.traces) {
		switch it, sw := x.traceItem(id), x.NodeOf(id).Switch; {
		case x.causes[id] != nil:
		case x.lacks[sw] != nil:
			x.lacks[sw].follows(it.severity, it.Detail)
			x.explain(x.lacks[sw], id)
		case x.traces[id].present == 0 && (len(x.traces[id].absent) > 0 || x.tiers[sw].level == 1 && (x.tiers.isTree() || len(x.tiers) == 1)):
			hosts = append(hosts, it)
		default:
			cables = append(cables, it)
		}
	}
	if len(hosts) > 0 {
		x.addTogether(fault.MissingHost, hosts, detail(nil, "hosts seem to be missing from %d ports", len(hosts)))
	}
	// Nothing tells which two of them one cable joined.
	if len(cables) > 0 {
		x.addTogether(fault.MissingCable, cables, detail(nil, "cables seem to be missing from %d ports", len(cables)))
	}
}
