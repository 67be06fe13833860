package apply

import (
	"context"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
)

// Redirect gives the end ports that name one master this manager's LID instead, and changes nothing else. The fabric may be out of
// date, so each port is read first, and is left alone unless it is the one expected. Failures are for the next sweep to find.
func (r *Round) Redirect(ctx context.Context, settings *plan.Settings, from ib.LID) error {
	f := r.fabric
	own := f.Port(f.Local).Info.LID
	for id, p := range f.AllPorts() {
		if !f.IsReadyEnd(id) || p.Info.MasterSMLID != from || p.Info.LID == from {
			continue
		}
		route, modifier, info := f.Route(id), f.PortInfoModifier(id), new(mad.PortInfo)
		r.client.Get(route, modifier, info, func(err error) {
			// Writing back a key that is hidden would clear it.
			if err != nil || info.LID != p.Info.LID || info.MasterSMLID != from || p.Num != 0 && info.State != ib.StateActive || info.HidesKey() {
				return
			}
			*info = unchanged(info)
			info.MasterSMLID, info.MasterSMSL = own, settings.ManagerSL(id)
			r.client.Set(route, modifier, info, func(err error) {
				if err == nil {
					p.Info.MasterSMLID = own
				}
			})
		})
	}
	return r.client.Wait(ctx)
}

// Reregister tells the clients of the scope's ports in service, and of their vports, to register again.
func (r *Round) Reregister(ctx context.Context, routes *plan.Routes) error {
	for id, p := range r.ports() {
		if r.Unregister(r.fabric.Fabric, id); r.fabric.IsReadyEnd(id) && r.needsReregister(id) && p.Info.State == ib.StateActive {
			r.askToReregister(id, attempts)
		}
	}
	if err := r.client.Wait(ctx); err != nil {
		return err
	}
	return r.ActivateVPorts(ctx, routes)
}
