package perf

import (
	"context"
	"fmt"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// round is one reading of some or all of the fabric's ports.
type round struct {
	*Manager
	view  *subnet.View
	rules Rules
	// probes also reads the ports of switches that have no link and no account. idle has those.
	probes bool
	idle   []*account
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

// plan opens an account for each chosen port that can be asked, and takes note of those that cannot.
func (r *round) plan(scope Scope) {
	now := r.began
	visits := map[fabric.PortID]*visit{}
	for id, p := range r.view.AllPorts() {
		key, end := r.view.NameOf(id), r.view.EndOf(id)
		a := r.accounts[key]
		// A switch's port is still read after it has lost its link, as that is when its counters say why.
		if !scope.Has(key) || !r.canAsk(end) || p.Num == 0 && !r.hasOwnCounters(id) || a == nil && p.Info.State < ib.StateInit && !r.probes {
			continue
		}
		if a == nil {
			a = &account{Port: Port{NodePort: key}}
			if r.accounts[key] = a; p.Info.State < ib.StateInit {
				r.idle = append(r.idle, a)
			}
		}
		a.seen = now
		if visits[end] == nil {
			visits[end] = r.newVisit(end)
			r.waiting = append(r.waiting, visits[end])
		}
		visits[end].ports = append(visits[end].ports, id)
	}
	for key, a := range r.accounts {
		if scope.Has(key) && !a.seen.Equal(now) {
			a.miss()
		}
	}
}

// closeIdle keeps of the ports without a link only those whose counters tell of one.
func (r *round) closeIdle() {
	for _, a := range r.idle {
		if a.Totals[LinkDowns] == 0 {
			delete(r.accounts, a.NodePort)
		}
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
	r.waiting, r.room = visits, min(max(r.rules.InFlight, 1), MaxInFlight)-1
	r.nextVisit()
	return r.Requester.Wait(ctx)
}

// nextVisit uses the room that a visit has left. One may end as it begins, so this is a loop and does not recurse.
func (r *round) nextVisit() {
	if r.room++; r.starting {
		return
	}
	r.starting = true
	for r.room > 0 && len(r.waiting) > 0 && !r.deposed() {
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

func (r *round) mayClear() bool { return r.rules.On && r.view.Observed == nil }

func (r *round) miss(port fabric.PortID, why error) {
	r.accounts[r.view.NameOf(port)].miss()
	if r.unread++; r.unread == 1 {
		r.trouble = fmt.Sprintf("%s: %v", r.view.PortName(port), why)
	}
}

func (r *round) judge(port fabric.PortID, a *account) {
	if rose := a.rises.judge(&r.rules); rose != (amounts{}) {
		r.findings = append(r.findings, finding{port, rose})
	}
}
