package doctor

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
)

// checkMachines holds each host with several adapters against its like.
func (x *exam) checkMachines() {
	machines, unnamed := x.findMachines()
	for _, m := range findModels(machines) {
		if len(m.labels) > 1 && len(m.machines) > 0 {
			x.checkRails(m)
			x.checkAdapters(m, unnamed)
		}
	}
}

// checkRails finds the adapters that are rare on their leaves, if the model is cabled by rails: each leaf has only some of its labels.
func (x *exam) checkRails(m *model) {
	onLeaf := map[fabric.SwitchID]map[string]int{}
	for _, host := range m.machines {
		for _, a := range host.adapters {
			if onLeaf[a.leaf] == nil {
				onLeaf[a.leaf] = map[string]int{}
			}
			onLeaf[a.leaf][a.label]++
		}
	}
	rails := map[fabric.SwitchID][]string{}
	all, railed := 0, 0
	for leaf, labels := range onLeaf {
		_, most := commonest(labels)
		usual := 0
		for _, label := range sortedKeys(labels) {
			if all += labels[label]; crowd*labels[label] > most {
				rails[leaf], usual = append(rails[leaf], label), usual+labels[label]
			}
		}
		if 2*len(rails[leaf]) <= len(m.labels) {
			railed += usual
		}
	}
	if 4*railed < 3*all {
		return
	}
	for _, host := range m.machines {
		var items []item
		for _, a := range host.adapters {
			if !slices.Contains(rails[a.leaf], a.label) && x.Port(a.port).Peer != fabric.NoPort {
				items = append(items, item{Detail: detail(x.ends(x.Port(a.port).Peer, a.port), "%s is on %s, where hosts like it have their %s",
					x.name(a.end), x.portName(a.port), some(rails[a.leaf]))})
			}
		}
		if len(items) > 0 {
			x.addTogether(fault.WrongRail, items, detail(nil, "%s has %d adapters on the wrong rails", host.name, len(items)))
		}
	}
}

// seat is where a machine has one of its adapters.
type seat struct {
	leaf  fabric.SwitchID
	label string
}

// checkAdapters finds the machines that lack an adapter. If all that share their leaves lack the same one, its leaf is missing.
func (x *exam) checkAdapters(m *model, unnamed []int) {
	if m.whole == len(m.machines) {
		return
	}
	neighbours := map[seat][]*machine{}
	for _, host := range m.machines {
		for _, a := range host.adapters {
			neighbours[seat{a.leaf, a.label}] = append(neighbours[seat{a.leaf, a.label}], host)
		}
	}
	leafless := map[seat]*finding{}
	for _, host := range m.machines {
		var items []item
		first := host.adapters[0]
		beside := neighbours[seat{first.leaf, first.label}]
		for _, label := range m.labels {
			if slices.ContainsFunc(host.adapters, func(a adapter) bool { return a.label == label }) {
				continue
			}
			lacks := detail(x.ends(first.port), "%s lacks %s, which %d hosts like it have", host.name, label, m.whole)
			lacks.Ends[0] = first.end
			lacks.Ends[0].Port = 0
			leaf, isKnown := usualLeaf(beside, label)
			switch key := (seat{first.leaf, label}); {
			case !isKnown && len(beside) >= crowd:
				if leafless[key] == nil {
					leafless[key] = x.missingLeaf(first.leaf, label, len(beside))
				}
				leafless[key].follows(critical, lacks)
			case !isKnown:
				items = append(items, item{Detail: lacks, severity: warning})
			// An adapter that is not named yet, or that does not answer, may be the one.
			case unnamed[leaf] > unnamed[first.leaf] || leaf == first.leaf && unnamed[leaf]%len(m.labels) != 0 || x.hasStranger(leaf):
			case x.hasFreePort(leaf):
				lacks = detail(append(lacks.Ends, x.End(x.Port0(leaf))), "%s; its neighbours have theirs on %s", lacks.Text, x.switchName(leaf))
				items = append(items, item{Detail: lacks, severity: warning, switches: []fabric.SwitchID{leaf}})
			}
		}
		if len(items) > 0 {
			f := x.addTogether(fault.MissingHost, items, detail(nil, "%s lacks %d of its %d adapters", host.name, len(items), len(m.labels)))
			for _, it := range items {
				for _, leaf := range it.switches {
					x.lacks[leaf] = f
				}
			}
		}
	}
}

func usualLeaf(machines []*machine, label string) (fabric.SwitchID, bool) {
	leaves := map[fabric.SwitchID]int{}
	for _, host := range machines {
		for _, a := range host.adapters {
			if a.label == label {
				leaves[a.leaf]++
			}
		}
	}
	leaf, times := commonest(leaves)
	return leaf, times > 0
}

// missingLeaf is the finding of the one switch that is known to be missing or silent, or else a new one.
func (x *exam) missingLeaf(beside fabric.SwitchID, label string, hosts int) *finding {
	if x.unnamedSwitch != nil {
		return x.unnamedSwitch
	}
	return x.add(fault.MissingSwitch, critical, detail(x.ends(x.Port0(beside)), "a leaf seems to be missing: none of the %d hosts on %s has its %s anywhere",
		hosts, x.switchName(beside), label))
}
