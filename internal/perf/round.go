package perf

import (
	"context"
	"fmt"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// A reading gives way in steps of deferStep, but not beyond deferFor from its start.
const (
	deferStep = 20 * time.Millisecond
	deferFor  = 30 * time.Second
)

// round is one reading of some or all of the fabric's ports.
type round struct {
	*Manager
	view  *subnet.View
	rules Rules
	// order.always also reads the ports of switches that have no link and no account.
	order order
	// defers says that the reading gives way to the subnet manager's work.
	defers bool
	// waiting are the visits that have not begun. Room is how many more may, and starting guards the loop that begins them.
	waiting  []*visit
	room     int
	starting bool
	findings []finding
	// unread counts the ports that failed, and trouble is about the first.
	unread  int
	trouble string
	// physicalSilences counts the agents that have dropped PortExtendedSpeedsCounters.
	physicalSilences int
}

// plan makes a visit for each chosen port that can be asked, and takes note of those that cannot.
func (r *round) plan() {
	visits, planned := map[fabric.PortID]*visit{}, make([]bool, r.view.PortIDs())
	for id, p := range r.view.AllPorts() {
		key, end := r.view.NameOf(id), r.view.EndOf(id)
		_, hasAccount := r.accounts[key]
		// A switch's port is still read after it has lost its link, as that is when its counters say why.
		if !r.chooses(key) || !r.canAsk(end) || p.Num == 0 && !r.hasOwnCounters(id) || !hasAccount && p.Info.State < ib.StateInit && !r.order.always {
			continue
		}
		if planned[id] = true; visits[end] == nil {
			visits[end] = r.newVisit(end)
			r.waiting = append(r.waiting, visits[end])
		}
		visits[end].ports = append(visits[end].ports, id)
	}
	for key, was := range r.accounts {
		switch id := r.view.FindPort(key.Node, key.Port); {
		case !r.chooses(key) || id != fabric.NoPort && planned[id]:
		case r.rules.HideAbsent && r.began.Sub(was.unpack(key, r.epoch).seen) > absentFor:
			delete(r.accounts, key)
		default:
			r.amend(key, (*account).miss)
		}
	}
}

func (r *round) chooses(key ib.NodePort) bool {
	_, isFollowed := r.order.only[key]
	return r.order.scope.Has(key) && (isFollowed || r.order.only == nil)
}

func (r *round) open(port fabric.PortID) *account {
	key := r.view.NameOf(port)
	a := r.accounts[key].unpack(key, r.epoch)
	a.seen = r.began
	return &a
}

// close ends a port's reading. Of the ports without a link, only those whose counters tell of one get an account.
func (r *round) close(port fabric.PortID, a *account, err error) {
	if a.blame(time.Now()); err == nil {
		a.finish(time.Now())
	} else {
		a.miss()
		r.countUnread(port, err)
	}
	if !r.order.asked {
		if rose := a.rises.judge(&r.rules, time.Since(a.lastError) < r.rules.lately()); rose != (amounts{}) {
			r.findings = append(r.findings, finding{port, rose, a.Full & CableCounters})
		}
	}
	_, hasAccount := r.accounts[a.NodePort]
	if a.Kept != 0 && (hasAccount || r.view.Port(port).Info.State >= ib.StateInit || a.Totals[LinkDowns] > 0) {
		r.accounts[a.NodePort] = pack(*a, r.epoch)
	}
}

func (r *round) canAsk(end fabric.PortID) bool {
	p := r.view.Port(end)
	ignored := r.rules.IgnoreAdapters && r.view.NodeOf(end).Info.Type == ib.Adapter
	return r.view.IsReadyEnd(end) && p.Info.State == ib.StateActive && !ignored
}

func (r *round) hasOwnCounters(port0 fabric.PortID) bool {
	return r.view.OnSwitch(port0) && r.view.Switches[r.view.NodeOf(port0).Switch].Info.EnhancedPort0
}

func (r *round) newVisit(end fabric.PortID) *visit {
	key := r.view.NameOf(end)
	if r.agents[key] == nil {
		r.agents[key] = &agent{}
	}
	r.agents[key].seen = r.began
	return &visit{agent: r.agents[key], round: r, end: end, device: fmt.Sprint(end)}
}

func (r *round) run(ctx context.Context) error {
	defer r.Requester.ForgetSlowAgents()
	var first, last []*visit
	for _, v := range r.waiting {
		// What the others answer decides what a manager's port is asked.
		if !r.knowsPhysical && r.view.HasOtherManager(v.end) {
			last = append(last, v)
		} else {
			first = append(first, v)
		}
	}
	if err := r.visitAll(ctx, first); err != nil {
		return err
	}
	return r.visitAll(ctx, last)
}

func (r *round) visitAll(ctx context.Context, visits []*visit) error {
	r.waiting = visits
	window := min(max(r.rules.InFlight, 1), MaxInFlight)
	isTimed := r.order.done == nil && !r.order.asked
	if r.defers = r.view.Observed == nil && (r.order.asked || isTimed && !r.rules.Clears); r.defers {
		window = min(window, gentleInFlight)
	}
	for {
		r.room = window - 1
		r.nextVisit()
		if err := r.Requester.Wait(ctx); err != nil || len(r.waiting) == 0 || r.deposed() {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(deferStep):
			r.defers = time.Since(r.began) < deferFor
		}
	}
}

func (r *round) mustPause() bool { return r.defers && r.Busy() }

// nextVisit uses the room that a visit has left. One may end as it begins, so this is a loop and does not recurse.
func (r *round) nextVisit() {
	if r.room++; r.starting {
		return
	}
	r.starting = true
	for r.room > 0 && len(r.waiting) > 0 && !r.deposed() && !r.mustPause() {
		v := r.waiting[0]
		r.waiting, r.room = r.waiting[1:], r.room-1
		v.start()
	}
	r.starting = false
}

// deposed reports whether the counters have become another manager's to read and clear.
func (r *round) deposed() bool {
	now := r.View()
	return now == nil || now.Observed != nil && r.view.Observed == nil
}

func (r *round) mayClear() bool {
	return r.rules.On && r.rules.Clears && r.view.Observed == nil && !r.order.asked
}

func (r *round) countUnread(port fabric.PortID, why error) {
	if r.unread++; r.unread == 1 {
		r.trouble = fmt.Sprintf("%s: %v", r.view.PortName(port), why)
	}
}
