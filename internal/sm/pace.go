package sm

import "context"

// maxYields is how often in a row dead and slow agents give way to news, before they get a whole turn.
const maxYields = 3

// paced does work so that agents which are known to be dead or slow delay nobody
// else: first without them, and if that left any out, again with them. News
// cuts that second turn short. It reports whether the last turn was whole.
func (l *loop) paced(ctx context.Context, work func(context.Context) error) (whole bool, err error) {
	// With no fabric to recall a silent device from, leaving it out would take its routes.
	canRecall := l.leading && l.fabric != nil && !l.Once
	if canRecall {
		skipped := l.requester.Skipped()
		l.requester.Hurry()
		if err := work(ctx); err != nil || l.requester.Skipped() == skipped {
			return true, err
		}
	}
	skipped := l.requester.Skipped()
	l.requester.BePatient(canRecall && l.leading && l.yields < maxYields)
	if err := work(ctx); err != nil {
		return false, err
	}
	if l.requester.Skipped() != skipped {
		l.yields++
		return false, nil
	}
	l.yields = 0
	l.requester.ForgetLaggards()
	return true, nil
}
