package sa

import (
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/qos"
)

const (
	// pathCost is the work of trying one path, in records looked at.
	pathCost = 8
	// maxHopLimit lets a packet cross any number of routers.
	maxHopLimit = 255
	// overlappingPreference marks a path that shares a LID with one before it.
	overlappingPreference = 2
)

// pathQuery is what a PathRecord or a MultiPathRecord asks of each path.
type pathQuery struct {
	*query
	want mad.PathRecord
	// mask selects components of want.
	mask                mad.ComponentMask
	mtu, rate, lifetime bound

	// The rest is room to work in.
	sources, targets []endpoint
	record           mad.PathRecord
	levelEnds        [2]qos.Port
	// unsettled says that a path was passed over because its route awaits a repair.
	unsettled bool
}

// begin checks want, and reads its selectors.
func (p *pathQuery) begin(q *query, mask mad.ComponentMask) error {
	const mtu, rate = mad.PathMTUSelector | mad.PathMTU, mad.PathRateSelector | mad.PathRate
	p.query, p.mask, p.unsettled = q, mask, false
	p.mtu = boundIn(mask, mtu, p.want.MTUSelector, int(p.want.MTU))
	p.rate = boundIn(mask, rate, p.want.RateSelector, p.want.Rate.Mbps())
	p.lifetime = boundIn(mask, mad.PathLifetimeSelector|mad.PathLifetime, p.want.LifetimeSelector, int(p.want.Lifetime))
	switch {
	case mask.Has(mtu) && !p.want.MTU.IsValid(), mask.Has(rate) && !p.want.Rate.IsValid():
		return mad.StatusRequestInvalid
	case mask&mad.PathServiceID != 0 && !mask.Has(mad.PathServiceID):
		return mad.StatusInsufficientComponents
	default:
		return nil
	}
}

func pathRecords(q *query) error {
	p := &q.paths
	if err := mad.Decode(&p.want, q.data); err != nil {
		return err
	}
	if err := p.begin(q, q.header.Mask); err != nil {
		return err
	}
	if p.mask.Has(mad.PathDGID) && p.want.DGID.IsMulticast() {
		return p.addGroupPath()
	}
	if err := p.findEnds(); err != nil {
		p.noteRefusal()
		return err
	}
	most := p.pathsPerPair()
	if pairs := len(p.sources) * len(p.targets); !q.answer.single && pairs > q.answer.budget/pathCost {
		return q.answer.spend(q.answer.budget + 1)
	}
	for i := range p.sources {
		for j := range p.targets {
			// A Get is content with the first path that there is.
			if err := p.addPair(&p.sources[i], &p.targets[j], most); err != nil || q.answer.single && q.answer.count > 0 {
				return err
			}
		}
	}
	switch {
	case q.answer.count > 0 || !namesBothEnds(p.mask):
	case p.unsettled:
		// Linux fails a connection on "no records", and asks again after silence.
		return errNotYet
	default:
		p.noteRefusal()
	}
	return nil
}

func (p *pathQuery) pathsPerPair() int {
	switch {
	case p.answer.single:
		return 1
	case p.mask.Has(mad.PathNumPaths):
		return int(p.want.NumPaths)
	default:
		return ib.MaxLMC.Count() * ib.MaxLMC.Count()
	}
}

// addPair adds up to most paths between two ports. With an LMC there is one for
// each pair of LIDs, and those that share neither LID with an earlier one come first.
func (p *pathQuery) addPair(source, target *endpoint, most int) error {
	from, to, last := source.lids.LMC.Count(), target.lids.LMC.Count(), p.answer.count+most
	for i := 0; i < min(from, to) && p.answer.count < last; i++ {
		if err := p.addPath(source, target, i, i, 0); err != nil {
			return err
		}
	}
	for n := 0; n < from*to && p.answer.count < last; n++ {
		if i, j := n/to, n%to; i != j {
			if err := p.addPath(source, target, i, j, overlappingPreference); err != nil {
				return err
			}
		}
	}
	return nil
}

// addPath adds the path from the source's LID number i to the target's number j, if there is one.
func (p *pathQuery) addPath(source, target *endpoint, i, j int, preference uint8) error {
	if err := p.answer.spend(pathCost - 1); err != nil {
		return err
	}
	if _, ok := p.findPath(source, target, i, j); !ok {
		return nil
	}
	p.record.Preference = preference
	// Measuring the record would take longer than encoding it.
	p.answer.stride = mad.PathRecordSize
	return p.answer.add(&p.record, nil)
}

// findPath fills in p.record, and says how many links the path crosses.
func (p *pathQuery) findPath(source, target *endpoint, i, j int) (links int, ok bool) {
	slid, dlid := source.lids.Base+ib.LID(i), target.lids.Base+ib.LID(j)
	route, routeBack := p.RoundTrip(source.Port, target.Port, slid, dlid)
	p.unsettled = p.unsettled || route.Unsettled || routeBack.Unsettled
	there, ok := p.termsOf(source.Endpoint, target.Endpoint, route)
	if !ok {
		return 0, false
	}
	// A QoS level's limits hold only for the direction that a query names.
	_, reversible := p.termsOf(target.Endpoint, source.Endpoint, routeBack)
	mustReverse := p.mask.Has(mad.PathReversible) && p.want.Reversible
	if reversible = reversible && !routeBack.Drops(there.sl); reversible && mustReverse {
		// Whoever uses the record both ways needs both routes to carry it.
		there.Narrow(routeBack.Limits)
	}
	r := &p.record
	*r = mad.PathRecord{
		SGID: source.gid, SLID: slid, DGID: target.gid, DLID: dlid, PKey: there.key, SL: there.sl,
		MTUSelector: mad.Exactly, RateSelector: mad.Exactly, LifetimeSelector: mad.Exactly,
	}
	if target.beyondRouter {
		r.HopLimit = maxHopLimit
	} else if source.IsVirtual() || target.IsVirtual() {
		r.HopLimit = p.Rules.VPortHopLimit
	}
	var mtuOK, rateOK, lifetimeOK bool
	r.MTU, mtuOK = p.chooseMTU(there.MTU, source, target)
	r.Reversible = reversible && r.MTU <= routeBack.MTU
	r.Rate, rateOK = p.chooseRate(there.Rate, source, target, r.Reversible)
	r.Lifetime, lifetimeOK = p.chooseLifetime(there.lifetime)
	return route.Links, mtuOK && rateOK && lifetimeOK && (r.Reversible || !mustReverse)
}

// chooseRate is the rate to give for a route that can carry most. Only "less than" slows a path down.
func (p *pathQuery) chooseRate(most ib.Rate, source, target *endpoint, reversible bool) (ib.Rate, bool) {
	rate := p.Rules.capRate(most)
	if p.rate.selector == mad.LessThan {
		rate, _ = p.rate.chooseRate(rate)
	}
	rate = knownRate(&p.Port(source.Port).Info, rate)
	if reversible {
		rate = knownRate(&p.Port(source.Port).Info, knownRate(&p.Port(target.Port).Info, rate))
	}
	return rate, rate.IsValid() && p.rate.allows(rate.Mbps())
}

// chooseLifetime does not go down to 0 for "less than": that is for a port's path to itself.
func (p *pathQuery) chooseLifetime(most uint8) (uint8, bool) {
	lifetime, ok := p.lifetime.choose(int(most))
	return uint8(lifetime), ok && (lifetime > 0 || most == 0 || p.lifetime.selector != mad.LessThan)
}
