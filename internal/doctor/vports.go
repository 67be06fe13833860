package doctor

import (
	"maps"
	"slices"

	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// eachVPort visits those above 0 that are not Down.
func (x *exam) eachVPort(id fabric.PortID, visit func(fabric.Endpoint, *fabric.VPort)) {
	guests := x.Port(id).Virtualization.Guests()
	for i := range guests {
		visit(fabric.Endpoint{Port: id, Index: guests[i].Index}, &guests[i])
	}
}

func (x *exam) endpointName(e fabric.Endpoint) string {
	return inspect.VPortName(x.Fabric, e).Of() + x.portName(e.Port)
}

// markVPortLIDs goes by the routes to the ports that may have vports, as those stay when a function goes Down.
func (x *exam) markVPortLIDs(held []bool) {
	for i := range x.Switches {
		var facesVPorts [256]bool
		for _, p := range x.PortsOf(x.Switches[i].Node) {
			facesVPorts[p.Num] = p.Peer != fabric.NoPort && x.Port(p.Peer).Virtualization.IsSupported()
		}
		if !slices.Contains(facesVPorts[:], true) {
			continue
		}
		lft := &x.Switches[i].LFT
		for lid := range min(len(lft.Entries), len(held)) {
			held[lid] = held[lid] || facesVPorts[lft.Entries[lid]] && lft.Knows(fabric.BlockOf(ib.LID(lid)))
		}
	}
}

func (x *exam) vportLIDClashes(id fabric.PortID) (items []item) {
	x.eachVPort(id, func(e fabric.Endpoint, v *fabric.VPort) {
		if other := x.LIDRival(e); other != fabric.NoEndpoint && x.Observed != nil {
			items = append(items, item{severity: critical, Detail: detail(x.ends(other.Port, id),
				"%s and %s both have LID %d, so only one of them gets its packets", x.endpointName(other), x.endpointName(e), v.Info.LID)})
		}
	})
	return items
}

// checkVPorts finds the functions that another manager has not made Active. A master's alarms tell of its own.
func (x *exam) checkVPorts() {
	if x.Observed == nil {
		x.checkAbsentMembers()
		return
	}
	var items []item
	for _, id := range x.hostsInService() {
		var waiting []ib.VPortIndex
		grade := notice
		x.eachVPort(id, func(_ fabric.Endpoint, v *fabric.VPort) {
			if v.IsActive() {
				return
			}
			// One without a GUID is not in use yet.
			if waiting = append(waiting, v.Index); v.Info.GUID != 0 {
				grade = warning
			}
		})
		if len(waiting) > 0 {
			items = append(items, item{severity: grade, Detail: detail(x.ends(id), "%s has %s up that the master has not made Active: vport %s",
				x.portName(id), count(len(waiting), "function", "functions"), some(waiting))})
		}
	}
	switch {
	case x.unmanaged != nil:
		for _, it := range items {
			x.unmanaged.follows(it.severity, it.Detail)
		}
	case len(items) > 0:
		x.addTogether(fault.VPortNotActive, items, detail(nil, "%d ports have functions up that the master has not made Active", len(items)))
	}
}

// checkAbsentMembers finds the GUIDs that may be those of functions which cannot come up. They may as well be hosts that are off.
func (x *exam) checkAbsentMembers() {
	why := inspect.WhyFunctionsStayDown(&x.View.View, x.Names)
	if why == "" {
		return
	}
	absent := map[ib.GUID]severity{}
	for guid := range x.File.Named() {
		absent[guid] = notice
	}
	for _, p := range x.Intent.Partitions {
		for guid, terms := range p.Members {
			// Index 0 is what a function needs.
			if absent[guid] = max(absent[guid], notice); terms.Index0 {
				absent[guid] = warning
			}
		}
	}
	for e := range x.Endpoints() {
		delete(absent, e.GUID)
	}
	for _, hosting := range x.Guests {
		for _, guest := range hosting.VPorts {
			delete(absent, guest.GUID)
		}
	}
	if x.Routes != nil {
		// These have the hosts that have left.
		for _, end := range x.Routes.Graph.Ends {
			delete(absent, end.GUID)
		}
	}
	if len(absent) > 0 {
		f := x.add(fault.VirtualizationOff, slices.Max(slices.Collect(maps.Values(absent))),
			detail(nil, "partitions name %s, which no port has, and %s", some(sortedKeys(absent)), why))
		f.advice = "If these are virtual functions, set virt_enabled 2, and reload."
	}
}
