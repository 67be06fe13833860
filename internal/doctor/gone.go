package doctor

import (
	"slices"
	"time"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/route/jobs"
	"weft/internal/subnet"
)

// DownLink is a link that was seen to go, and has not come back.
type DownLink struct {
	subnet.LinkDown
	Since time.Time
}

func isHostNode(node *fabric.Node) bool {
	return node.Info.Type != ib.Switch && !plan.IsAggregationNode(node.Description.String())
}

// findLost has the far end that each port without a peer is remembered to have had.
func (x *exam) findLost() map[fabric.PortID]*subnet.End {
	lost := map[fabric.PortID]*subnet.End{}
	for i := range x.Gone {
		link := &x.Gone[i]
		for _, ends := range [...][2]*subnet.End{{&link.A, &link.B}, {&link.B, &link.A}} {
			if id := x.portOf(ends[0]); id != fabric.NoPort && x.Port(id).Peer == fabric.NoPort {
				lost[id] = ends[1]
			}
		}
	}
	return lost
}

func (x *exam) portOf(end *subnet.End) fabric.PortID {
	return x.FindPort(end.Node.Info.NodeGUID, end.Port)
}

func (x *exam) isGone(end *subnet.End) bool { return x.portOf(end) == fabric.NoPort }

// checkGone makes one finding of all that left behind the same switches, one of each host, and one of each other cable.
func (x *exam) checkGone() {
	if !x.HasHistory {
		x.skip("history", "a single look can only infer what is missing; weft watch remembers what was there, and weft verify knows what should be")
	}
	links := slices.SortedFunc(slices.Values(x.Gone), func(a, b DownLink) int { return a.A.Name().Compare(b.A.Name()) })
	joined := sets[ib.GUID]{}
	for i := range links {
		if a, b := &links[i].A, &links[i].B; x.isGone(a) && x.isGone(b) && b.Node.Info.Type == ib.Switch {
			joined.join(a.Node.Info.NodeGUID, b.Node.Info.NodeGUID)
		}
	}
	parts, hosts := map[ib.GUID][]*DownLink{}, map[string][]item{}
	var cables []item
	for i := range links {
		switch link := &links[i]; {
		case x.isGone(&link.A) && link.A.Node.Info.Type == ib.Switch:
			parts[joined.find(link.A.Node.Info.NodeGUID)] = append(parts[joined.find(link.A.Node.Info.NodeGUID)], link)
		case x.isGone(&link.B) && link.B.Node.Info.Type == ib.Switch:
			parts[joined.find(link.B.Node.Info.NodeGUID)] = append(parts[joined.find(link.B.Node.Info.NodeGUID)], link)
		case x.isExcused(link):
		case x.isGone(&link.B) && isHostNode(&link.B.Node):
			it := x.downItem(link)
			it.Text = x.name(api.End{Node: it.Ends[1].Node, Name: it.Ends[1].Name}) + " is missing: " + it.Text
			hosts[hostOf(it.Ends[1])] = append(hosts[hostOf(it.Ends[1])], it)
		default:
			cables = append(cables, x.downItem(link))
		}
	}
	for _, part := range sortedKeys(parts) {
		x.addMissingPart(parts[part])
	}
	for _, host := range sortedKeys(hosts) {
		x.addTogether(fault.MissingHost, hosts[host], detail(nil, "%d links of %s are down", len(hosts[host]), host))
	}
	x.addBySwitch(fault.MissingCable, cables, "are down")
}

// isExcused reports whether a link is drained or disabled, or has another finding: it flaps, or is up again with a device that does not answer.
func (x *exam) isExcused(link *DownLink) bool {
	return slices.ContainsFunc([]*subnet.End{&link.A, &link.B}, func(end *subnet.End) bool {
		_, port := x.Intent.Drains[intent.Place{Node: end.Node.Info.NodeGUID, Port: end.Port}]
		_, node := x.Intent.Drains[intent.Place{Node: end.Node.Info.NodeGUID}]
		_, disabled := x.Intent.Disabled[intent.Place(end.Name())]
		return disabled || (port || node) && link.B.Node.Info.Type == ib.Switch ||
			!x.isGone(end) && (x.isStranger(x.portOf(end)) || x.isMarked(x.portOf(end)))
	})
}

