package plan

import (
	"maps"
	"math"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/engine"
	"weft/internal/route/repair"
)

// These plans are for a fabric in which a switch may still forward by another manager's groups.

// HeldUnicast is Unicast that keeps the routes in force and their up/down order, and only repairs them:
// old groups beside a new order could make a credit loop that no LFT shows.
// previous is nil, or was planned here too.
func HeldUnicast(f *fabric.Fabric, r Routable, policy *Policy, previous *Routes) (*Routes, error) {
	return unicast(f, r, policy, previous, (*Routes).hold)
}

func (r *Routes) hold(f *fabric.Fabric, policy *Policy, previous *Routes) (err error) {
	if r.keep(previous) {
		return nil
	}
	held, ordered := repair.Hold(r.Graph, r.heldByEnds(f))
	if !ordered && !policy.Routing.OnlyAuto() {
		// There is no order to keep, and the configured engine is the likeliest to give the old routes.
		return r.route(f, policy, previous)
	}
	if r.Origin = Kept; previous != nil && !sameCables(r.Graph, previous.Graph) {
		r.Origin = Repaired
	}
	r.auto, r.Engine, r.Routing, r.isHeld = held, engine.Auto, held.Routing, true
	r.autoProof, err = audit.Prove(r.Graph, r.Tables)
	return err
}

// HeldLIDs is LIDs that moves none on request, and gives a new port none that old groups
// may have an entry for: its packets would follow those of the former owner.
func HeldLIDs(f *fabric.Fabric, policy *Policy, guests Guests, lidMap LIDMap, faults *fault.List) LIDMap {
	var top ib.LID
	for i := range f.Switches {
		if sw := &f.Switches[i]; !sw.Adaptive.UsesLFT() {
			top = max(top, sw.Info.TopLID())
		}
	}
	owned := map[ib.LID]bool{}
	own := func(r ib.LIDRange) {
		for offset := range r.LMC.Count() {
			owned[r.Base+ib.LID(offset)] = true
		}
	}
	for _, r := range lidMap {
		own(r)
	}
	for _, p := range f.AllPorts() {
		if p.IsEnd {
			own(ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC})
		}
		for _, v := range p.Virtualization.Guests() {
			own(ib.LIDRange{Base: v.Info.LID})
		}
	}
	// Each former owner is entered as an absent port, whose LID is given away last. No port has such a GUID.
	formerOwner := func(lid ib.LID) ib.GUID { return math.MaxUint64 - ib.GUID(lid) }
	padded := LIDMap{}
	maps.Copy(padded, lidMap)
	for lid := ib.LID(1); lid <= top; lid++ {
		if !owned[lid] {
			padded[formerOwner(lid)] = ib.LIDRange{Base: lid}
		}
	}
	heldFirst := *policy
	heldFirst.LIDMapFirst = false
	next := LIDs(f, &heldFirst, guests, padded, false, faults)
	maps.DeleteFunc(next, func(guid ib.GUID, r ib.LIDRange) bool { return guid == formerOwner(r.Base) })
	return next
}
