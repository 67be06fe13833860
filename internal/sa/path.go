package sa

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// maxPairs bounds the work of one query. It is as many paths as fit in an answer.
const maxPairs = maxTableSize / 64

// pathQuery is a PathRecord query, decoded.
type pathQuery struct {
	*query
	want mad.PathRecord
	mask mad.ComponentMask
}

func pathRecords(q *query) error {
	p := pathQuery{query: q, mask: q.header.Mask}
	if err := mad.Decode(&p.want, q.data); err != nil {
		return err
	}
	if err := p.validate(); err != nil {
		return err
	}
	sources, err := p.ends(mad.PathSGID, p.want.SGID, mad.PathSLID, p.want.SLID)
	if err != nil {
		return err
	}
	targets, err := p.ends(mad.PathDGID, p.want.DGID, mad.PathDLID, p.want.DLID)
	if err != nil {
		return err
	}
	if len(sources)*len(targets) > maxPairs {
		return mad.StatusNoResources
	}
	for _, source := range sources {
		for _, target := range targets {
			// A Get is content with the first path that there is.
			if err := p.addPair(source, target); err != nil || q.answer.single && q.answer.count > 0 {
				return err
			}
		}
	}
	return nil
}

func (p *pathQuery) validate() error {
	switch {
	case p.mask.Has(mad.PathMTUSelector|mad.PathMTU) && p.want.MTUSelector != mad.Best && !p.want.MTU.IsValid(),
		p.mask.Has(mad.PathRateSelector|mad.PathRate) && p.want.RateSelector != mad.Best && !p.want.Rate.IsValid():
		return mad.StatusRequestInvalid
	case p.mask&mad.PathServiceID != 0 && !p.mask.Has(mad.PathServiceID):
		return mad.StatusInsufficientComponents
	default:
		return nil
	}
}

// ends is the ports that one side of the query names: by GID, by LID, or all if by neither.
func (p *pathQuery) ends(gidBit mad.ComponentMask, gid ib.GID, lidBit mad.ComponentMask, lid ib.LID) ([]fabric.PortID, error) {
	ends := p.endsByLID(lidBit, lid)
	if !p.mask.Has(gidBit) || len(ends) == 0 {
		return ends, nil
	}
	id := p.ByGUID(gid.GUID())
	switch {
	case id == fabric.NoPort || gid.Prefix() != ib.DefaultPrefix && gid.Prefix() != p.Policy.Prefix:
		return nil, nil
	case p.mask.Has(lidBit) && ends[0] != id:
		return nil, mad.StatusRequestInvalid
	default:
		return only(id), nil
	}
}

// addPair adds the paths between two ports. With an LMC there is one for each
// pair of LIDs, and those that share neither LID with an earlier one come first.
func (p *pathQuery) addPair(source, target fabric.PortID) error {
	if !p.sees(source) || !p.sees(target) {
		return nil
	}
	from, to := p.lids(source, mad.PathSLID, p.want.SLID), p.lids(target, mad.PathDLID, p.want.DLID)
	most := from.LMC.Count() * to.LMC.Count()
	switch {
	case p.answer.single:
		most = 1
	case p.mask.Has(mad.PathNumPaths):
		most = int(p.want.NumPaths)
	}
	last := p.answer.count + most
	for shift := range to.LMC.Count() {
		for i := 0; i < from.LMC.Count() && p.answer.count < last; i++ {
			record, ok := p.path(source, target, from.Base+ib.LID(i), to.Base+ib.LID((i+shift)%to.LMC.Count()))
			if !ok {
				continue
			}
			record.Preference = uint8(min(shift, 1))
			if err := p.answer.add(&record, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// lids is the LID that the query names, or all of the port's.
func (p *pathQuery) lids(id fabric.PortID, lidBit mad.ComponentMask, lid ib.LID) ib.LIDRange {
	if p.mask.Has(lidBit) {
		return ib.LIDRange{Base: lid}
	}
	return ib.LIDRange{Base: p.Ports[id].Info.LID, LMC: p.Ports[id].Info.LMC}
}

func (p *pathQuery) path(source, target fabric.PortID, slid, dlid ib.LID) (mad.PathRecord, bool) {
	limits, ok := p.routeLimits(source, target, dlid)
	if !ok {
		return mad.PathRecord{}, false
	}
	back, reversible := p.routeLimits(target, source, slid)
	if reversible {
		// Whoever uses the record both ways needs it to hold both ways.
		limits = limits.meet(back)
	} else if p.mask.Has(mad.PathReversible) && p.want.Reversible {
		return mad.PathRecord{}, false
	}
	record := mad.PathRecord{
		SGID: ib.MakeGID(p.Policy.Prefix, p.Ports[source].GUID), SLID: slid,
		DGID: ib.MakeGID(p.Policy.Prefix, p.Ports[target].GUID), DLID: dlid,
		Reversible:  reversible,
		MTUSelector: mad.Exactly, MTU: limits.mtu,
		RateSelector: mad.Exactly, Rate: limits.rate,
		LifetimeSelector: mad.Exactly, Lifetime: p.Policy.SubnetTimeout,
	}
	if source == target {
		record.Lifetime = 0
	}
	if p.mask.Has(mad.PathServiceID) {
		record.ServiceID = p.want.ServiceID
	}
	if p.mask.Has(mad.PathSL) {
		record.SL = p.want.SL
	}
	return record, p.choosePKey(&record, source, target) && p.applySelectors(&record)
}

func (p *pathQuery) choosePKey(record *mad.PathRecord, source, target fabric.PortID) bool {
	ours, theirs := p.Ports[source].PKeys, p.Ports[target].PKeys
	if p.mask.Has(mad.PathPKey) {
		record.PKey = p.want.PKey
		return record.PKey.IsValid() && sharedKey(ours, theirs, record.PKey) != 0
	}
	record.PKey = sharedKey(ours, theirs, 0)
	return record.PKey != 0
}
