package sm

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm/health"
)

// disableBabbling reports whether it may have taken a link down. It runs
// between sweeps, since the routes of one in progress may cross that link.
func (l *loop) disableBabbling(babbling []health.Mark) (changed bool) {
	f := l.fabric
	var faults fault.List
	for _, mark := range babbling {
		id := f.FindPort(mark.Node, mark.Port)
		if id == fabric.NoPort || !f.Port(id).Info.IsUp() {
			continue
		}
		peer := f.Port(id).Peer
		if id == f.Local || peer == f.Local {
			continue
		}
		// The nearer end can still answer, and be enabled again.
		id = f.NearEnd(id)
		set := f.Port(id).Info.ForSet()
		set.PhysState, changed = ib.PhysDisabled, true
		l.client.Set(f.Route(id), f.PortInfoModifier(id), &set, func(err error) {
			if err != nil {
				faults.Add(fault.BabblingPort, "%s keeps reporting errors, and %s did not confirm that it is disabled: %v", mark.Name, f.PortName(id), err)
				return
			}
			faults.Add(fault.BabblingPort, "%s has reported errors %d times, so %s is now disabled; fix the link, then run weft port enable",
				mark.Name, health.BabbleCount, f.PortName(id))
		})
	}
	// The requests time out by themselves, and so Wait cannot fail.
	_ = l.client.Wait(context.Background())
	l.faults.Add(faults)
	return changed
}
