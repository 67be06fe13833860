package apply

import (
	"cmp"
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

// vportClients are the vports of one port whose clients are registered with this manager.
type vportClients struct {
	// all is for a port that has come with the last master's registrations.
	all   bool
	guids []ib.GUID
}

// ActivateVPorts brings the vports that are ready into service, on the ports that are. It follows ActivateEnds.
// One that is not Active waits for its LID to be among the routes, which may be nil.
func (r *Round) ActivateVPorts(ctx context.Context, routes *plan.Routes) error {
	f := r.fabric
	told := map[fabric.PortID][]ib.GUID{}
	err := r.eachVPort(ctx, func(w vportWrite, done func()) {
		v, clients := w.vport(), r.vportClients[f.NameOf(w.Port)]
		finish := func() {
			if w.vport().IsActive() {
				told[w.Port] = append(told[w.Port], v.Info.GUID)
			}
			done()
		}
		switch {
		case !f.IsReadyEnd(w.Port) || !f.InUse(w.Port) || w.IsVirtual() && !f.IsServed(w.Endpoint):
			done()
		case !v.IsActive() && w.IsVirtual() && !routes.Reaches(w.port(), v):
			w.port().MarkVPortsIncomplete()
			done()
		case !v.IsActive():
			w.activate(finish)
		case !w.IsVirtual() || r.NoReregister || clients.all || slices.Contains(clients.guids, v.Info.GUID):
			finish()
		default:
			w.setInfo(func(set *mad.VPortInfo) { set.ClientReregister = true }, func(err error) {
				if err != nil && !smp.Refused(err) {
					w.fail("have the clients register again on", err)
					done()
					return
				}
				finish()
			})
		}
	})
	for id, p := range r.ports() {
		if len(told[id]) > 0 {
			r.vportClients[f.NameOf(id)] = vportClients{guids: told[id]}
		} else if len(r.vportClients) > 0 && p.Num != 0 {
			delete(r.vportClients, f.NameOf(id))
		}
	}
	return err
}

// activate reads the vport first: vport 0 may follow its port, and another function may have the index by now.
// Whether the way leads through Armed is not known.
func (w vportWrite) activate(done func()) {
	lid := w.vport().Info.LID
	var step func(states []ib.PortState, err error)
	step = func(states []ib.PortState, err error) {
		switch v := w.vport(); {
		case err == nil && w.IsVirtual() && v.Info.NeedsLID && v.Info.LID != lid:
			w.fail("activate", errOtherVPort)
			done()
		case v.IsActive():
			done()
		case len(states) == 0 || err != nil && !smp.Refused(err):
			w.fail("activate", cmp.Or(err, errNotKept))
			done()
		case v.Info.State >= states[0]:
			step(states[1:], err)
		default:
			w.setInfo(func(set *mad.VPortInfo) { set.State = states[0] }, func(err error) { step(states[1:], err) })
		}
	}
	w.getInfo(func(err error) {
		if err != nil {
			step(nil, err)
		} else {
			step([]ib.PortState{ib.StateActive, ib.StateArmed, ib.StateActive}, nil)
		}
	})
}

// unregister forgets that the clients of a port and of its vports have registered.
func (w *Writer) unregister(at ib.NodePort) {
	delete(w.registered, at)
	delete(w.vportClients, at)
}
