package doctor

import (
	"cmp"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// checkRoutes goes by an observer's audit. A master proves its routes, and its alarms say what is wrong with them.
func (x *exam) checkRoutes() {
	switch {
	case x.Observed == nil || len(x.Switches) == 0:
	case x.Observed.Audit == nil && !x.InUse(x.Local):
		x.skip("routes", "they are not audited while this port is not Active")
	case x.Observed.Audit == nil:
		x.skip("routes", "they have not been audited")
	default:
		audit := x.Observed.Audit
		if audit.Unread > 0 {
			x.skip("routes", "those of %s could not be read", count(audit.Unread, "switch", "switches"))
		}
		if audit.Assumed > 0 {
			x.skip("routes", "%s did not say whether adaptive routing is on, so only the LFTs were audited", count(audit.Assumed, "switch", "switches"))
		}
		x.checkLosses(audit.Losses)
		x.checkLoop(audit)
	}
}

func (x *exam) endOf(end subnet.End) api.End {
	if end.Port == ib.NoRoute {
		end.Port = 0
	}
	return x.Names.End(&end.Node, end.Port)
}

func (x *exam) endName(end subnet.End) string { return x.name(x.endOf(end)) }

// checkLosses gives each loss to the fault at its port or its destination, and makes one finding of the rest: tables that are wrong.
func (x *exam) checkLosses(losses []subnet.Loss) {
	var items []item
	paths := 0
	for i := range losses {
		loss := &losses[i]
		d := detail([]api.End{x.endOf(loss.At), x.endOf(loss.Route.From), x.endOf(loss.Route.To)}, "%s", loss.Describe(x.endName))
		if cause := cmp.Or(x.breakAt(&loss.At), x.breakAt(&loss.Route.To), x.breakAt(&loss.Route.From), x.rivals()); cause != nil {
			cause.follows(critical, d)
		} else {
			items, paths = append(items, item{Detail: d, severity: critical}), paths+loss.Paths
		}
	}
	if len(items) > 0 {
		x.addTogether(fault.Unreachable, items, detail(nil, "packets on %d paths between hosts are lost, at %d places", paths, len(items)))
	}
}

// breakAt is the finding about a port, if packets cannot pass it or find it.
func (x *exam) breakAt(end *subnet.End) *finding {
	id := x.portOf(end)
	if id == fabric.NoPort || x.causes[id] == nil || x.LinkState(id) == ib.StateActive && x.causes[id].code != fault.DuplicateLID {
		return nil
	}
	return x.causes[id]
}

func (x *exam) checkLoop(audit *subnet.Audit) {
	if audit.Loop == nil {
		return
	}
	if audit.LoopInDoubt {
		x.skip("routes", "they have a cycle through %s on several SLs, which is a credit loop unless those keep to different VLs", x.endName(audit.Loop[0]))
		return
	}
	f := x.add(fault.CreditLoop, critical, detail(nil, "the routes between hosts have a credit loop of %d links, and can deadlock under load", len(audit.Loop)))
	for i, hop := range audit.Loop {
		ends, link := []api.End{x.endOf(hop)}, "the link at "+x.endName(hop)
		if id := x.portOf(&hop); id != fabric.NoPort {
			ends, link = x.ends(x.bothEnds(id)...), x.linkName(id)
		}
		turn := &audit.Turns[i]
		f.follows(critical, detail(ends, "%s, on the route from %s to %s", link, x.endName(turn.From), x.endName(turn.To)))
	}
}
