package sm

import "context"

// maxYields is how often in a row dead and slow agents give way to traps, before they get a whole turn.
const maxYields = 3

// aroundSlowAgents does work so that agents which are known to be dead or slow delay nobody
// else: first without them, and if that left any out, again with them. A trap
// cuts that second turn short. It reports whether the last turn was whole.
func (l *loop) aroundSlowAgents(ctx context.Context, work func(context.Context) error) (whole bool, err error) {
	// With no fabric to take a silent device from, leaving it out would take its routes.
	canRecall := l.isMaster() && l.fabric != nil && !l.m.Once
	if canRecall {
		skipped := l.m.requester.Skipped()
		l.m.requester.SkipSlowAgents()
		if err := work(ctx); err != nil || l.m.requester.Skipped() == skipped {
			return true, err
		}
	}
	skipped := l.m.requester.Skipped()
	l.m.requester.WaitForSlowAgents(canRecall && l.isMaster() && l.discovery.yields < maxYields)
	if canRecall && l.discovery.yields >= maxYields {
		// Broken routes come before even that.
		defer l.m.requester.OvertakeWith(func() bool { return l.hasLostInterSwitchLink(ctx) })()
	}
	if err := work(ctx); err != nil {
		return false, err
	}
	if l.m.requester.Skipped() != skipped {
		l.discovery.yields++
		return false, nil
	}
	l.discovery.yields = 0
	l.m.requester.ForgetSlowAgents()
	return true, nil
}
