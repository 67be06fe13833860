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
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/sa"
	"weft/internal/sm"
	"weft/internal/sm/health"
)

const (
	// maxOfAKind bounds the events of one kind from one sweep. The rest are counted.
	maxOfAKind = 100
	// maxDown is above the links of a full subnet. Further ones are not remembered.
	maxDown = 1 << 17
)

// history turns the differences between sweeps into events, on the loop's goroutine.
type history struct {
	log  *events.Log
	last *sm.Status
	// posted counts the events of this sweep by kind.
	posted map[string]int

	// mu guards down against readers.
	mu sync.Mutex
	// down has each link that has gone, under both of its ends.
	down map[health.Port]*downLink
}

type downLink struct {
	api.Link
	ends [2]health.Port
}

func portOf(f *fabric.Fabric, id fabric.PortID) health.Port {
	return health.Port{Node: f.NodeOf(id).Info.NodeGUID, Num: f.Ports[id].Num}
}

// peerOf is the other end of a port's link in a view, if it has one.
func peerOf(v *sa.View, port health.Port) (health.Port, bool) {
	id := v.FindPort(port.Node, port.Num)
	if id == fabric.NoPort || v.Ports[id].Peer == fabric.NoPort {
		return health.Port{}, false
	}
	return portOf(v.Fabric, v.Ports[id].Peer), true
}

// downLinks leaves out those that a view which is newer than the last sweep has back.
func (h *history) downLinks(v *sa.View) (links []api.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for port, link := range h.down {
		if _, isBack := peerOf(v, port); port == link.ends[0] && !isBack {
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
	if was.View != nil && now.View != nil && was.View.Fabric != now.View.Fabric {
		before, after := &inspect.Subnet{View: was.View, Names: names}, &inspect.Subnet{View: now.View, Names: names}
		h.recordLosses(before, after, now.Dropped)
		h.recordGains(before, after)
	}
	h.recordRoutes(now)
	h.recordAlarms(was.Alarms, now.Alarms)
	h.recordState(was, now)
	for _, kind := range slices.Sorted(maps.Keys(h.posted)) {
		if more := h.posted[kind] - maxOfAKind; more > 0 {
			h.log.Post(api.Event{Kind: kind, Text: fmt.Sprintf("and %d more of this kind", more)})
		}
	}
}

func between(link *api.Link) string {
	return inspect.EndName(link.A) + " and " + inspect.EndName(link.B)
}

// eachOnlyIn finds the first end of each link, and each node, that one subnet has and the other lacks.
func eachOnlyIn(one, other *inspect.Subnet, link func(fabric.PortID), node func(api.End)) {
	for id := range one.Nodes {
		n := &one.Nodes[id]
		twin, isShared := other.FindNode(n.Info.NodeGUID)
		for port, p := range one.PortsOf(fabric.NodeID(id)) {
			if !one.IsFirstEnd(port) {
				continue
			}
			peer := fabric.NoPort
			if isShared && p.Num <= other.Nodes[twin].Info.NumPorts {
				peer = other.Ports[other.Nodes[twin].Port0+fabric.PortID(p.Num)].Peer
			}
			if peer == fabric.NoPort || portOf(other.Fabric, peer) != portOf(one.Fabric, p.Peer) {
				link(port)
			}
		}
		if !isShared {
			node(one.Names.End(n, 0))
		}
	}
}

func (h *history) recordLosses(before, after *inspect.Subnet, dropped []health.Port) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down == nil {
		h.down = map[health.Port]*downLink{}
	}
	eachOnlyIn(before, after, func(id fabric.PortID) {
		was := before.Link(id)
		link := &downLink{api.Link{A: was.A, B: was.B, State: "down", DownSince: new(time.Now())}, [2]health.Port{portOf(before.Fabric, id), portOf(before.Fabric, before.Ports[id].Peer)}}
		if len(h.down) < 2*maxDown {
			h.down[link.ends[0]], h.down[link.ends[1]] = link, link
		}
		h.post(api.Event{Kind: "link-down", Warning: true, Ends: []api.End{was.A, was.B}}, "the link between %s is down", between(&was))
	}, func(e api.End) {
		h.post(api.Event{Kind: "node-gone", Warning: true, Ends: []api.End{e}}, "%s has left the fabric", e.Name)
	})
	for _, port := range dropped {
		if peer, isBack := peerOf(after.View, port); isBack && h.down[port] == nil && h.down[peer] == nil {
			link := after.Link(after.FindPort(port.Node, port.Num))
			h.post(api.Event{Kind: "link-down", Warning: true, Ends: []api.End{link.A, link.B}}, "the link between %s went down, and is back", between(&link))
		}
	}
}

func (h *history) recordGains(before, after *inspect.Subnet) {
	h.mu.Lock()
	defer h.mu.Unlock()
	eachOnlyIn(after, before, func(id fabric.PortID) {
		for _, end := range []fabric.PortID{id, after.Ports[id].Peer} {
			if old := h.down[portOf(after.Fabric, end)]; old != nil {
				delete(h.down, old.ends[0])
				delete(h.down, old.ends[1])
			}
		}
		link := after.Link(id)
		h.post(api.Event{Kind: "link-up", Ends: []api.End{link.A, link.B}}, "the link between %s is up, at %s", between(&link), link.Speed)
	}, func(e api.End) {
		h.post(api.Event{Kind: "node-new", Ends: []api.End{e}}, "%s has joined the fabric", e.Name)
	})
}

func (h *history) recordRoutes(now *sm.Status) {
	switch event := (api.Event{Kind: "routes"}); {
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
		if len(s.Managers) == 0 {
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
	case was.Up && !now.Up && now.View != nil:
		h.post(api.Event{Kind: "state", Warning: true}, "the subnet is not up: some ports are out of service")
	}
}
