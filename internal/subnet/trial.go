package subnet

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
)

// Trial is what would be wanted after a change.
type Trial struct {
	Policy         *plan.Policy
	File           *partition.Policy
	Intent         intent.State
	AvoidThrottled bool
	// DropsVPorts says that none is to be served.
	DropsVPorts bool
	// Reset are ports whose links go down for a moment. Enabled has what is known of the links that may come back.
	Reset   []intent.Place
	Enabled map[intent.Place]intent.Disabled
}

// Try is the view that would follow v if every device took what is planned for it, and the planner's faults. It has the
// links, P_Keys and unicast routes, and the rest of v. An error says that routes would stay on a link that is to go down.
func (v *View) Try(t *Trial) (*View, fault.List, error) {
	f, next := v.Clone(), *v
	next.Policy, next.File, next.Intent = t.Policy, t.File, t.Intent
	next.Avoid.Throttled, next.Avoid.Drained, next.Avoid.Leaving = t.AvoidThrottled, map[ib.NodePort]bool{}, map[ib.NodePort]bool{}
	for place := range t.Intent.Drains {
		next.Avoid.Drained[ib.NodePort(place)] = true
	}
	for place, was := range t.Enabled {
		v.enable(f, place, &was)
	}
	cut := fabric.NewCut(f.Fabric)
	var between []fabric.PortID
	for _, place := range slices.Concat(t.Intent.DisabledPorts(), t.Reset) {
		next.Avoid.Leaving[ib.NodePort(place)] = true
		switch id := f.FindPort(place.Node, place.Port); {
		case id == fabric.NoPort || cut.Add(id) != nil:
		case f.IsInterSwitch(id):
			between = append(between, id)
		default:
			disable(f.Fabric, id)
		}
	}
	if t.DropsVPorts {
		for id := range v.Guests {
			f.Port(id).Virtualization = nil
		}
	}
	var faults fault.List
	next.tryKeys(f, &faults)
	next.tryRoutes(f, &faults)
	next.Snapshot = fabric.NewSnapshot(f)
	for _, id := range between {
		place := intent.Place(f.NameOf(id))
		// One that was asked for earlier, and is still up, is not this change's fault.
		if _, earlier := v.Intent.Disabled[place]; earlier {
			continue
		}
		if err := next.CheckLeft(place); err != nil {
			return nil, nil, err
		}
		disable(f.Fabric, id)
	}
	next.Snapshot = fabric.NewSnapshot(f)
	return &next, faults, nil
}

func (v *View) tryKeys(f *fabric.InForce, faults *fault.List) {
	settings := plan.Settings{Fabric: f.Fabric, Policy: v.Policy, LIDs: v.LIDMap, Guests: v.Guests}
	v.Guests = settings.NextGuests(fabric.Everything, v.Routes, v.Aliases, faults)
	settings.Guests = v.Guests
	tables := settings.PKeys(fabric.Everything, v.Aliases, new(plan.Layouts), faults)
	for id, p := range f.AllPorts() {
		if table, planned := tables[id]; planned {
			p.SetPKeys(table, nil)
		} else if f.FacesHost(id) {
			p.Info.EnforceInbound, p.Info.EnforceOutbound = false, false
		}
	}
	for id := range v.Guests {
		for _, vport := range f.Port(id).Virtualization.VPorts {
			table := settings.VPortPKeys(id, &vport)
			// v still has the snapshot from before. A table that was the physical one stays that.
			if vport.Index == 0 && slices.Equal(vport.PKeys, v.Port(id).PKeys) {
				table = f.Port(id).PKeys
			}
			f.Port(id).EditVPort(vport.Index, func(tried *fabric.VPort) { tried.PKeys = table })
		}
	}
}

func (v *View) tryRoutes(f *fabric.InForce, faults *fault.List) {
	routable, ok := plan.FindRoutable(f, &v.Avoid)
	if !ok || v.Routes == nil {
		return
	}
	policy := *v.Policy
	policy.Jobs = plan.JobsOf(v.Intent)
	routable.KeepAbsentHosts(f.Fabric, &policy, v.Routes)
	routes, err := v.Routes.Next(f.Fabric, routable, &policy)
	if *faults = append(*faults, routes.Faults...); err != nil {
		faults.Add(fault.UnsoundRoutes, "there are no sound new routes, and the old ones stay: %v", err)
		return
	}
	v.Routes = routes
	for at, id := range routes.Switches {
		lft := fabric.LFT{Entries: routes.LFTs[at]}
		for block := range lft.Blocks() {
			lft.Confirm(block)
		}
		f.Switches[id].LFT = lft
	}
}
