package sm

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
)

// news is why the loop has been woken. Any goroutine may add to it, and the loop takes it.
type news struct {
	mu sync.Mutex
	// senders have reported a change of link.
	senders map[ib.LID]bool
	// everywhere asks for a full sweep.
	everywhere bool
}

func (n *news) addSender(lid ib.LID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.senders == nil {
		n.senders = map[ib.LID]bool{}
	}
	n.senders[lid] = true
}

func (n *news) addEverywhere() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.everywhere = true
}

func (n *news) take() (senders []ib.LID, everywhere bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	senders, everywhere = slices.Sorted(maps.Keys(n.senders)), n.everywhere
	n.senders, n.everywhere = nil, false
	return senders, everywhere
}

// takeNews is news.take, and forgets the signals that came with it.
func (l *loop) takeNews() (senders []ib.LID, everywhere bool) {
	l.requester.Calm()
	select {
	case <-l.wake:
	default:
	}
	return l.news.take()
}

// followNews asks the switches that have sent a trap, and mends at once the routes
// that a loss has broken. It reports whether a sweep is due to do the rest.
func (l *loop) followNews(ctx context.Context) (due bool, err error) {
	lids, everywhere := l.takeNews()
	senders, allKnown := l.switchesAt(lids)
	if len(senders) == 0 {
		return everywhere || !allKnown, nil
	}
	l.beginCounting()
	look := discover.NewLook(l.client, l.fabric)
	l.look, l.lookSuffices = look, false
	l.requester.Hurry()
	defer func() {
		if l.requester.BePatient(true); due {
			l.fabric = look.Before()
		}
	}()
	if err := look.Ask(ctx, senders); err != nil {
		return false, err
	}
	if look.Lost && l.routes.CanMend() {
		if err := l.mend(ctx, look.Fabric); err != nil {
			return false, err
		}
	}
	// Devices that were silent or doubled are not in the fabric as they are, so they are asked again.
	if everywhere || !allKnown || !l.up || len(l.doubts) > 0 || l.config.AlwaysSweepFully {
		return true, nil
	}
	err = look.Widen(ctx)
	if !look.Changed && !look.Doubtful {
		l.look, l.counting = nil, counting{}
		return false, err
	}
	l.lookSuffices = !look.Doubtful
	return true, err
}

// switchesAt reports whether every LID is a switch's, in a fabric that this manager is in charge of, or a left-out one's.
func (l *loop) switchesAt(lids []ib.LID) (switches []fabric.SwitchID, all bool) {
	view := l.sa.View()
	if !l.leading || !l.published || view == nil {
		return nil, len(lids) == 0
	}
	all = true
	for _, lid := range lids {
		if id := view.ByLID(lid); id != fabric.NoPort && view.OnSwitch(id) {
			switches = append(switches, view.NodeOf(id).Switch)
		} else if !l.adaptive.isLeftOut(lid) {
			all = false
		}
	}
	return switches, all
}

// mend writes the unicast routes and nothing else. What goes wrong is for the sweep that follows to find and say.
func (l *loop) mend(ctx context.Context, f *fabric.Fabric) error {
	routable, ok := plan.FindRoutable(f)
	if !ok {
		return nil
	}
	routes, unsound := l.planRoutes(f, routable)
	if unsound != nil {
		return nil //nolint:nilerr // The sweep meets it again.
	}
	l.takeRoutes(routes)
	var faults fault.List
	_, err := l.writer.Begin(f, &faults).Routes(ctx, routes, &l.config.Policy)
	if err == nil && len(faults) == 0 {
		l.mendedIn = time.Since(l.began)
	}
	return ctx.Err()
}
