package auto

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Jobs take machines by name, and names seldom follow the cabling throughout. Routes that were
// fitted to the host order alone would be worse than any on a site that names its machines otherwise.

// doubt draws orders in which a tree's machines may be named. Those of a leaf stay together, and so do the leaves of a pod.
type doubt struct {
	// pods has the machines by pod and by leaf, in the host order.
	pods [][][]machine
	// One order in so many has the leaves of each pod shuffled, and the ports of the leaves.
	leafOdds, portOdds int
}

func newDoubt(t *fatTree, machines []machine, isCabledInOrder bool) *doubt {
	d := &doubt{leafOdds: 1, portOdds: 2}
	if isCabledInOrder {
		d.leafOdds, d.portOdds = 8, 8
	}
	for i, m := range machines {
		at, before := m[0].Switch, machines[max(i-1, 0)][0].Switch
		if i == 0 || t.family[at] != t.family[before] {
			d.pods = append(d.pods, nil)
		}
		pod := &d.pods[len(d.pods)-1]
		if i == 0 || at != before {
			*pod = append(*pod, nil)
		}
		(*pod)[len(*pod)-1] = append((*pod)[len(*pod)-1], m)
	}
	return d
}

// draw overwrites a list of the machines.
func (d *doubt) draw(machines []machine, random *rand.Rand) {
	mixesLeaves, mixesPorts := random.IntN(d.leafOdds) == 0, random.IntN(d.portOdds) == 0
	// A site cables its racks alike, so all leaves take their ports in the same order.
	ranks := random.Perm(math.MaxUint8 + 1)
	byRank := func(a, b machine) int { return ranks[a[0].Port] - ranks[b[0].Port] }
	for _, pod := range d.pods {
		if mixesLeaves {
			pod = slices.Clone(pod)
			shuffle(pod, random)
		}
		for _, leaf := range pod {
			if copy(machines, leaf); mixesPorts {
				slices.SortFunc(machines[:len(leaf)], byRank)
			}
			machines = machines[len(leaf):]
		}
	}
}

func shuffle[T any](list []T, random *rand.Rand) {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}
