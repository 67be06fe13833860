package discover

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// ChangedVPorts has those of some ports whose vports may differ from what f has, as traps get lost. Silence proves nothing.
// An observer goes by the states alone, since the flag for a change is the master's to clear.
func ChangedVPorts(ctx context.Context, client *smp.Client, f *fabric.Fabric, ports []fabric.PortID, observes bool) (changed []fabric.PortID, err error) {
	smp.StreamWide(ports, func(id fabric.PortID, next func()) {
		known, info := f.Port(id).Virtualization, new(mad.VirtualizationInfo)
		done := func(differs bool) {
			if differs {
				changed = append(changed, id)
			}
			next()
		}
		client.Get(f.Route(id), 0, info, func(err error) {
			isFlagged := info.StateChange && !observes && !known.KeepsStateChange
			switch {
			case err != nil || known.Doubt != "" && info.Enabled == known.Info.Enabled:
				done(false)
			case info.Enabled != known.Info.Enabled || info.Top != known.Info.Top || info.Enabled && isFlagged:
				done(true)
			case !info.Enabled:
				done(false)
			default:
				readVPortStates(client, f.Route(id), info.Top, func(states []ib.PortState, _ error) { done(haveOtherStates(known, states)) })
			}
		})
	})
	err = client.Wait(ctx)
	return changed, err
}

func haveOtherStates(known *fabric.Virtualization, states []ib.PortState) bool {
	for index, state := range states {
		if v := known.Find(ib.VPortIndex(index)); v == nil && state != ib.StateDown || v != nil && v.Info.State != state {
			return true
		}
	}
	return false
}
