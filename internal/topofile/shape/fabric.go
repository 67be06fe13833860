package shape

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"weft/internal/ib"
	"weft/internal/topofile"
)

// defaultHosts is the number on each switch of a shape that has no leaves.
const defaultHosts = 2

// fabric is a graph whose ports have no numbers yet.
type fabric struct {
	rng      *rand.Rand
	switches []string
	hosts    []host
	cables   []cable
}

type host struct {
	// leaf is an index into switches.
	leaf   int
	absent bool
}

// cable joins two switches. One that is cut still takes up its ports.
type cable struct {
	a, b int
	cut  bool
}

// tier is a number of switches that are alike, with the links and hosts of each.
type tier struct{ switches, links, hosts int }

// checkSize refuses a shape before anything is allocated for it.
func checkSize(tiers ...tier) error {
	nodes, ports := 0, 0
	for _, t := range tiers {
		if radix := t.links + t.hosts; radix > int(ib.MaxPortNum) {
			return fmt.Errorf("a switch would need %d ports, and the limit is %d", radix, ib.MaxPortNum)
		}
		nodes += t.switches * (1 + t.hosts)
		ports += t.switches * (t.links + 2*t.hosts)
	}
	if nodes > topofile.MaxNodes || ports > topofile.MaxPorts {
		return fmt.Errorf("%d nodes with %d ports, and the limits are %d and %d", nodes, ports, topofile.MaxNodes, topofile.MaxPorts)
	}
	return nil
}

func (f *fabric) addSwitches(prefix string, count, hostsEach int) []int {
	added := make([]int, count)
	for i := range added {
		added[i] = len(f.switches)
		f.switches = append(f.switches, prefix+strconv.Itoa(i))
		for range hostsEach {
			f.hosts = append(f.hosts, host{leaf: added[i]})
		}
	}
	return added
}

func (f *fabric) addCable(a, b int) { f.cables = append(f.cables, cable{a: a, b: b}) }

func (f *fabric) mesh(lower, upper []int) {
	for _, a := range lower {
		for _, b := range upper {
			f.addCable(a, b)
		}
	}
}

func (f *fabric) clique(switches []int) {
	for i := range switches {
		f.mesh(switches[i:i+1], switches[i+1:])
	}
}
