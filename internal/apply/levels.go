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
	defer r.reportDeclined()
	s := &settingsStep{Round: r, plan: settings}
	for id, p := range r.fabric.AllPorts() {
		if p.IsEnd && p.Ready {
			want := p.Info
			want.MasterSMSL = settings.ManagerLevel(id)
			s.writeLevel(id, &want)
		}
	}
	return r.client.Wait(ctx)
}

func (s *settingsStep) writeLevel(id fabric.PortID, want *mad.PortInfo) {
	if len(s.differ(id, want)) == 0 {
		return
	}
	set := s.toSet(id, want)
	s.setPort(id, &set, func(err error) {
		for _, field := range s.differ(id, want) {
			if err == nil {
				s.decline(id, field.name, field.get(want))
			} else {
				s.faults.Add(fault.SetFailed, "cannot set %s on %s: %v", field.name, s.fabric.PortName(id), err)
			}
		}
	})
}
