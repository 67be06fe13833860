package subnet

import (
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// Observed is what an observer knows beside the devices' answers. In its view a port is ready if it is Active.
type Observed struct {
	// TablesRead says that every device has been asked for its tables.
	TablesRead bool
	// Audit is the latest, or nil. It may be older than the view.
	Audit *Audit
	// Broadcasts has by partition the IPoIB broadcast group that the master's SA gives, or nil if that says that there is none.
	// A partition is left out if the SA did not answer, or cannot be asked as this port is no member.
	Broadcasts map[ib.PKey]*mad.MCMemberRecord
	// SilentManagers are the ports that have IsSM, and do not answer SMInfo.
	SilentManagers []fabric.PortID
}

// Audit is a verdict on the routes between hosts, as the switches hold them.
type Audit struct {
	audit.Quality
	// Adaptive counts the switches that choose among groups of ports, and Unread those whose routes are not all known.
	Adaptive, Unread int
	// Assumed counts those that do not say whether they route adaptively, and are taken to go by an LFT that looks right.
	Assumed int
	// Losses has the worst first, but those of vports' LIDs last, and none at a switch that is unread. LostPaths is their sum.
	Losses    []Loss
	LostPaths int
	// Loop has the ports that a credit loop leaves by, or is nil. Turns has a route that makes each depend on the next.
	Loop  []End
	Turns []Route
	// LoopInDoubt says that the master's SA gives those routes different SLs, as engines do that keep them apart on VLs.
	LoopInDoubt bool
}

// Route is the way of one host's packets to a LID of another.
type Route struct {
	From, To End
	LID      ib.LID
	// VPort is the one of To that has the LID, or 0.
	VPort ib.VPortIndex
}

// Loss is a place at which packets between hosts are lost.
type Loss struct {
	// At is the switch and its table's entry, which may be ib.NoRoute or no port at all.
	At End
	// Circles says that they go round a forwarding loop.
	Circles bool
	// Paths counts pairs of a host and a LID. Route is one of them.
	Paths int
	Route Route
}

// AuditHeld is slow. It is nil if the local port is not in service on a switch. Without scores, its Quality is zero.
func AuditHeld(s *fabric.Snapshot, scores bool) *Audit {
	r, ok := plan.FindRoutable(s.InForce, new(plan.Avoid))
	if !ok {
		return nil
	}
	a, tables, unread := new(Audit), plan.HeldTables(s.Fabric, r), map[graph.SwitchID]bool{}
	groups := make([]graph.Groups, len(r.Switches))
	for at, id := range r.Switches {
		switch sw := &s.Switches[id]; {
		case sw.Adaptive.Groups != nil:
			groups[at] = groupsOf(sw.Adaptive.Groups)
			a.Adaptive++
		case sw.Adaptive.State == fabric.AdaptiveUnknown && sw.LFT.Blocks() > 0 && len(sw.LFT.Unknown()) == 0:
			a.Assumed++
		case !sw.Adaptive.UsesLFT() || len(sw.LFT.Unknown()) > 0 || sw.LFT.Blocks() == 0 && sw.Info.TopLID() != 0:
			// Its LFT need not be what it forwards by.
			tables[at], unread[graph.SwitchID(at)] = nil, true
		}
	}
	if a.Unread = len(unread); scores {
		a.Quality = audit.Score(r.Graph, tables)
	}
	if scores && a.Adaptive > 0 {
		a.Bandwidth = audit.SpreadBandwidth(r.Graph, tables, groups)
	}
	hop := func(h audit.Hop) End { return End{*s.Node(s.Switches[r.Switches[h.Switch]].Node), h.Port} }
	route := func(of audit.Route) Route {
		to := s.EndpointByLID(of.LID)
		return Route{EndAt(s.Fabric, s.ByLID(r.Graph.Ends[of.From].LID)), EndAt(s.Fabric, to.Port), of.LID, to.Index}
	}
	survey := audit.SurveyHosts(r.Graph, tables, groups)
	for _, loss := range slices.Concat(survey.Losses, audit.SurveyFurtherLIDs(r.Graph, tables, groups, vportLIDs(s, r.Graph))) {
		if !unread[loss.At.Switch] {
			a.Losses, a.LostPaths = append(a.Losses, Loss{hop(loss.At), loss.Circles, loss.Paths, route(loss.Route)}), a.LostPaths+loss.Paths
		}
	}
	for i, h := range survey.Loop {
		a.Loop, a.Turns = append(a.Loop, hop(h)), append(a.Turns, route(survey.Turns[i]))
	}
	return a
}

// vportLIDs has the host of each LID that a vport in service has to itself.
func vportLIDs(s *fabric.Snapshot, g *graph.Graph) map[ib.LID]int {
	owners := map[ib.LID]int{}
	for i, end := range g.Ends {
		id := s.ByLID(end.LID)
		if id == fabric.NoPort {
			continue
		}
		for _, v := range s.Port(id).Virtualization.Guests() {
			if v.Info.NeedsLID && s.EndpointByLID(v.Info.LID) == (fabric.Endpoint{Port: id, Index: v.Index}) {
				owners[v.Info.LID] = i
			}
		}
	}
	return owners
}

// LosesHosts leaves out the LIDs of vports. a may be nil.
func (a *Audit) LosesHosts() bool { return a != nil && len(a.Losses) > 0 && !a.Losses[0].IsVPorts() }

// IsVPorts reports whether the packets are for a vport's LID.
func (l *Loss) IsVPorts() bool { return l.Route.VPort != 0 }

// DropVPorts forgets the losses of vports' LIDs.
func (a *Audit) DropVPorts() {
	a.Losses = slices.DeleteFunc(a.Losses, func(loss Loss) bool {
		if loss.IsVPorts() {
			a.LostPaths -= loss.Paths
		}
		return loss.IsVPorts()
	})
}

func groupsOf(held *fabric.ARGroups) graph.Groups {
	groups := graph.Groups{Of: held.Of, Ports: make([]graph.PortSet, len(held.Masks))}
	for number := range held.Masks {
		for port := ib.PortNum(1); port <= ib.MaxPortNum; port++ {
			if held.Masks[number].Has(port) {
				groups.Ports[number].Add(port)
			}
		}
	}
	return groups
}

// String is a port as people know it. Port 0 stands for its switch.
func (e End) String() string {
	if e.Port == 0 {
		return e.Node.Name()
	}
	return fmt.Sprintf("%s port %d", e.Node.Name(), e.Port)
}

// Describe says what happens to the packets, with the names that it is given.
func (l *Loss) Describe(name func(End) string) string {
	what := "are sent out of " + name(l.At) + ", which does not lead there"
	if l.Circles {
		what = "go round a forwarding loop through " + name(l.At)
	} else if l.At.Port == ib.NoRoute {
		what = "find no route at " + name(End{Node: l.At.Node})
	}
	to := name(l.Route.To)
	if l.IsVPorts() {
		to = fmt.Sprintf("vport %d of %s", l.Route.VPort, to)
	}
	return fmt.Sprintf("packets on %d paths between hosts %s, such as from %s to LID %d of %s", l.Paths, what, name(l.Route.From), l.Route.LID, to)
}

// LIDRival is the endpoint that has the LID which an Active vport has too, or NoEndpoint.
func (v *View) LIDRival(e fabric.Endpoint) fabric.Endpoint {
	vport := v.VPort(e)
	if other := v.EndpointByLID(vport.Info.LID); vport.Info.NeedsLID && v.StateOf(e) == ib.StateActive && other != e {
		return other
	}
	return fabric.NoEndpoint
}
