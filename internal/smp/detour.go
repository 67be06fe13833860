package smp

import (
	"errors"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// Map is what is known of the links.
type Map interface {
	// Destination is the GUID of the end port that a route leads to, or zero.
	Destination(route mad.Route) (guid ib.GUID, isSwitch bool)
	// Alternate is another route to the switch that a route leads to.
	Alternate(route mad.Route) (mad.Route, bool)
	// Around is like Alternate, but does without the last link of each of the cuts.
	Around(cuts []mad.Route) func(route mad.Route) (mad.Route, bool)
}

// detours lead to switches only. An adapter's port has one link, and a NodeInfo
// asks what is behind a link, so both keep their last hop.
type detours struct {
	known Map
	// around has the alternate of each route that has needed one.
	around map[mad.Route]*detour
	// moved holds the routes on which NodeInfo has named another port than known does.
	moved map[mad.Route]bool
	// cuts are the routes whose last link was found Down, and aroundCuts is nil or known.Around of them.
	cuts       []mad.Route
	aroundCuts func(mad.Route) (mad.Route, bool)
}

type detour struct {
	route mad.Route
	// proved says that NodeInfo has come back from the right switch, and failed that the detour is of no use.
	proved, failed bool
}

// UseMap lets requests be tried over other routes of m, or for nil over none.
func (c *Client) UseMap(m Map) {
	c.detours = detours{known: m, moved: map[mad.Route]bool{}}
	c.ForgetDetours()
}

// ForgetDetours puts every request back on its own route.
func (c *Client) ForgetDetours() {
	c.detours.around, c.detours.cuts, c.detours.aroundCuts = map[mad.Route]*detour{}, nil, nil
}

// isSilence is false for a request that was skipped: a detour would wait for the same slow agent.
func isSilence(err error) bool {
	return err != nil && !Refused(err) && !errors.Is(err, transport.ErrSkipped)
}

// overAnyRoute sends a request, by another route if its own does not answer.
func (c *Client) overAnyRoute(r request) {
	if c.detours.known == nil || r.route.Hops() == 0 {
		c.withAnyKey(r)
		return
	}
	if info, ok := r.attr.(*mad.NodeInfo); ok {
		r.done = c.noteMoved(r.route, info, r.done)
	}
	c.overKnownRoutes(r)
}

func (c *Client) overKnownRoutes(r request) {
	for hops := r.route.Hops(); hops > 0 && len(c.detours.around) > 0; hops-- {
		d := c.detours.around[r.route[:hops]]
		if d != nil && d.proved && !c.detours.isCut(d.route) && (hops < r.route.Hops() || r.attr.ID() != mad.AttrNodeInfo) && d.fits(r.route[hops:]) {
			c.takeDetour(r, hops, d)
			return
		}
	}
	if last := c.detours.lastSwitchIfCut(&r); last != "" && !c.detourTo(last).failed {
		c.proveDetour(r, last.Hops(), transport.ErrLinkDown)
		return
	}
	direct := r
	direct.done = func(err error) {
		if isSilence(err) {
			c.findDetour(r, err)
		} else {
			r.done(err)
		}
	}
	c.withAnyKey(direct)
}

func (d *detour) fits(rest mad.Route) bool { return d.route.Hops()+rest.Hops() <= mad.MaxHops }

// noteMoved keeps a discovery from reading, by a detour, the device that used to be on a route.
func (c *Client) noteMoved(route mad.Route, info *mad.NodeInfo, done func(error)) func(error) {
	return func(err error) {
		if guid, _ := c.detours.known.Destination(route); err == nil && guid != 0 && guid != info.PortGUID {
			c.detours.moved[route] = true
		}
		done(err)
	}
}

// findDetour takes over a request that has met silence on its own route.
func (c *Client) findDetour(r request, silence error) {
	hops := c.detours.lastSwitch(&r).Hops()
	if hops == r.route.Hops() {
		c.proveDetour(r, hops, silence)
		return
	}
	if c.detourTo(r.route[:hops]).failed {
		r.done(silence)
		return
	}
	// If the last switch answers, the fault is beyond it, where no detour helps. So a dead host costs no more time.
	c.askGUID(r.route[:hops], func(_ ib.GUID, err error) {
		if isSilence(err) {
			c.proveDetour(r, hops, silence)
		} else {
			r.done(silence)
		}
	})
}

// lastSwitch is the part of a request's route that a detour may replace.
func (d *detours) lastSwitch(r *request) mad.Route {
	if _, isSwitch := d.known.Destination(r.route); isSwitch && r.attr.ID() != mad.AttrNodeInfo {
		return r.route
	}
	return r.route[:r.route.Hops()-1]
}

// lastSwitchIfCut is lastSwitch, or empty if no cut is known on the way there.
func (d *detours) lastSwitchIfCut(r *request) mad.Route {
	if d.isCut(r.route) && d.isCut(d.lastSwitch(r)) {
		return d.lastSwitch(r)
	}
	return ""
}

func (d *detours) isCut(route mad.Route) bool {
	return slices.ContainsFunc(d.cuts, func(cut mad.Route) bool { return strings.HasPrefix(string(route), string(cut)) })
}

func (d *detours) alternate(route mad.Route) (mad.Route, bool) {
	if !d.isCut(route) {
		alternate, found := d.known.Alternate(route)
		if !found || !d.isCut(alternate) {
			return alternate, found
		}
	}
	if d.aroundCuts == nil {
		d.aroundCuts = d.known.Around(d.cuts)
	}
	alternate, found := d.aroundCuts(route)
	if !found || alternate == route {
		return "", false
	}
	return alternate, true
}

func (c *Client) detourTo(route mad.Route) *detour {
	d := c.detours.around[route]
	if d == nil || c.detours.isCut(d.route) {
		alternate, found := c.detours.alternate(route)
		d = &detour{route: alternate, failed: !found || c.detours.moved[route]}
		c.detours.around[route] = d
	}
	return d
}

// proveDetour goes round the first hops of a request's route, if that leads to the same switch.
func (c *Client) proveDetour(r request, hops int, silence error) {
	switch d := c.detourTo(r.route[:hops]); {
	case d.failed || !d.fits(r.route[hops:]):
		r.done(silence)
	case d.proved:
		c.takeDetour(r, hops, d)
	default:
		want, _ := c.detours.known.Destination(r.route[:hops])
		c.askGUID(d.route, func(guid ib.GUID, err error) {
			d.proved = !d.failed && err == nil && guid == want
			d.failed = !d.proved
			c.proveDetour(r, hops, silence)
		})
	}
}

// takeDetour sends a request with its first hops replaced. A Set that goes on from the switch checks its own end first.
func (c *Client) takeDetour(r request, hops int, d *detour) {
	own, done := r.route, r.done
	again := r
	r.route = d.route + own[hops:]
	r.done = func(err error) {
		if isSilence(err) && c.detours.isCut(d.route) {
			c.proveDetour(again, hops, err)
			return
		}
		if isSilence(err) {
			// Silence beyond the switch may be no fault of the detour's, which can be proved again.
			d.proved, d.failed = false, d.failed || hops == own.Hops()
		}
		done(err)
	}
	if r.method != mad.MethodSet || hops == own.Hops() {
		c.withAnyKey(r)
		return
	}
	c.askGUID(r.route, func(guid ib.GUID, err error) {
		if want, _ := c.detours.known.Destination(own); err != nil || guid != want {
			r.done(transport.ErrNoAnswer)
			return
		}
		c.withAnyKey(r)
	})
}

func (c *Client) askGUID(route mad.Route, done func(ib.GUID, error)) {
	c.counts.Gets++
	info := new(mad.NodeInfo)
	c.withAnyKey(request{route: route, method: mad.MethodGet, attr: info, done: func(err error) { done(info.PortGUID, err) }})
}
