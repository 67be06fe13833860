package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// sharer moves routes onto new cables.
type sharer struct {
	*repairer
	full  graph.Tables
	isNew []graph.PortSet
	// model is the LID whose routes in full are being copied.
	model ib.LID
	// old is scratch space for a LID's entries.
	old []ib.PortNum
}

// share gives some cables the routes that a full routing in the same order sends over them, for each host
// whose routes are then cheaper. Routes that cross one already, at another rate, may leave it in the same way.
func (p *Plan) share(full graph.Tables, isNew func(at graph.SwitchID, port int, link graph.Link) bool) *Plan {
	d := &draft{network: p.network, loads: p.load().clone()}
	d.shareRows(p.Tables)
	s := &sharer{repairer: newRepairer(d, p.Order), full: full, isNew: make([]graph.PortSet, len(full))}
	var ends []graph.SwitchID
	for i, sw := range p.g.Switches {
		for port, link := range sw.Links {
			if at := graph.SwitchID(i); link.Peer != graph.NoSwitch && isNew(at, port, link) {
				s.isNew[at].Add(ib.PortNum(port))
				ends = append(ends, at)
			}
		}
	}
	ends = slices.Compact(ends)
	for i := range p.g.Ends {
		for offset := 0; p.g.Ends[i].Kind == graph.Host && offset < p.g.Ends[i].LMC.Count(); offset++ {
			to := destination{&p.g.Ends[i], offset}
			s.model = to.lid()
			if slices.ContainsFunc(ends, func(at graph.SwitchID) bool {
				return d.tables[at][s.model] != full[at][s.model] && (s.modelCrosses(at) || s.crosses(at, to))
			}) {
				s.try(s.neediest(to))
			}
		}
	}
	routing := p.Routing
	routing.Tables = d.tables
	return Start(p.g, routing)
}

func (s *sharer) crosses(at graph.SwitchID, to destination) bool {
	return s.isNew[at].Has(s.tables[at][to.lid()])
}

func (s *sharer) modelCrosses(at graph.SwitchID) bool { return s.isNew[at].Has(s.full[at][s.model]) }

// neediest is the host to which the model's routes go. If most come down a new cable to the leaf, any of its
// hosts could have them, and one with clearly dearer routes does.
func (s *sharer) neediest(to destination) destination {
	var over, all int32
	for i, weight := range s.loads.weight {
		last := graph.SwitchID(i)
		for next := last; weight > 0 && next != to.Switch; next = s.beyond(next, s.full[next][s.model]) {
			last = next
		}
		if all += weight; s.modelCrosses(last) {
			over += weight
		}
	}
	if 2*over < all {
		return to
	}
	price := func(host destination) int64 {
		s.chargeLID(host, -1)
		defer s.chargeLID(host, +1)
		return s.priceAll(host)
	}
	dearest := price(to)
	for i := range s.g.Ends {
		if other := (destination{&s.g.Ends[i], to.offset}); other.Switch == to.Switch && other.Kind == graph.Host && other.LMC == to.LMC {
			if p := price(other); p > dearest+dearest/8 {
				to, dearest = other, p
			}
		}
	}
	return to
}

func (s *sharer) try(to destination) {
	lid := to.lid()
	s.chargeLID(to, -1)
	before := s.priceAll(to)
	s.old = s.old[:0]
	var upTo []int
	for at := range graph.SwitchID(len(s.tables)) {
		s.old, upTo = append(s.old, s.tables[at][lid]), append(upTo, s.hopsToCopy(at, to))
	}
	for from, hops := range upTo {
		for at := graph.SwitchID(from); hops > 0 && at != to.Switch; hops-- {
			s.set(at, lid, s.full[at][s.model])
			at = s.beyond(at, s.full[at][s.model])
		}
	}
	if s.restore(to); s.priceAll(to) > before {
		for at, port := range s.old {
			s.set(graph.SwitchID(at), lid, port)
		}
	}
	s.chargeLID(to, +1)
}

// hopsToCopy is how much of a switch's route in the full routing is wanted: up to its last new cable, or all if the present route has one.
func (s *sharer) hopsToCopy(from graph.SwitchID, to destination) (hops int) {
	if s.loads.weight[from] == 0 && !s.modelCrosses(from) {
		return 0
	}
	for at := from; at != to.Switch; at = s.beyond(at, s.tables[at][to.lid()]) {
		if s.crosses(at, to) {
			return len(s.tables)
		}
	}
	for at, hop := from, 1; at != to.Switch; at, hop = s.beyond(at, s.full[at][s.model]), hop+1 {
		if s.modelCrosses(at) {
			hops = hop
		}
	}
	return hops
}

func (s *sharer) chargeLID(to destination, sign int32) {
	for from, weight := range s.loads.weight {
		if weight != 0 {
			s.chargeRoute(s.loads, s.tables, graph.SwitchID(from), to, sign*weight)
		}
	}
}

// priceAll is that of the routes from all hosts.
func (s *sharer) priceAll(to destination) (price int64) {
	s.begin(to, false)
	for i, weight := range s.loads.weight {
		if from := graph.SwitchID(i); weight != 0 && from != to.Switch {
			price += int64(weight) * (s.price(from, s.port(from)) + s.hostShare/hopPart*int64(s.hops(from)))
		}
	}
	return price
}