func (x *exam) downItem(link *DownLink) item {
	it, state := item{severity: warning}, "down"
	for _, end := range [...]*subnet.End{&link.A, &link.B} {
		it.Ends = append(it.Ends, x.Names.End(&end.Node, end.Port))
		if id := x.portOf(end); id != fabric.NoPort && x.OnSwitch(id) {
			it.ports, it.switches = append(it.ports, id), append(it.switches, x.NodeOf(id).Switch)
			if x.Port(id).Info.PhysState == ib.PhysDisabled {
				state = "disabled"
			}
		}
	}
	it.Detail = detail(it.Ends, "the link from %s to %s has been %s since %s", x.name(it.Ends[0]), x.name(it.Ends[1]), state, link.Since.Format(time.DateTime))
	return it
}

// addMissingPart takes the links of switches that are gone, and that were cabled to each other.
func (x *exam) addMissingPart(links []*DownLink) {
	var edge []item
	var hosts []api.Detail
	var switches []api.End
	seen := map[ib.GUID]bool{}
	for _, link := range links {
		it := x.downItem(link)
		for i, end := range [...]*subnet.End{&link.A, &link.B} {
			if guid := end.Node.Info.NodeGUID; end.Node.Info.Type == ib.Switch && x.isGone(end) && !seen[guid] {
				seen[guid], switches = true, append(switches, api.End{Node: it.Ends[i].Node, Name: it.Ends[i].Name})
			}
		}
		if isHostNode(&link.B.Node) {
			hosts = append(hosts, detail(it.Ends, "%s was on %s", x.name(it.Ends[1]), x.name(it.Ends[0])))
		} else if len(it.ports) > 0 && !x.isExcused(link) {
			edge = append(edge, it)
		}
	}
	// With no port left that led there, it has been replaced, is silent, or was taken out on purpose.
	if len(edge) == 0 && (len(hosts) == 0 || !slices.ContainsFunc(links, x.isDrainedEdge)) {
		return
	}
	names := make([]string, len(switches))
	for i, sw := range switches {
		names[i] = x.name(sw)
	}
	text := "switch " + names[0] + " is missing"
	if len(names) > 1 {
		text = count(len(names), "", "switches") + " are missing (" + some(names) + ")"
	}
	grade := warning
	if len(hosts) > 0 {
		text, grade = text+", with "+count(len(hosts), "host", "hosts"), critical
	}
	f := x.add(fault.MissingSwitch, grade, detail(switches, "%s", text))
	f.details = hosts
	for _, it := range edge {
		f.follows(warning, it.Detail)
		x.explain(f, it.ports...)
	}
}

func (x *exam) isDrainedEdge(link *DownLink) bool {
	return slices.ContainsFunc(x.downItem(link).ports, func(id fabric.PortID) bool { return !x.isStranger(id) })
}

// hostOf is the machine that an adapter is in, or its GUID if no host has named it.
func hostOf(end api.End) string {
	if machines := jobs.Machines([]jobs.Host{{Description: end.Name}}); len(machines) > 0 {
		return machines[0].Name
	}
	return end.Node
}

// sets are disjoint. Each member leads to another of its set, but for one.
type sets[T comparable] map[T]T

func (s sets[T]) find(member T) T {
	next, leads := s[member]
	if !leads {
		return member
	}
	s[member] = s.find(next)
	return s[member]
}

func (s sets[T]) join(a, b T) {
	if a, b = s.find(a), s.find(b); a != b {
		s[a] = b
	}
}
