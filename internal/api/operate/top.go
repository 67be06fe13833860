package operate

import (
	"cmp"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// Top implements api.Backend.
func (b *Backend) Top(filter api.TopFilter) (api.Top, error) {
	top := api.Top{Sort: cmp.Or(filter.Sort, api.TopOrders[0]), Links: []api.TopLink{}}
	if !slices.Contains(api.TopOrders, top.Sort) {
		return top, api.Errorf(api.Invalid, "cannot sort by %.40q; expected one of %s", top.Sort, strings.Join(api.TopOrders, ", "))
	}
	s, _, err := b.counterScope("")
	if err != nil {
		return top, err
	}
	var links []fabric.PortID
	if top.Hosts, links, err = b.linksUsed(s, filter); err != nil {
		return top, err
	}
	annotate := b.annotator(s)
	for _, id := range links {
		link := api.TopLink{Link: s.Link(id)}
		annotate(&link.Link, id)
		top.Links = append(top.Links, link)
	}
	top.Used = len(links)
	return top, nil
}

// linksUsed counts the hosts, and has the first end of each link.
func (b *Backend) linksUsed(s *inspect.Subnet, filter api.TopFilter) (hosts int, links []fabric.PortID, err error) {
	switch job, isJob := b.Manager.Intent().Jobs[filter.Job]; {
	case filter.Job != "" && filter.Hosts != "":
		return 0, nil, api.Errorf(api.Invalid, "give hosts or a job, not both")
	case isJob:
		return len(job.Machines), s.LinksUsed(slices.Concat(job.Machines...)), nil
	case filter.Job != "" && b.Manager.Watching:
		return 0, nil, api.Errorf(api.NotMaster, "this weft only watches, and knows of no jobs; give the job's hosts instead")
	case filter.Job != "":
		return 0, nil, api.Errorf(api.NotFound, "there is no job %.80q; weft jobs lists them", filter.Job)
	}
	machines, err := s.Machines().FindAll(s, filter.Hosts)
	if filter.Hosts == "" {
		for id := range s.AllPorts() {
			if s.IsFirstEnd(id) {
				links = append(links, id)
			}
		}
		return len(machines), links, err
	}
	var ports []ib.GUID
	for _, machine := range machines {
		ports = append(ports, machine.Rails...)
	}
	return len(machines), s.LinksUsed(ports), err
}
