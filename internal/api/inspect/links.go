package inspect

import (
	"cmp"
	"slices"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/nodename"
)

// Link is the cable on a port that has a peer, from that port.
func (s *Subnet) Link(from fabric.PortID) api.Link {
	p := s.Port(from)
	link := api.Link{
		A: s.End(from), B: s.End(p.Peer), State: StateName(s.LinkState(from)), Speed: s.speed(from), Gbps: gbps(s.Rate(from)),
		Unhealthy: s.Avoid.IsUnhealthy(s.Fabric, from),
	}
	link.Erroring = link.Unhealthy
	if _, best, throttled := s.Throttled(from); throttled {
		link.Slow, link.Expected = true, best.String()
	}
	return link
}

// ListLinks has those of the nodes or ports that the filter names with that end first. annotate adds what only others know, before the filter is applied.
func (s *Subnet) ListLinks(filter api.LinkFilter, annotate func(link *api.Link, from fabric.PortID)) ([]api.Link, error) {
	isWanted, isAt := s.IsFirstEnd, func(api.End) bool { return true }
	if filter.Node != "" {
		named, err := s.FindAll(filter.Node)
		if err != nil {
			return nil, err
		}
		isWanted = func(id fabric.PortID) bool { return s.Port(id).Peer != fabric.NoPort && named.Has(s.NameOf(id)) }
		isAt = func(e api.End) bool {
			guid, _ := nodename.AsGUID(e.Node)
			return named.Has(ib.NodePort{Node: guid, Port: ib.PortNum(e.Port)})
		}
	}
	links := []api.Link{}
	for id := range s.AllPorts() {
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
	slices.SortFunc(links, func(a, b api.Link) int { return cmp.Or(compareRecords(b.Record, a.Record), compareEnds(a.A, b.A)) })
	return links, nil
}

// compareRecords takes a loss for worse than any errors.
func compareRecords(a, b *api.LinkRecord) int {
	if a == b {
		return 0
	}
	var none api.LinkRecord
	a, b = cmp.Or(a, &none), cmp.Or(b, &none)
	return cmp.Or(cmp.Compare(a.Losses, b.Losses), cmp.Compare(a.Errors, b.Errors))
}

func passes(f *api.LinkFilter, link *api.Link) bool {
	return link.Record != nil || f.Since.IsZero() && !f.Down && !f.Slow && !f.Erroring && !f.Drained && !f.Disabled ||
		f.Down && link.State != "active" || f.Slow && link.Slow || f.Erroring && link.Erroring || f.Drained && link.Drained ||
		f.Disabled && link.Disabled != nil
}

// downLinks finds the links that are down by the node at either end.
type downLinks struct {
	named *nodename.Directory
	from  map[ib.GUID][]api.Link
}

func indexDown(links []api.Link) *downLinks {
	d := &downLinks{nodename.NewDirectory(nil), map[ib.GUID][]api.Link{}}
	for _, link := range links {
		for range 2 {
			guid, _ := ib.ParseGUID(link.A.Node)
			if d.from[guid] == nil {
				d.named.Describe(guid, link.A.Name)
			}
			d.from[guid] = append(d.from[guid], link)
			link.A, link.B = link.B, link.A
		}
	}
	return d
}

// linksOfGone are those that a node had before it left the fabric, from that node.
func (s *Subnet) linksOfGone(name string) (links []api.Link) {
	if s.down == nil {
		s.down = indexDown(s.Down)
	}
	if guid, isGUID := nodename.AsGUID(name); isGUID {
		return s.down.from[guid]
	}
	for _, guid := range s.down.named.Called(name) {
		links = append(links, s.down.from[guid]...)
	}
	return links
}
