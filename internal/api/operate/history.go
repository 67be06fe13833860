package operate

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/events"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/sa"
	"weft/internal/sm"
	"weft/internal/sm/health"
	"weft/internal/subnet"
)

const (
	// maxOfAKind bounds the events of one kind from one sweep. The rest are counted.
	maxOfAKind = 100
	// maxDown is above the links of a full subnet. Further ones are not remembered.
	maxDown = 1 << 17
)

// history turns the differences between sweeps into events, on the loop's goroutine.
type history struct {
	log  events.Log
	last *sm.Status
	// posted counts the events of this sweep by kind.
	posted map[string]int

	// mu guards the rest against readers.
	mu sync.Mutex
	// down has each link that has gone, under both of its ends.
	down map[ib.NodePort]*downLink
	// flaps counts the losses that any view has shown, also an observer's.
	flaps health.Ports
}

type downLink struct {
	api.Link
	ends [2]ib.NodePort
	was  subnet.LinkDown
}

// downLinks leaves out those that a view which is newer than the last sweep has back.
func (h *history) downLinks(v *sa.View) (links []api.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for port, link := range h.down {
		if _, isBack := v.PeerOf(port); port == link.ends[0] && !isBack {
			links = append(links, link.Link)
		}
	}
	return links
}

func (h *history) post(e api.Event, format string, args ...string) {
	if h.posted[e.Kind]++; h.posted[e.Kind] <= maxOfAKind {
		values := make([]any, len(args))
		for i, arg := range args {
			values[i] = arg
		}
		e.Text = ib.Printable(fmt.Sprintf(format, values...))
		h.log.Post(e)
	}
}

func (h *history) record(now *sm.Status, names inspect.Names) {
	was := h.last
	if h.last, h.posted = now, map[string]int{}; was == nil {
		was = new(sm.Status)
	}
	for _, change := range now.Changes {
		event := describe(change, names)
		h.followLink(change, &event)
		h.post(event, "%s", event.Text)
	}
	h.recordRoutes(now)
	h.recordAlarms(was.Alarms, now.Alarms)
	h.recordState(was, now)
	h.recordMaster(was, now, names)
	for _, kind := range slices.Sorted(maps.Keys(h.posted)) {
		if more := h.posted[kind] - maxOfAKind; more > 0 {
			h.log.Post(api.Event{Kind: kind, Text: fmt.Sprintf("and %d more of this kind", more)})
		}
	}
}

// followLink keeps down and flaps up to date.
func (h *history) followLink(change subnet.Event, event *api.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down == nil {
		h.down = map[ib.NodePort]*downLink{}
	}
	switch c := change.(type) {
	case subnet.LinkDown:
		link := &downLink{api.Link{A: event.Ends[0], B: event.Ends[1], State: "down", DownSince: new(time.Now())}, [2]ib.NodePort{c.A.Name(), c.B.Name()}, c}
		if !c.Asked {
			h.flaps.Record(c.A.Name(), "", health.Flaps, time.Now())
		}
		if len(h.down) < 2*maxDown {
			h.down[link.ends[0]], h.down[link.ends[1]] = link, link
		}
	case subnet.LinkBounced:
		h.flaps.Record(c.A.Name(), "", health.Flaps, time.Now())
	case subnet.LinkUp:
		for _, end := range [...]ib.NodePort{c.A.Name(), c.B.Name()} {
			if old := h.down[end]; old != nil {
				delete(h.down, old.ends[0])
				delete(h.down, old.ends[1])
			}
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

func (h *history) recordAlarms(was, now []fault.Standing) {
	for i, lists := range [][2][]fault.Standing{{was, now}, {now, was}} {
		other := make(map[fault.Fault]bool, len(lists[1]))
		for _, standing := range lists[1] {
			other[standing.Fault] = true
		}
		for _, standing := range lists[0] {
			switch {
			case other[standing.Fault] || !isAlarm(standing.Code):
			case i == 0:
				h.post(api.Event{Kind: "cleared", Code: string(standing.Code)}, "no longer so: %s", standing.Text)
			default:
				h.post(api.Event{Kind: "alarm", Code: string(standing.Code), Warning: true}, "%s", standing.Text)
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
