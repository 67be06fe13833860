// Package slurm describes a fabric to Slurm, which takes a host to be on one leaf, and the switches to make a tree.
package slurm

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"weft/internal/nodename"
	"weft/internal/route/jobs"
)

// Fabric has what is down too, so that a job can be placed on a host when it is back.
type Fabric struct {
	// Switches has the name of each, by GUID.
	Switches map[string]string
	// Cables join switches.
	Cables [][2]string
	// Adapters has an entry for each port of a host.
	Adapters []Adapter
}

// Adapter is a host's port, and the GUID of its switch.
type Adapter struct{ Description, Switch string }

// Tree is a fabric as Slurm can take it.
type Tree struct {
	// Root is nil if no host has a name.
	Root *Branch
	// Unnamed counts the adapters that are left out.
	Unnamed int
}

// Branch is a host, or else switches that serve the same hosts or branches, under the name of the first.
type Branch struct {
	Name string
	// Below has hosts or switches, never both.
	Below []*Branch
	// switches are the GUIDs that it stands for, and above those that it is cabled to on the way up.
	switches, above []string
}

var (
	// hostName has none of the characters that mean something in Slurm's lists and lines.
	hostName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	// makersName is a first word that is no host's either, as it is the maker's or the GUID.
	makersName = regexp.MustCompile(`^(MT\d+|Mellanox|ConnectX.*|localhost.*|QLogic|0x[[:xdigit:]]{16})$`)
)

// NewTree works upward from the hosts, a level at a time.
func NewTree(f *Fabric) Tree {
	level, unnamed := hostsOf(f)
	if len(level) == 0 {
		return Tree{Unnamed: unnamed}
	}
	neighbours, reached, names := map[string][]string{}, map[string]bool{}, newNames(f.Switches)
	for _, cable := range f.Cables {
		neighbours[cable[0]], neighbours[cable[1]] = append(neighbours[cable[0]], cable[1]), append(neighbours[cable[1]], cable[0])
	}
	// tops are the branches that have no switch above them.
	var tops []*Branch
	for len(level) > 0 {
		level = merge(level)
		for _, b := range level {
			for _, guid := range b.switches {
				reached[guid] = true
			}
		}
		for i, b := range level {
			for _, guid := range b.switches {
				b.above = append(b.above, slices.DeleteFunc(slices.Clone(neighbours[guid]), func(other string) bool { return reached[other] })...)
			}
			// Switches above a single branch tell Slurm nothing.
			if only := b.Below[0]; len(b.Below) == 1 && only.Below != nil {
				only.above, level[i] = b.above, only
			} else {
				b.Name = names.take(b.switches)
			}
			if len(b.above) == 0 {
				tops = append(tops, level[i])
			}
		}
		level = slices.DeleteFunc(level, func(b *Branch) bool { return len(b.above) == 0 })
	}
	if len(tops) == 1 {
		return Tree{tops[0], unnamed}
	}
	return Tree{&Branch{Name: names.unique("root"), Below: sorted(tops)}, unnamed}
}

func hostsOf(f *Fabric) (hosts []*Branch, unnamed int) {
	byName := map[string]*Branch{}
	for _, a := range f.Adapters {
		name := nodename.Host(a.Description)
		if !hostName.MatchString(name) || makersName.MatchString(name) {
			unnamed++
			continue
		}
		byName[name] = cmp.Or(byName[name], &Branch{Name: name})
		byName[name].above = append(byName[name].above, a.Switch)
	}
	return slices.Collect(maps.Values(byName)), unnamed
}

func sorted(branches []*Branch) []*Branch {
	slices.SortFunc(branches, func(a, b *Branch) int { return jobs.CompareNaturally(a.Name, b.Name) })
	return branches
}

// merge gives the branches that hang on the same switches one parent, as a machine's rails do, or leaves on their spines.
// The commonest sets of switches come first. One that is mostly within an earlier set joins that, as it lacks a cable or has one astray.
func merge(level []*Branch) (parents []*Branch) {
	var sets []*Branch
	bySwitches := map[string]*Branch{}
	for _, b := range sorted(level) {
		switches := slices.Compact(slices.Sorted(slices.Values(b.above)))
		key := strings.Join(switches, " ")
		if bySwitches[key] == nil {
			bySwitches[key] = &Branch{switches: switches}
			sets = append(sets, bySwitches[key])
		}
		bySwitches[key].Below = append(bySwitches[key].Below, b)
	}
	slices.SortStableFunc(sets, func(a, b *Branch) int {
		return cmp.Or(len(b.Below)*len(b.switches)-len(a.Below)*len(a.switches), len(b.Below)-len(a.Below))
	})
	parentsOf := map[string][]*Branch{}
	for _, set := range sets {
		var best *Branch
		shared := map[*Branch]int{}
		for _, guid := range set.switches {
			for _, parent := range parentsOf[guid] {
				if shared[parent]++; shared[parent] > shared[best] {
					best = parent
				}
			}
		}
		if 2*shared[best] > len(set.switches) {
			best.Below = sorted(append(best.Below, set.Below...))
			continue
		}
		for _, guid := range set.switches {
			parentsOf[guid] = append(parentsOf[guid], set)
		}
		parents = append(parents, set)
	}
	return parents
}

const (
	// guidPrefix starts the name of a switch whose own is not safe or not distinct.
	guidPrefix = "ibsw-"
	// maxName leaves room for a suffix within Slurm's 64.
	maxName = 56
)

type names struct {
	of    map[string]string
	taken map[string]bool
}

func newNames(switches map[string]string) *names {
	n, uses := &names{of: map[string]string{}, taken: map[string]bool{}}, map[string]int{}
	for guid, name := range switches {
		n.of[guid] = strings.Trim(notInName.ReplaceAllString(nodename.Short(name), "_"), "_-")
		uses[n.of[guid]]++
	}
	for guid, name := range n.of {
		if uses[name] > 1 || name == "" || len(name) > maxName || strings.HasPrefix(name, guidPrefix) {
			// The suffix keeps Slurm from reading the digits as a number in a range.
			n.of[guid] = guidPrefix + strings.TrimPrefix(guid, "0x") + "-g"
		}
	}
	return n
}

func (n *names) take(switches []string) string {
	return n.unique(n.of[slices.MinFunc(switches, func(a, b string) int { return jobs.CompareNaturally(n.of[a], n.of[b]) })])
}

func (n *names) unique(name string) string {
	free := name
	for i := 2; n.taken[free]; i++ {
		free = fmt.Sprintf("%s-%d", name, i)
	}
	n.taken[free] = true
	return free
}
