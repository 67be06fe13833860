package operate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/perf"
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
	ports := make([]ib.NodePort, 0, 2*len(links))
	for _, id := range links {
		ports = append(ports, s.NameOf(id), s.NameOf(s.Port(id).Peer))
	}
	top.Pending, top.Used = !b.Manager.FollowCounters(ports), len(links)
	counters, ranks := b.Manager.Counters(), make([]linkRank, len(links))
	for i, id := range links {
		ranks[i] = rankLink(s, id, counters, &top)
	}
	first := slices.Index(api.TopOrders, top.Sort)
	slices.SortStableFunc(ranks, func(a, b linkRank) int {
		return cmp.Or(cmp.Compare(b.by[first], a.by[first]), slices.Compare(b.by[:], a.by[:]))
	})
	if filter.Limit > 0 {
		ranks = ranks[:min(len(ranks), filter.Limit)]
	}
	annotate := b.annotator(s)
	for _, r := range ranks {
		link := api.TopLink{Link: s.Link(r.from), SendRate: r.sending, ReceiveRate: r.receiving, ErrorRate: r.errorRate}
		if annotate(&link.Link, r.from); r.hasWait {
			link.Wait = new(r.by[byWait])
		}
		link.Unmeasured = link.Unmeasured || r.isUnmeasured
		top.Links = append(top.Links, link)
	}
	return top, nil
}

// The places in api.TopOrders.
const (
	byWait = iota
	byLoad
	byErrors
)

// linkRank is a link's rates, from the end that waits more, or else sends more.
type linkRank struct {
	from                  fabric.PortID
	by                    [byErrors + 1]float64
	sending, receiving    float64
	hasWait, isUnmeasured bool
	errorRate             float64
}

// rankLink also notes in top how good the readings are. Either end will do for the traffic, as one may not be read.
func rankLink(s *inspect.Subnet, id fabric.PortID, counters *perf.Snapshot, top *api.Top) (r linkRank) {
	ids := [...]fabric.PortID{id, s.Port(id).Peer}
	var ends [len(ids)]perf.Port
	for i, id := range ids {
		p := counters.Find(s.NameOf(id).Node, s.Port(id).Num)
		if p == nil || p.Span == 0 {
			r.isUnmeasured = true
			continue
		}
		if ends[i], top.Seconds = *p, max(top.Seconds, p.Span.Seconds()); top.Read == nil || p.Read.Before(*top.Read) {
			top.Read = new(p.Read)
		}
	}
	if r.isUnmeasured {
		top.Unmeasured++
	}
	sent := [...]float64{max(ends[0].SendRate, ends[1].ReceiveRate), max(ends[1].SendRate, ends[0].ReceiveRate)}
	a := 0
	if cmp.Or(cmp.Compare(ends[1].WaitRate, ends[0].WaitRate), cmp.Compare(sent[1], sent[0])) > 0 {
		a = 1
	}
	r.from, r.sending, r.receiving, r.hasWait = ids[a], sent[a], sent[1-a], (ends[a].Kept &^ ends[a].Full).Has(perf.SendWait)
	r.by = [...]float64{ends[a].WaitRate, max(sent[0], sent[1]) / float64(max(s.Rate(id).Mbps(), 1)), ends[0].ErrorRate + ends[1].ErrorRate}
	// A counter that has stopped shows no rise, and has had the most.
	if r.errorRate = r.by[byErrors]; (ends[0].Full|ends[1].Full)&perf.CableCounters != 0 {
		r.by[byErrors] = math.Inf(1)
	}
	return r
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
	machines, err := b.machines(s).FindAll(s, filter.Hosts)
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
