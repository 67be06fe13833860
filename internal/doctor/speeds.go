package doctor

import (
	"strings"

	"weft/internal/fabric"
	"weft/internal/fault"
)

// linkKind is equal for links that should run alike: between the same models, and at the same place in the fabric or in hosts of one family.
type linkKind struct {
	devices [2]uint64
	levels  [2]int
	host    string
}

func (x *exam) kindOf(id fabric.PortID) (kind linkKind) {
	ends := x.bothEnds(id)
	for i, end := range ends {
		node := x.NodeOf(end)
		if kind.devices[i] = uint64(node.Info.VendorID)<<16 | uint64(node.Info.DeviceID); node.Switch != fabric.NoSwitch {
			kind.levels[i] = x.tiers[node.Switch].level
		} else {
			name, label, _ := strings.Cut(x.Names.Of(node), " ")
			kind.host = familyOf(name) + " " + label
		}
	}
	if kind.host == "" && (kind.levels[0] > kind.levels[1] || kind.levels[0] == kind.levels[1] && kind.devices[0] > kind.devices[1]) {
		kind.devices, kind.levels = [2]uint64{kind.devices[1], kind.devices[0]}, [2]int{kind.levels[1], kind.levels[0]}
	}
	return kind
}

// runs is a link's width and speed. An end that does not declare extended speeds shows them as QDR.
func (x *exam) runs(id fabric.PortID) fabric.WidthAndSpeed {
	return fabric.WidthAndSpeed{Width: x.Port(id).Info.WidthActive, Speed: max(x.Speed(id), x.Speed(x.Port(id).Peer))}
}

func mbps(at fabric.WidthAndSpeed) int { return at.Width.Lanes() * at.Speed.LaneMbps() }

// checkSpeeds finds the links that run below what both ends enable, or below nearly all links of their kind.
func (x *exam) checkSpeeds() {
	type tally struct {
		all   int
		rates map[int]int
	}
	var links []fabric.PortID
	kinds, tallyOf, names := map[linkKind]*tally{}, map[fabric.PortID]*tally{}, map[int]fabric.WidthAndSpeed{}
	for id, p := range x.AllPorts() {
		if !x.IsFirstEnd(id) || !p.Info.IsUp() || !x.Port(p.Peer).Info.IsUp() {
			continue
		}
		kind := x.kindOf(id)
		if kinds[kind] == nil {
			kinds[kind] = &tally{rates: map[int]int{}}
		}
		links, tallyOf[id], names[mbps(x.runs(id))] = append(links, id), kinds[kind], x.runs(id)
		kinds[kind].all++
		kinds[kind].rates[mbps(x.runs(id))]++
	}
	var items []item
	for _, id := range links {
		runs, best, throttled := x.Throttled(id)
		like := tallyOf[id]
		usual, times := commonest(like.rates)
		switch {
		case throttled:
			items = append(items, x.onLink(id, warning, "runs at %v, although both ends enable %v", runs, best))
		case mbps(runs) > 0 && mbps(runs) < usual && times >= 2 && like.rates[mbps(runs)] <= max(like.all/5, 1) && x.isOutrun(id) && x.isOutrun(x.Port(id).Peer):
			items = append(items, x.onLink(id, warning, "runs at %v, where %d links like it run at %v", runs, times, names[usual]))
		}
	}
	x.addBySwitch(fault.ThrottledLink, items, "are slow or narrow")
}

// isOutrun is false at a switch where most links to such nodes are as slow, which is how an older part of a fabric looks.
func (x *exam) isOutrun(id fabric.PortID) bool {
	if !x.OnSwitch(id) {
		return true
	}
	levelBehind := func(port fabric.PortID) int {
		if sw := x.NodeOf(x.Port(port).Peer).Switch; sw != fabric.NoSwitch {
			return x.tiers[sw].level
		}
		return -1
	}
	faster, slow := 0, 0
	for other, p := range x.PortsOf(x.Port(id).Node) {
		switch {
		case p.Peer == fabric.NoPort || levelBehind(other) != levelBehind(id) || !x.OnSwitch(p.Peer) && !x.isHost(p.Peer):
		case mbps(x.runs(other)) > mbps(x.runs(id)):
			faster++
		default:
			slow++
		}
	}
	return faster >= slow || slow == 1 && !x.IsInterSwitch(id)
}
