package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/route/jobs"
)

// maxModels bounds the sets of adapters that one family is tried against. Hosts choose their own descriptions.
const maxModels = 32

var numbers = regexp.MustCompile(`\d+`)

// adapter is a host's port.
type adapter struct {
	end api.End
	// label is what follows the host's name in the description, such as mlx5_0.
	label string
	// port is the switch's. The link may be remembered as down.
	port fabric.PortID
	leaf fabric.SwitchID
}

// machine is the adapters whose names share a first word.
type machine struct {
	name     string
	adapters []adapter
	model    *model
}

// model is the machines that have names of one form, and the same adapters or nearly.
type model struct {
	labels   []string
	machines []*machine
	// whole counts those that have every label.
	whole int
}

// familyOf is the same for node007 and node112.
func familyOf(name string) string { return numbers.ReplaceAllString(name, "#") }

func (m *machine) labels() (labels []string) {
	for _, a := range m.adapters {
		labels = append(labels, a.label)
	}
	slices.Sort(labels)
	return labels
}

// findMachines also counts, for each switch, the adapters that no host has named.
func (x *exam) findMachines() (machines []*machine, unnamed []int) {
	var adapters []adapter
	var hosts []jobs.Host
	unnamed = make([]int, len(x.Switches))
	for i, sw := range x.Switches {
		for id, p := range x.PortsOf(sw.Node) {
			a := adapter{port: id, leaf: fabric.SwitchID(i)}
			if lost, isLost := x.lost[id]; isLost && isHostNode(&lost.Node) {
				a.end = x.Names.End(&lost.Node, lost.Port)
			} else if p.Peer != fabric.NoPort && x.isHost(p.Peer) {
				a.end = x.End(p.Peer)
			} else {
				continue
			}
			_, a.label, _ = strings.Cut(strings.TrimSpace(a.end.Name), " ")
			if a.end.Port > 1 {
				a.label = strings.TrimSpace(fmt.Sprintf("%s port %d", a.label, a.end.Port))
			}
			unnamed[i]++
			hosts, adapters = append(hosts, jobs.Host{End: len(adapters), Description: a.end.Name}), append(adapters, a)
		}
	}
	for _, named := range jobs.Machines(hosts) {
		m := &machine{name: named.Name}
		for _, i := range named.Rails {
			m.adapters = append(m.adapters, adapters[i])
		}
		// Several hosts with one name are no machine.
		if labels := m.labels(); len(slices.Compact(labels)) == len(m.adapters) {
			machines = append(machines, m)
			for _, a := range m.adapters {
				unnamed[a.leaf]--
			}
		}
	}
	return machines, unnamed
}

// findModels gives each machine the commonest model of its family that has its adapters, and at most as many again.
func findModels(machines []*machine) (models []*model) {
	families, byKey := map[string][]*model{}, map[string]*model{}
	for _, m := range machines {
		family, labels := familyOf(m.name), m.labels()
		key := fmt.Sprintf("%q%q", family, labels)
		if byKey[key] == nil {
			byKey[key] = &model{labels: labels}
			families[family], models = append(families[family], byKey[key]), append(models, byKey[key])
		}
		m.model = byKey[key]
		m.model.whole++
	}
	for _, family := range families {
		slices.SortStableFunc(family, func(a, b *model) int { return cmp.Compare(b.whole, a.whole) })
	}
	for _, m := range machines {
		family, own := families[familyOf(m.name)], m.model
		for _, other := range family[:min(len(family), maxModels)] {
			if other.isWholeOf(own) {
				m.model = other
				break
			}
		}
		m.model.machines = append(m.model.machines, m)
	}
	return models
}

// isWholeOf reports whether the machines of a rarer model are better taken for this one's, less some adapters.
func (m *model) isWholeOf(part *model) bool {
	// Half of the adapters is a likely design, so it takes more to call that a fault.
	odds := 2
	if 2*len(part.labels) == len(m.labels) {
		odds = 9
	}
	return m != part && m.whole >= max(odds*part.whole, crowd) && 2*len(part.labels) >= len(m.labels) &&
		!slices.ContainsFunc(part.labels, func(label string) bool { return !slices.Contains(m.labels, label) })
}
