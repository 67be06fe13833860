package smp

import (
	"context"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// tracer follows directed routes hop by hop, and asks each node whether the
// next link is up. So it sends nothing over one that is Down.
type tracer struct {
	client *Client
	// hops is keyed by the route that ends with the hop.
	hops  map[mad.Route]*hop
	found transport.Trace
}

type hop struct {
	known, down bool
	waiting     []func(down bool)
}

// traceOverdue is a transport.Tracer.
func (c *Client) traceOverdue(ctx context.Context, overdue []transport.Request) transport.Trace {
	t := &tracer{client: c, hops: map[mad.Route]*hop{}, found: transport.Trace{Lost: map[transport.Request]bool{}}}
	for _, held := range overdue {
		if r, ok := held.(*request); ok && r.route.Hops() > 0 {
			t.follow(r.route, func(whole bool) {
				switch {
				case !whole && c.detours.known != nil:
					t.traceDetour(c.detours.lastSwitch(r))
				case whole:
					t.get(r.route, r.key, 0, new(mad.NodeInfo), func(err error) {
						// SMInfo is answered by a program, which may take its time.
						t.found.Lost[held] = err == nil && r.attr.ID() != mad.AttrSMInfo
					})
				}
			})
		}
	}
	if c.Wait(ctx) != nil {
		t.found.Inconclusive = true
	}
	return t.found
}

// traceDetour finds the cuts that the way round would meet, at far less cost than a request that is lost on each.
func (t *tracer) traceDetour(route mad.Route) {
	if !t.client.detours.isCut(route) {
		return
	}
	if alternate, found := t.client.detours.alternate(route); found {
		t.follow(alternate, func(whole bool) {
			if !whole {
				t.traceDetour(route)
			}
		})
	}
}

// follow takes a link for up if the node before it does not say.
func (t *tracer) follow(route mad.Route, done func(whole bool)) {
	var from func(hops int)
	from = func(hops int) {
		switch {
		case t.found.Inconclusive:
		case hops == route.Hops():
			done(true)
		default:
			t.askHop(route[:hops+1], func(down bool) {
				if down {
					done(false)
				} else {
					from(hops + 1)
				}
			})
		}
	}
	from(0)
}

func (t *tracer) askHop(route mad.Route, done func(down bool)) {
	h := t.hops[route]
	switch {
	case h != nil && h.known:
		done(h.down)
		return
	case h != nil:
		h.waiting = append(h.waiting, done)
		return
	}
	h = &hop{waiting: []func(bool){done}}
	t.hops[route] = h
	node, port, info := route[:route.Hops()-1], ib.PortNum(route[route.Hops()-1]), new(mad.PortInfo)
	t.get(node, t.keyFor(node), mad.PortInfoModifier(port, 0), info, func(err error) {
		if h.known, h.down = true, err == nil && !info.IsUp(); h.down {
			d := &t.client.detours
			d.cuts, d.aroundCuts = append(d.cuts, route), nil
			t.found.Cuts = append(t.found.Cuts, string(route))
		}
		for _, waiter := range h.waiting {
			waiter(h.down)
		}
	})
}

func (t *tracer) keyFor(route mad.Route) (key ib.MKey) {
	if ring := t.client.keys.ring; ring != nil && ring.InUse() {
		key, _ = ring.Choose(route, nil)
	}
	return key
}

// get takes a device for silent only if it is so twice, the second time while the local port answers. Else this host may have paused.
func (t *tracer) get(route mad.Route, key ib.MKey, modifier uint32, attr mad.Attribute, done func(error)) {
	r := request{route: route, key: key, method: mad.MethodGet, modifier: modifier, attr: attr}
	t.send(r, func(err error) {
		if !isSilence(err) {
			done(err)
			return
		}
		localAnswers := false
		t.send(r, func(err error) {
			if isSilence(err) && localAnswers && route != "" {
				t.found.Silent = append(t.found.Silent, r.Device())
			} else if isSilence(err) {
				t.found.Inconclusive = true
			}
			done(err)
		})
		t.send(request{key: t.keyFor(""), method: mad.MethodGet, attr: new(mad.NodeInfo)}, func(err error) { localAnswers = err == nil })
	})
}

func (t *tracer) send(r request, done func(error)) {
	t.client.counts.Gets++
	r.done = done
	t.client.submit(r)
}
