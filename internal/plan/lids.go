package plan

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// LIDMap remembers the LIDs of ports by their GUID, whether they are present or not.
type LIDMap map[ib.GUID]ib.LIDRange

// LIDs gives each end port its LIDs, and each guest that needs one its LID, and returns the map with those written into it. One that found no room has no entry.
// In order of right, a port gets the LID that it carries traffic on, the one in the LID map, the one that it holds idly,
// or the lowest free one. The LID map's LIDs of absent ports are given away last.
// Policy.LIDMapFirst swaps the first two. With reassign, only the last rule counts.
func LIDs(f *fabric.Fabric, policy *Policy, guests Guests, lidMap LIDMap, reassign bool, faults *fault.List) LIDMap {
	if reassign {
		lidMap = nil
	}
	all, unknown := claimants(f, policy, guests)
	a := &assigner{space: newLIDSpace(lidLimit(f)), waiting: slices.Clone(all)}
	held := func(c *claimant) ib.LID { return c.held }
	mapped := func(c *claimant) ib.LID { return lidMap[c.guid].Base }
	inUse := func(c *claimant) bool { return c.inUse }
	absent := absentFrom(lidMap, all)

	if !reassign {
		// Where two ports use one LID, as after two subnets were joined, the LID map says whose it is.
		a.offer(held, func(c *claimant) bool { return c.held == mapped(c) && c.inUse })
		if policy.LIDMapFirst {
			a.offer(mapped, always)
		}
		a.offer(held, inUse)
		a.offer(mapped, always)
	}
	for _, lid := range unknown {
		a.space.mark(ib.LIDRange{Base: lid}, reserved)
	}
	if !reassign {
		for _, guid := range slices.Sorted(maps.Keys(absent)) {
			a.space.mark(absent[guid], reserved)
		}
		a.offer(held, always)
	}
	a.offer(a.lowestFree, always)
	if len(a.waiting) > 0 {
		a.space.releaseReserved()
		a.offer(a.lowestFree, always)
	}
	reportLIDs(f, all, a.space.limit(), reassign, faults)
	maps.DeleteFunc(absent, func(_ ib.GUID, r ib.LIDRange) bool { return a.space.anyTaken(r) })
	for _, c := range all {
		if c.given.Base != 0 {
			absent[c.guid] = c.given
		}
	}
	return absent
}

func reportLIDs(f *fabric.Fabric, all []*claimant, limit ib.LID, reassign bool, faults *fault.List) {
	for _, c := range all {
		switch {
		case c.given.Base == 0 && !c.IsVirtual():
			faults.Add(fault.LIDsExhausted, "no LID is left for %s: with LMC %d, all up to %d are taken", f.PortName(c.Port), c.given.LMC, limit)
		case c.given.Base != 0 && c.given.Base != c.held && !reassign && c.held.IsUnicast() && c.inUse:
			faults.Add(fault.LIDChanged, "%s is in service, but its LID %d is another port's, out of range, not aligned to the LMC or overruled by guid2lid; it becomes %d",
				f.EndpointName(c.Endpoint), c.held, c.given.Base)
		}
	}
}

func always(*claimant) bool { return true }

// lidLimit is the highest LID that every switch can forward.
func lidLimit(f *fabric.Fabric) ib.LID {
	limit := ib.MaxUnicastLID
	for i := range f.Switches {
		limit = min(limit, f.Switches[i].Info.MaxLID())
	}
	return limit
}

// claimant is an end port, or a guest that needs a LID.
type claimant struct {
	fabric.Endpoint
	guid  ib.GUID
	held  ib.LID
	inUse bool
	// given has no Base while it waits.
	given ib.LIDRange
}

// claimants puts first the ports that the others cannot do without. unknown are the LIDs of vports that cannot be read.
func claimants(f *fabric.Fabric, policy *Policy, guests Guests) (all []*claimant, unknown []ib.LID) {
	var own, switches, hosts, vports []*claimant
	for id, p := range f.AllPorts() {
		if !p.IsEnd {
			continue
		}
		c := &claimant{Endpoint: id.Endpoint(), guid: p.GUID, held: p.Info.LID, inUse: f.InUse(id)}
		if sw := f.NodeOf(id).Switch; sw == fabric.NoSwitch || policy.LMCOnEnhancedPort0 && f.Switches[sw].Info.EnhancedPort0 {
			c.given.LMC = policy.LMC
		}
		switch {
		case id == f.Local:
			own = append(own, c)
		case f.OnSwitch(id):
			switches = append(switches, c)
		default:
			hosts = append(hosts, c)
		}
		if guests[id] != nil {
			vports, unknown = append(vports, guests.claimants(f, id)...), append(unknown, p.Virtualization.RoutedLIDs...)
		}
	}
	return slices.Concat(own, switches, hosts, vports), unknown
}

func (g Guests) claimants(f *fabric.Fabric, id fabric.PortID) (list []*claimant) {
	for _, v := range f.Port(id).Virtualization.Guests() {
		if guest := g[id].Find(v.Index); guest != nil && guest.Refusal == "" && v.Info.NeedsLID {
			list = append(list, &claimant{Endpoint: fabric.Endpoint{Port: id, Index: v.Index}, guid: v.Info.GUID, held: v.Info.LID, inUse: v.IsActive()})
		}
	}
	return list
}

type assigner struct {
	space *lidSpace
	// waiting have no LID yet.
	waiting []*claimant
}

// offer gives each that waits and is eligible its candidate, if that is valid and free.
func (a *assigner) offer(candidate func(*claimant) ib.LID, eligible func(*claimant) bool) {
	a.waiting = slices.DeleteFunc(a.waiting, func(c *claimant) bool {
		r := ib.LIDRange{Base: candidate(c), LMC: c.given.LMC}
		if !eligible(c) || !a.space.mark(r, taken) {
			return false
		}
		c.given = r
		return true
	})
}

func (a *assigner) lowestFree(c *claimant) ib.LID {
	if c.IsVirtual() && !c.inUse {
		return a.space.lowestForGuest()
	}
	return a.space.lowestFree(c.given.LMC)
}

// absentFrom is the part of the LID map that nobody claims.
func absentFrom(lidMap LIDMap, present []*claimant) LIDMap {
	absent := make(LIDMap, len(lidMap))
	maps.Copy(absent, lidMap)
	for _, c := range present {
		delete(absent, c.guid)
	}
	return absent
}
