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

// LIDs gives each end port its LIDs, and returns the map with those written into it. A port that found no room has no entry.
// In order of right, a port gets the LID that it carries traffic on, the one in the LID map, the one that it holds idly,
// or the lowest free one. The LID map's LIDs of absent ports are given away last.
// Policy.LIDMapFirst swaps the first two. With reassign, only the last rule counts.
func LIDs(f *fabric.Fabric, policy *Policy, lidMap LIDMap, reassign bool, faults *fault.List) LIDMap {
	if reassign {
		lidMap = nil
	}
	a := &assigner{fabric: f, policy: policy, space: newLIDSpace(lidLimit(f)), of: make([]ib.LIDRange, f.PortIDs())}
	a.waiting = endsByImportance(f)
	held := func(id fabric.PortID) ib.LID { return f.Port(id).Info.LID }
	mapped := func(id fabric.PortID) ib.LID { return lidMap[f.Port(id).GUID].Base }

	if !reassign {
		// Where two ports use one LID, as after two subnets were joined, the LID map says whose it is.
		a.offer(held, func(id fabric.PortID) bool { return held(id) == mapped(id) && f.InUse(id) })
		if policy.LIDMapFirst {
			a.offer(mapped, always)
		}
		a.offer(held, f.InUse)
		a.offer(mapped, always)
		a.reserveAbsent(lidMap)
		a.offer(held, always)
	}
	a.offer(a.lowestFree, always)
	if len(a.waiting) > 0 {
		a.space.releaseReserved()
		a.offer(a.lowestFree, always)
	}
	for _, id := range a.waiting {
		faults.Add(fault.LIDsExhausted, "no LID is left for %s: with LMC %d, all up to %d are taken", f.PortName(id), policy.LMC, a.space.limit())
	}
	for id, r := range a.of {
		if p := f.Port(fabric.PortID(id)); r.Base != 0 && r.Base != p.Info.LID && !reassign && p.Info.LID.IsUnicast() && f.InUse(fabric.PortID(id)) {
			faults.Add(fault.LIDChanged, "%s is in service, but its LID %d is another port's, out of range, not aligned to the LMC or overruled by guid2lid; it becomes %d",
				f.PortName(fabric.PortID(id)), p.Info.LID, r.Base)
		}
	}
	return a.rewrite(lidMap)
}

func always(fabric.PortID) bool { return true }

// lidLimit is the highest LID that every switch can forward.
func lidLimit(f *fabric.Fabric) ib.LID {
	limit := ib.MaxUnicastLID
	for i := range f.Switches {
		limit = min(limit, f.Switches[i].Info.MaxLID())
	}
	return limit
}

// endsByImportance puts first the ports that the others cannot do without.
func endsByImportance(f *fabric.Fabric) []fabric.PortID {
	switches, others := []fabric.PortID{f.Local}, []fabric.PortID{}
	for id, p := range f.AllPorts() {
		switch {
		case !p.IsEnd || id == f.Local:
		case f.OnSwitch(id):
			switches = append(switches, id)
		default:
			others = append(others, id)
		}
	}
	return append(switches, others...)
}

type assigner struct {
	fabric *fabric.Fabric
	policy *Policy
	space  *lidSpace
	of     []ib.LIDRange
	// waiting are the end ports that have no LID yet.
	waiting []fabric.PortID
}

// offer gives each waiting port that is eligible its candidate, if that is valid and free.
func (a *assigner) offer(candidate func(fabric.PortID) ib.LID, eligible func(fabric.PortID) bool) {
	a.waiting = slices.DeleteFunc(a.waiting, func(id fabric.PortID) bool {
		r := ib.LIDRange{Base: candidate(id), LMC: a.lmc(id)}
		if !eligible(id) || !a.space.mark(r, taken) {
			return false
		}
		a.of[id] = r
		return true
	})
}

func (a *assigner) lmc(id fabric.PortID) ib.LMC {
	sw := a.fabric.NodeOf(id).Switch
	if sw == fabric.NoSwitch || a.policy.LMCOnEnhancedPort0 && a.fabric.Switches[sw].Info.EnhancedPort0 {
		return a.policy.LMC
	}
	return 0
}

func (a *assigner) lowestFree(id fabric.PortID) ib.LID { return a.space.lowestFree(a.lmc(id)) }

// absent is the part of the LID map whose ports are not on the fabric.
func (a *assigner) absent(lidMap LIDMap) LIDMap {
	absent := make(LIDMap, len(lidMap))
	maps.Copy(absent, lidMap)
	for _, p := range a.fabric.AllPorts() {
		if p.IsEnd {
			delete(absent, p.GUID)
		}
	}
	return absent
}

func (a *assigner) reserveAbsent(lidMap LIDMap) {
	absent := a.absent(lidMap)
	for _, guid := range slices.Sorted(maps.Keys(absent)) {
		a.space.mark(absent[guid], reserved)
	}
}

// rewrite is the new LID map: the plan, and the absent ports whose LIDs it did not take.
func (a *assigner) rewrite(lidMap LIDMap) LIDMap {
	next := a.absent(lidMap)
	maps.DeleteFunc(next, func(_ ib.GUID, r ib.LIDRange) bool { return a.space.anyTaken(r) })
	for id, r := range a.of {
		if r.Base != 0 {
			next[a.fabric.Port(fabric.PortID(id)).GUID] = r
		}
	}
	return next
}
