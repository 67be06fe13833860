package apply

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/plan"
)

// ManagerLevels tells each port the service level on which it reaches the manager, once the routes have settled that.
func (r *Round) ManagerLevels(ctx context.Context, settings *plan.Settings) error {
	for id, p := range r.fabric.AllPorts() {
		if p.IsEnd && p.Ready {
			want := p.Info
			want.MasterSMSL = settings.ManagerLevel(id)
			r.writeLevel(id, &want)
		}
	}
	return r.client.Wait(ctx)
}

func (r *Round) writeLevel(id fabric.PortID, want *mad.PortInfo) {
	if len(r.differ(id, want)) == 0 {
		return
	}
	set := r.toSet(id, want)
	r.setPort(id, &set, func(err error) {
		if err == nil {
			r.declineRest(id, want)
		} else if left := r.differ(id, want); left != nil {
			r.faults.Add(fault.SetFailed, "cannot set %v on %s: %v", left, r.fabric.PortName(id), err)
		}
	})
}
