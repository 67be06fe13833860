package inspect

import (
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
)

// Link is the cable on a port that has a peer, from that port.
func (s *Subnet) Link(from fabric.PortID) api.Link {
	p := s.Port(from)
	link := api.Link{
		A: s.End(from), B: s.End(p.Peer), State: stateName(s.LinkState(from)), Speed: s.speed(from), Gbps: gbps(s.Rate(from)),
		Unhealthy: s.Avoid.IsUnhealthy(s.Fabric, from),
	}
	link.Erroring = link.Unhealthy
	if _, best, throttled := s.Throttled(from); throttled {
		link.Slow, link.Expected = true, best.String()
	}
	return link
}

// ListLinks has those of a node or port with that end first. annotate adds what only others know, before the filter is applied.
func (s *Subnet) ListLinks(filter api.LinkFilter, annotate func(link *api.Link, from fabric.PortID)) ([]api.Link, error) {
	ports, isWanted, isAt := s.AllPorts(), s.IsFirstEnd, func(api.End) bool { return true }
	if filter.Node != "" {
		place, err := s.Find(filter.Node)
		if err != nil {
			gone := s.linksOfGone(filter.Node)
			if len(gone) == 0 || !isNotFound(err) {
				return nil, err
			}
			return slices.DeleteFunc(gone, func(link api.Link) bool { return !passes(&filter, &link) }), nil
		}
		ports = s.PortsOf(place.Node)
		isWanted = func(id fabric.PortID) bool {
			return s.Port(id).Peer != fabric.NoPort && (place.Port == fabric.NoPort || place.Port == id)
		}
		guid := s.Node(place.Node).Info.NodeGUID.String()
		isAt = func(e api.End) bool {
			return e.Node == guid && (place.Port == fabric.NoPort || e.Port == int(s.Port(place.Port).Num))
		}
	}
	links := []api.Link{}
	for id := range ports {
		if isWanted(id) {
			link := s.Link(id)
			annotate(&link, id)
			links = append(links, link)
		}
	}
	for _, link := range s.Down {
		if !isAt(link.A) {
			link.A, link.B = link.B, link.A
		}
		if isAt(link.A) {
			annotate(&link, fabric.NoPort)
			links = append(links, link)
		}
	}
	links = slices.DeleteFunc(links, func(link api.Link) bool { return !passes(&filter, &link) })
	slices.SortFunc(links, func(a, b api.Link) int { return compareEnds(a.A, b.A) })
	return links, nil
}

func passes(f *api.LinkFilter, link *api.Link) bool {
	return !f.Down && !f.Slow && !f.Erroring && !f.Drained ||
		f.Down && link.State != "active" || f.Slow && link.Slow || f.Erroring && link.Erroring || f.Drained && link.Drained
}

// linksOfGone are those that a node had before it left the fabric, from that node.
func (s *Subnet) linksOfGone(name string) (links []api.Link) {
	for _, link := range s.Down {
		for range 2 {
			if api.Fits(link.A.Name, name) || strings.EqualFold(link.A.Node, name) {
				links = append(links, link)
			}
			link.A, link.B = link.B, link.A
		}
	}
	return links
}
