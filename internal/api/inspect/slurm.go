package inspect

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"weft/internal/fabric"
)

var (
	// hostName has none of the characters that mean something in Slurm's lists and lines.
	hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	// factoryName starts the description of an adapter whose host has not named it.
	factoryName = regexp.MustCompile(`^(MT\d+|Mellanox|ConnectX.*|localhost.*|QLogic|0x[[:xdigit:]]{16})$`)
	notInName   = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// writeSlurm is topology.conf for the tree plugin, in which a switch lists nodes or switches but not both. A leaf is a
// switch with hosts, and any other lists its neighbours that are nearer to a leaf. A host's name is the first word of its adapter's.
func (s *Subnet) writeSlurm(out io.Writer) {
	names, level := s.switchNames(), make([]int, len(s.Switches))
	var tier []fabric.SwitchID
	var lines []string
	unnamed := 0
	for id := range s.Switches {
		hosts, left := s.hostsOn(fabric.SwitchID(id))
		if unnamed += left; len(hosts) > 0 {
			tier, level[id] = append(tier, fabric.SwitchID(id)), 1
			lines = append(lines, fmt.Sprintf("SwitchName=%s Nodes=%s", names[id], strings.Join(hosts, ",")))
		}
	}
	fmt.Fprintln(out, "# topology.conf for TopologyPlugin=topology/tree")
	if unnamed > 0 {
		fmt.Fprintf(out, "# Adapter ports left out, as their description starts with no host name: %d\n", unnamed)
	}
	for height := 2; len(tier) > 0; height++ {
		slices.SortFunc(lines, byName)
		fmt.Fprintln(out, strings.Join(lines, "\n"))
		below := map[fabric.SwitchID][]string{}
		for _, id := range tier {
			for port, p := range s.PortsOf(s.Switches[id].Node) {
				if !s.IsInterSwitch(port) {
					continue
				}
				if above := s.NodeOf(p.Peer).Switch; level[above] == 0 || level[above] == height {
					level[above], below[above] = height, append(below[above], names[id])
				}
			}
		}
		tier, lines = slices.Sorted(maps.Keys(below)), nil
		for _, id := range tier {
			lines = append(lines, fmt.Sprintf("SwitchName=%s Switches=%s", names[id], strings.Join(sortedSet(below[id]), ",")))
		}
	}
}

func (s *Subnet) hostsOn(id fabric.SwitchID) (hosts []string, unnamed int) {
	for port, p := range s.PortsOf(s.Switches[id].Node) {
		if !s.FacesHost(port) || nodeType(s.NodeOf(p.Peer)) != "adapter" {
			continue
		}
		if word, _, _ := strings.Cut(s.Names.Of(s.NodeOf(p.Peer)), " "); hostName.MatchString(word) && !factoryName.MatchString(word) {
			hosts = append(hosts, word)
		} else {
			unnamed++
		}
	}
	return sortedSet(hosts), unnamed
}

func sortedSet(names []string) []string {
	slices.SortFunc(names, func(a, b string) int {
		if order := byName(a, b); order != 0 {
			return order
		}
		return strings.Compare(a, b)
	})
	return slices.Compact(names)
}

// switchNames are safe and distinct. A switch whose own is not gets its GUID.
func (s *Subnet) switchNames() []string {
	names, uses := make([]string, len(s.Switches)), map[string]int{}
	for id, sw := range s.Switches {
		names[id] = strings.Trim(notInName.ReplaceAllString(s.Names.Of(s.Node(sw.Node)), "_"), "_-")
		uses[names[id]]++
	}
	const prefix = "ibsw-"
	for id, name := range names {
		if uses[name] > 1 || name == "" || strings.HasPrefix(name, prefix) {
			// The suffix keeps Slurm from reading the digits as a number in a range.
			names[id] = fmt.Sprintf("%s%016x-g", prefix, uint64(s.Node(s.Switches[id].Node).Info.NodeGUID))
		}
	}
	return names
}
