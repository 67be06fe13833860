package roster

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/ib"
)

// Choice is what answers a request.
type Choice struct {
	// Running has only a Backend if there is a Refusal. That gives the Status, and for a request that names no port, reloads.
	Running
	// Refusal says why no manager takes the request.
	Refusal error
	// IsNamed says that the request named a port, and HasStatus that a Status can stand for what it asked about.
	IsNamed, HasStatus bool
}

// Choose finds a port's manager. For zero that is the master of the only subnet, or failing that its best other port.
func (r *Roster) Choose(guid ib.GUID) Choice {
	ports := r.snapshot()
	if guid != 0 {
		choice := Choice{Refusal: api.Errorf(api.NotFound, "no manager is running on port %s%s", guid, r.describe("; there are: "))}
		if at := slices.IndexFunc(ports, func(p port) bool { return p.guid == guid }); at >= 0 {
			choice = ports[at].choice()
		}
		choice.IsNamed = true
		return choice
	}
	var choice Choice
	switch at := choose(ports); {
	case at >= 0:
		choice = ports[at].choice()
	case len(ports) == 0:
		choice = r.vacant()
	default:
		choice.Refusal = api.Errorf(api.Conflict, "the ports are not all on one subnet; choose one with -g GUID, or by HTTP under /ports/GUID%s", r.describe(": "))
	}
	choice.Backend = everyPort{choice.Backend, r}
	return choice
}

func (p *port) choice() Choice {
	if p.running != nil {
		return Choice{Running: *p.running, HasStatus: true}
	}
	return idleChoice(api.Failed, p.alarm())
}

func (r *Roster) describe(lead string) string {
	var texts []string
	for _, p := range r.List() {
		texts = append(texts, fmt.Sprintf("%s (%s, %s)", p.GUID, p.Name, p.State))
	}
	if texts == nil {
		return ""
	}
	return lead + strings.Join(texts, ", ")
}

// subnetsOf gives for each port the index of the first that is on its subnet.
func subnetsOf(ports []port) []int {
	subnets := make([]int, len(ports))
	for i, p := range ports {
		subnets[i] = i
		for j, other := range ports[:i] {
			if !slices.ContainsFunc(p.managers, func(m ib.NodePort) bool { return slices.Contains(other.managers, m) }) {
				continue
			}
			low, high := min(subnets[i], subnets[j]), max(subnets[i], subnets[j])
			for k := range i + 1 {
				if subnets[k] == high {
					subnets[k] = low
				}
			}
		}
	}
	return subnets
}

// How well a port stands for its subnet.
const (
	rankFailed = iota
	rankUnlinked
	rankInService
	rankMaster
)

func (p *port) rank() int {
	switch {
	case p.running == nil:
		return rankFailed
	case p.trouble != "":
		return rankUnlinked
	case p.running.Manager.State() == ib.SMMaster:
		return rankMaster
	default:
		return rankInService
	}
}

// choose is -1 unless the ports are on one subnet. A change must not go to another subnet because the port of its own has failed,
// so only a port that has never been in service is passed over.
func choose(ports []port) int {
	subnets, best := subnetsOf(ports), -1
	for i := range ports {
		switch p := &ports[i]; {
		case p.managers == nil && p.trouble != "":
		case best < 0:
			best = i
		case subnets[i] != subnets[best], p.rank() == rankMaster && ports[best].rank() == rankMaster:
			return -1
		case p.rank() > ports[best].rank():
			best = i
		}
	}
	if best < 0 && len(ports) > 0 {
		return 0
	}
	return best
}
