package sm

import (
	"context"
	"fmt"

	"weft/internal/discover"
	"weft/internal/fault"
	"weft/internal/logging"
	"weft/internal/mad"
	"weft/internal/state"
)

// start learns whose port this is, and loads the stored LIDs.
func (l *loop) start(ctx context.Context) error {
	damage, err := l.loadKeys()
	if l.faults.Add(damage); err != nil {
		return err
	}
	// Only another manager may know the key of this port. A store that does not answer is asked again.
	_ = l.m.state.Send(ctx, &state.Request{}, state.Timeout+state.Patience)
	info, err := l.identifyPort(ctx)
	if err != nil {
		return err
	}
	if want := l.config.GUID; want != 0 && want != info.PortGUID {
		return fmt.Errorf("the port has GUID %v, not %v", info.PortGUID, want)
	}
	l.m.guid.Store(&info.PortGUID)
	l.m.Log.InfoContext(logging.Milestone(), "starting", "port", info.PortGUID, "priority", l.config.Priority)
	if err := l.awaitNeighbors(ctx, &info); err != nil {
		return err
	}
	damage, err = l.restoreRegistry()
	l.registry.lost = len(damage) > 0
	l.faults.Add(damage)
	if err != nil || l.m.Store == nil {
		return err
	}
	l.loadAliases()
	l.loadGuests()
	if err := l.lids.load(l.faults); !l.config.StayOnFatal {
		return err
	}
	return nil
}

// identifyPort waits for a port that may be locked, since the master may yet give it the configured key.
func (l *loop) identifyPort(ctx context.Context) (info mad.NodeInfo, err error) {
	for {
		l.adoptKeys()
		var asked error
		l.client.Get("", 0, &info, func(err error) { asked = err })
		if err := l.client.Wait(ctx); err != nil || asked == nil {
			return info, err
		}
		if l.m.Once || !l.m.keys.ring.InUse() {
			return info, fmt.Errorf("%w: %w", discover.ErrLocalPort, asked)
		}
		l.faults.Add(fault.List{{Code: fault.LockedPort, Text: "this manager's own port answers to no known M_Key; waiting for it"}})
		l.announceStart()
		if err := sleep(ctx, watchInterval); err != nil {
			return info, err
		}
	}
}
