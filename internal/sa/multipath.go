package sa

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// maxMultiPaths is the most that NumPaths can ask for, and what a query without it gets.
const maxMultiPaths = 127

func multiPathRecords(q *query) error {
	var want mad.MultiPathRecord
	switch {
	case q.header.RMPP.Flags&mad.RMPPActive == 0:
		return mad.StatusRequestInvalid
	case !q.header.Mask.Has(mad.MultiPathSGIDCount | mad.MultiPathDGIDCount):
		return mad.StatusInsufficientComponents
	case mad.Decode(&want, q.data) != nil:
		return mad.StatusRequestInvalid
	}
	p := &q.paths
	p.want = want.Path
	if err := p.begin(q, q.header.Mask.PathMask()); err != nil {
		return err
	}
	sources, sourcesOK := p.localEnds(want.SGIDs)
	targets, targetsOK := p.localEnds(want.DGIDs)
	switch {
	case !sourcesOK || !targetsOK:
		return mad.StatusInvalidGID
	case len(sources) == 0 || len(targets) == 0:
		return mad.StatusRequestInvalid
	case len(sources) == 2 && len(targets) == 2 && p.want.NumPaths == 2:
		return p.addAlternates(sources, targets)
	}
	most := min(p.pathsPerPair(), maxMultiPaths)
	for i := range sources {
		for j := range targets {
			if err := p.addPair(&sources[i], &targets[j], most-q.answer.count); err != nil {
				return err
			}
		}
	}
	return nil
}

// localEnds reports false unless each GID is of a visible port in this subnet.
func (p *pathQuery) localEnds(gids []ib.GID) ([]endpoint, bool) {
	ends := make([]endpoint, len(gids))
	for i, gid := range gids {
		var ok bool
		if ends[i], ok = p.endByGID(gid, true); !ok || ends[i].beyondRouter {
			return nil, false
		}
	}
	return ends, true
}

// pairing is up to two paths that share no port.
type pairing struct {
	paths []mad.PathRecord
	// shortest is the number of links in the shorter.
	shortest int
}

// addAlternates answers the query of automatic path migration: two paths between two pairs of ports, one
// for each port. Of the two ways to pair the ports, it takes the one with more paths, then with the shortest.
func (p *pathQuery) addAlternates(sources, targets []endpoint) error {
	byGUID := func(a, b endpoint) int { return cmp.Compare(p.GUIDOf(a.Endpoint), p.GUIDOf(b.Endpoint)) }
	slices.SortStableFunc(sources, byGUID)
	slices.SortStableFunc(targets, byGUID)
	best := p.pair(sources, targets)
	slices.Reverse(targets)
	if crossed := p.pair(sources, targets); cmp.Or(len(best.paths)-len(crossed.paths), crossed.shortest-best.shortest) < 0 {
		best = crossed
	}
	for i := range best.paths {
		if err := p.answer.add(&best.paths[i], nil); err != nil {
			return err
		}
	}
	return nil
}

// pair finds a path from each source to the target in the same place. With an LMC the second starts from other LIDs.
func (p *pathQuery) pair(sources, targets []endpoint) pairing {
	found := pairing{shortest: mad.MaxHops + 1}
	for n := range sources {
		from, to := sources[n].lids.LMC.Count(), targets[n].lids.LMC.Count()
		for try := range min(from, to) {
			if links, ok := p.findPath(&sources[n], &targets[n], (n+try)%from, (n+try)%to); ok {
				found.paths, found.shortest = append(found.paths, p.record), min(found.shortest, links)
				break
			}
		}
	}
	return found
}
