package perf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// Run reads the fabric at each interval, from the first Notify that finds a view, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	defer close(m.stopped)
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case o := <-m.orders:
			o.done <- m.read(ctx, o)
			continue
		case <-m.changed:
		case <-due:
		}
		view := m.View()
		if due = nil; !m.Rules().On || view == nil {
			m.swept, m.viewed, m.sweepRest = time.Time{}, time.Time{}, time.Time{}
			continue
		}
		next := m.sweepIfDue(ctx, view)
		if live := m.follow(ctx); !live.IsZero() && live.Before(next) {
			next = live
		}
		due = time.After(time.Until(next))
	}
}

// sweepIfDue returns when the next timed reading is.
func (m *Manager) sweepIfDue(ctx context.Context, view *subnet.View) time.Time {
	rules := m.Rules()
	if m.viewed.IsZero() {
		m.viewed = time.Now()
	}
	if first := m.viewed.Add(firstDelay); !rules.Clears && view.Observed == nil && time.Now().Before(first) {
		return first
	}
	// Readings that take longer than the interval still leave the devices some rest.
	interval := rules.intervalFor(view, len(m.accounts))
	if time.Since(m.swept) >= interval && !time.Now().Before(m.sweepRest) {
		m.sweep(ctx, rules)
		interval = rules.intervalFor(view, len(m.accounts))
		m.sweepRest = time.Now().Add(interval / 10)
	}
	return time.Now().Add(max(interval-time.Since(m.swept), time.Until(m.sweepRest)))
}

// sweep is a timed reading. It logs that ports cannot be read when that starts, and when it ends.
// Where nobody has asked for counters, one reading that a repair has crossed is no news.
func (m *Manager) sweep(ctx context.Context, rules *Rules) {
	telling := 2
	if rules.Clears {
		telling = 1
	}
	switch err := m.read(ctx, order{}); {
	case errors.Is(err, ErrUnread):
		if m.failures++; m.failures == telling {
			m.Log.Warn("counters: "+err.Error(), fault.CountersUnread.Attr())
		}
	case err == nil:
		if m.failures >= telling {
			m.Log.Info("counters: every port can be read again")
		}
		m.failures = 0
	}
}

func (m *Manager) read(ctx context.Context, o order) error {
	r := &round{Manager: m, view: m.View(), rules: *m.Rules(), order: o}
	switch {
	case !r.rules.On && !o.always:
		return ErrOff
	case r.view == nil:
		return ErrNotMaster
	case o.asked && time.Now().Before(m.rested):
		return nil
	}
	r.rules.AlertOnErrors, r.rules.AlertOnWait = r.rules.AlertOnErrors && r.rules.On, r.rules.AlertOnWait && r.rules.On
	m.began = time.Now()
	requests := m.stats.Requests
	r.plan()
	err := r.run(ctx)
	if o.asked {
		m.rested = time.Now().Add(max(liveRest, time.Duration(m.stats.Requests-requests)*livePace))
	}
	if err != nil || r.deposed() {
		return ErrNotMaster
	}
	if o.scope == (Scope{}) && o.only == nil {
		// Only the timed readings clear and alert, so questions do not put them off.
		if m.stats.Sweeps++; !o.asked {
			m.swept = m.began
		}
		m.stats.Ended, m.stats.Took, m.stats.Unread = time.Now(), time.Since(m.began), r.unread
		maps.DeleteFunc(m.agents, func(_ ib.NodePort, a *agent) bool { return m.began.Sub(a.seen) > absentFor })
	}
	for key := range m.accounts {
		if o.clear && o.scope.Has(key) {
			m.amend(key, (*account).clear)
		}
	}
	m.publish(r.view, &r.rules)
	for _, alert := range alerts(r.view.Fabric, r.findings) {
		m.Alert(alert)
	}
	if r.unread > 0 && !o.asked {
		return fmt.Errorf("%w: %d failed, such as %s", ErrUnread, r.unread, r.trouble)
	}
	return nil
}

// amend changes a port's account, if it has one.
func (m *Manager) amend(key ib.NodePort, change func(*account)) {
	if was, exists := m.accounts[key]; exists {
		a := was.unpack(key, m.epoch)
		change(&a)
		m.accounts[key] = pack(a, m.epoch)
	}
}

func (m *Manager) publish(view *subnet.View, rules *Rules) {
	s := &Snapshot{Stats: m.stats, ports: make([]entry, 0, len(m.accounts)), epoch: m.epoch, quietSince: time.Now().Add(-rules.lately())}
	for key, a := range m.accounts {
		if _, present := view.FindNode(key.Node); present || !rules.HideAbsent {
			s.ports = append(s.ports, entry{key, a.fields})
		}
	}
	slices.SortFunc(s.ports, func(a, b entry) int { return a.Compare(b.NodePort) })
	m.snapshot.Store(s)
}
