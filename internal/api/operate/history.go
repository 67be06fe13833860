package operate

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/api/ledger"
	"weft/internal/events"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/sm"
	"weft/internal/sm/health"
	"weft/internal/subnet"
)

// maxOfAKind bounds the events of one kind from one sweep. One more has the ends of the rest.
const maxOfAKind = 100

// history turns the differences between sweeps into events, on the loop's goroutine. Others store and copy them.
type history struct {
	log      events.Log
	ledger   ledger.Ledger
	archive  archive
	follower follower
	errors   errorCount
	vports   vportEvents

	// last, posted and rest are the loop's. posted counts the events of this sweep by kind, and rest sums up those that were too many.
	last   *sm.Status
	posted map[string]int
	rest   map[string]api.Event

	// mu guards flaps, which counts the losses that any view has shown, also an observer's.
	mu    sync.Mutex
	flaps health.Ports
}

func (h *history) post(e api.Event, format string, args ...string) {
	if h.posted[e.Kind]++; h.posted[e.Kind] > maxOfAKind {
		rest := h.rest[e.Kind]
		h.rest[e.Kind] = api.Event{
			Kind: e.Kind, Warning: rest.Warning || e.Warning, Ends: append(rest.Ends, e.Ends...), Text: fmt.Sprintf("and %d more of this kind", h.posted[e.Kind]-maxOfAKind),
		}
		return
	}
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	e.Text = ib.Printable(fmt.Sprintf(format, values...))
	h.log.Post(e)
}

func (b *Backend) record(now *sm.Status) {
	h := &b.history
	was := h.last
	if h.last, h.posted, h.rest = now, map[string]int{}, map[string]api.Event{}; was == nil {
		was = new(sm.Status)
	}
	h.countFlaps(now.Changes)
	if isCopied := b.followMaster(); !isCopied && now.Seen != nil {
		b.recordChanges(was, now)
	}
	h.recordRoutes(now)
	alarmEvents(was.Alarms, now.Alarms, func(e api.Event) { h.post(e, "%s", e.Text) })
	h.recordState(was, now)
	h.recordMaster(was, now, b.names())
	for _, kind := range slices.Sorted(maps.Keys(h.rest)) {
		h.log.Post(h.rest[kind])
	}
}

// recordChanges posts one event for each cause.
func (b *Backend) recordChanges(was, now *sm.Status) {
	var before *subnet.View
	if was.Seen != nil {
		before = &was.Seen.View
	}
	h, n := &b.history, b.narrator(&now.Seen.View)
	h.vports.gather(now.Changes, b.names(), &h.log)
	news := h.ledger.Follow(n.view, before, now.Changes, time.Now())
	for i := range news.Lost {
		e := n.loss(&news.Lost[i])
		h.post(e, "%s", e.Text)
	}
	for _, link := range news.Bounced {
		h.post(api.Event{Kind: "link-down", Warning: true, Ends: []api.End{n.end(&link.A), n.end(&link.B)}}, "%s", n.link(link, "went down, and is back"))
	}
	for i := range news.Come {
		e := n.arrival(&news.Come[i], &news)
		if h.post(e, "%s", e.Text); len(news.Come[i].Switches) > 0 && h.posted[e.Kind] <= maxOfAKind {
			b.Manager.Log.Info(ib.Printable(e.Text))
		}
	}
}

func (h *history) countFlaps(changes []subnet.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, change := range changes {
		switch c := change.(type) {
		case subnet.LinkDown:
			if !c.Asked {
				h.flaps.Record(c.A.Name(), "", health.Flaps, time.Now())
			}
		case subnet.LinkBounced:
			h.flaps.Record(c.A.Name(), "", health.Flaps, time.Now())
		}
	}
}

func (h *history) recordRoutes(now *sm.Status) {
	switch event := (api.Event{Kind: "routes"}); {
	case now.Repeats:
	case now.RepairedIn > 0:
		h.post(event, "the broken routes were repaired in %s", now.RepairedIn.Round(100*time.Microsecond).String())
	case now.Routes.Origin == plan.Repaired:
		h.post(event, "the routes were adjusted to the links in use")
	case now.Routes.Origin == plan.New:
		h.post(event, "%s has routed the whole fabric", now.Routes.Engine)
	}
}

// alarmEvents posts the alarms that have ended, and then those that have begun.
func alarmEvents(was, now []fault.Standing, post func(api.Event)) {
	for i, lists := range [][2][]fault.Standing{{was, now}, {now, was}} {
		other := make(map[fault.Fault]bool, len(lists[1]))
		for _, standing := range lists[1] {
			other[standing.Fault] = true
		}
		for _, standing := range lists[0] {
			switch {
			case other[standing.Fault] || !isAlarm(standing.Code):
			case i == 0:
				post(api.Event{Kind: "cleared", Code: string(standing.Code), Text: ib.Printable("no longer so: " + standing.Text)})
			default:
				post(api.Event{Kind: "alarm", Code: string(standing.Code), Warning: true, Text: ib.Printable(standing.Text)})
			}
		}
	}
}

func (h *history) recordState(was, now *sm.Status) {
	state := func(s *sm.Status) ib.SMState {
		if len(s.Managers) == 0 || !s.Managers[0].IsSelf {
			return ib.SMNotActive
		}
		return s.Managers[0].Info.State
	}
	if state(was) != state(now) {
		h.post(api.Event{Kind: "state"}, "this manager is %s", stateName(state(now)))
	}
	switch {
	case now.Up && !was.Up:
		h.post(api.Event{Kind: "state"}, "the subnet is up")
	case was.Up && !now.Up && (now.View != nil || now.Seen != nil && state(now) == ib.SMNotActive):
		h.post(api.Event{Kind: "state", Warning: true}, "the subnet is not up: some ports are out of service")
	}
}

// recordMaster is for a watcher, which has no election to tell it.
func (h *history) recordMaster(was, now *sm.Status, names inspect.Names) {
	for _, m := range now.Managers {
		wasMaster := slices.ContainsFunc(was.Managers, func(p sm.Peer) bool { return p.Info.GUID == m.Info.GUID && p.Info.State == ib.SMMaster })
		if end := names.End(&m.Node, m.Port); !now.Managers[0].IsSelf && m.Info.State == ib.SMMaster && !wasMaster {
			h.post(api.Event{Kind: "state", Ends: []api.End{end}}, "the master is on %s", inspect.EndName(end))
		}
	}
}
