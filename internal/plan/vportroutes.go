package plan

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/graph"
)

// VPortLID is the LID of a vport. No engine sees it: each switch sends it the way of its physical port's first LID.
type VPortLID struct {
	LID ib.LID
	// GUID is zero if the vport cannot be read.
	GUID, Port ib.GUID
}

// appendVPortLIDs adds those that a port's vports have confirmed.
func appendVPortLIDs(list []VPortLID, f *fabric.InForce, id fabric.PortID) []VPortLID {
	p := f.Port(id)
	if !p.Virtualization.IsOn() {
		return list
	}
	for _, lid := range p.Virtualization.RoutedLIDs {
		list = append(list, VPortLID{LID: lid, Port: p.GUID})
	}
	for v := range f.ServedVPorts(id) {
		if v.Info.NeedsLID && v.Info.LID.IsUnicast() {
			list = append(list, VPortLID{v.Info.LID, v.Info.GUID, p.GUID})
		}
	}
	return list
}

func compareVPortLIDs(a, b VPortLID) int { return cmp.Compare(a.LID, b.LID) }

// mergeVPortLIDs has each LID once, in order. A vport that is known wins it, and then the first list.
func mergeVPortLIDs(first, second []VPortLID) []VPortLID {
	first = slices.Clone(first)
	slices.SortFunc(first, func(a, b VPortLID) int { return cmp.Or(compareVPortLIDs(a, b), cmp.Compare(b.GUID, a.GUID)) })
	first = slices.CompactFunc(first, func(a, b VPortLID) bool { return a.LID == b.LID })
	all := make([]VPortLID, 0, len(first)+len(second))
	for _, old := range second {
		for len(first) > 0 && first[0].LID < old.LID {
			all, first = append(all, first[0]), first[1:]
		}
		if len(first) == 0 || first[0].LID != old.LID {
			all = append(all, old)
		}
	}
	return append(all, first...)
}

func findEnd(g *graph.Graph, guid ib.GUID) *graph.End {
	at, found := slices.BinarySearchFunc(g.Ends, guid, func(end graph.End, guid ib.GUID) int { return cmp.Compare(end.GUID, guid) })
	if !found {
		return nil
	}
	return &g.Ends[at]
}

func (r *Routable) findVPortLID(lid ib.LID) *VPortLID {
	at, found := slices.BinarySearchFunc(r.VPortLIDs, VPortLID{LID: lid}, compareVPortLIDs)
	if !found {
		return nil
	}
	return &r.VPortLIDs[at]
}

// Reaches reports whether a vport has a LID that is routed to its port, or there is no switch to route by. r may be nil.
func (r *Routes) Reaches(p *fabric.Port, v *fabric.VPort) bool {
	owner := p.Virtualization.LIDOwner(v)
	if r == nil || owner == nil {
		return true
	}
	routed := r.findVPortLID(owner.Info.LID)
	return routed != nil && routed.Port == p.GUID
}

// endLIDs marks the LIDs of the graph's Ends.
func endLIDs(g *graph.Graph) []bool {
	owned := make([]bool, ib.MaxUnicastLID+1)
	for _, end := range g.Ends {
		for offset := range end.LMC.Count() {
			owned[int(end.LID)+offset] = true
		}
	}
	return owned
}

// keepVPortLIDs leaves the vports that have gone their routes for as long as their hosts have some, so that a reboot costs no write.
func (r *Routable) keepVPortLIDs(previous *Routes, limit ib.LID) {
	if previous != nil && len(previous.VPortLIDs) > 0 {
		r.VPortLIDs = mergeVPortLIDs(r.VPortLIDs, slices.DeleteFunc(slices.Clone(previous.VPortLIDs), func(v VPortLID) bool { return v.GUID == 0 }))
	}
	if len(r.VPortLIDs) > 0 {
		owned := endLIDs(r.Graph)
		r.VPortLIDs = slices.DeleteFunc(r.VPortLIDs, func(v VPortLID) bool { return v.LID > limit || owned[v.LID] || findEnd(r.Graph, v.Port) == nil })
	}
}

// WithVPorts is r with routes to the vports of a scope too, or r itself if it has them. No other route moves.
// It reports false if that takes a new plan, as one has a LID that is routed as a port's.
func (r *Routes) WithVPorts(f *fabric.InForce, scope fabric.Scope) (*Routes, bool) {
	var fresh []VPortLID
	for id := range f.PortsIn(scope) {
		fresh = appendVPortLIDs(fresh, f, id)
	}
	fresh = slices.DeleteFunc(fresh, func(v VPortLID) bool {
		routed := r.findVPortLID(v.LID)
		return routed != nil && (*routed == v || v.GUID == 0) || findEnd(r.Graph, v.Port) == nil || v.LID > lidLimit(f.Fabric)
	})
	if len(fresh) == 0 {
		return r, true
	}
	owned := endLIDs(r.Graph)
	if slices.ContainsFunc(fresh, func(v VPortLID) bool { return owned[v.LID] && v.GUID != 0 }) {
		return r, false
	}
	next := *r
	next.Stages, next.Origin = nil, Kept
	next.VPortLIDs = mergeVPortLIDs(slices.DeleteFunc(fresh, func(v VPortLID) bool { return owned[v.LID] }), r.VPortLIDs)
	next.addVPortLIDs(f.Fabric, r)
	return &next, true
}

// column says that the entry for a LID is that for another.
type column struct{ lid, like ib.LID }

// addVPortLIDs makes the LFTs. A row that an engine has left as it was costs only what has changed since previous, which may be nil.
func (r *Routes) addVPortLIDs(f *fabric.Fabric, previous *Routes) {
	if r.LFTs, r.columns = r.Tables, nil; len(r.VPortLIDs) == 0 {
		return
	}
	var host *graph.End
	for _, v := range r.VPortLIDs {
		if host == nil || host.GUID != v.Port {
			host = findEnd(r.Graph, v.Port)
		}
		r.columns = append(r.columns, column{v.LID, host.LID})
	}
	// With a whole last block, LinearFDBTop seldom has to rise for a new vport.
	top := min(r.columns[len(r.columns)-1].lid|(mad.LinearBlockSize-1), lidLimit(f))
	r.LFTs = make(graph.Tables, len(r.Tables))
	added, isSuperset := addedColumns(r.columns, previous)
	for at, row := range r.Tables {
		width := max(len(row), int(top)+1)
		switch {
		case !isSuperset || len(previous.Tables) != len(r.Tables) || !sameRow(row, previous.Tables[at]) || len(previous.LFTs[at]) > width:
			r.LFTs[at] = withColumns(row, row, r.columns, width)
		case len(added) == 0 && len(previous.LFTs[at]) == width:
			r.LFTs[at] = previous.LFTs[at]
		default:
			r.LFTs[at] = withColumns(previous.LFTs[at], row, added, width)
		}
	}
}

func sameRow(a, b []ib.PortNum) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

// addedColumns are those that previous lacks or has otherwise. It reports false if that has any other LID.
func addedColumns(all []column, previous *Routes) (added []column, isSuperset bool) {
	if previous == nil {
		return nil, false
	}
	old := previous.columns
	for _, c := range all {
		if len(old) == 0 || old[0] != c {
			added = append(added, c)
		}
		if len(old) > 0 && old[0].lid == c.lid {
			old = old[1:]
		}
	}
	return added, len(old) == 0
}

// withColumns is a copy of start, with the entries of some columns taken from an engine's row.
func withColumns(start, engines []ib.PortNum, columns []column, width int) []ib.PortNum {
	row := make([]ib.PortNum, width)
	for lid := copy(row, start); lid < width; lid++ {
		row[lid] = ib.NoRoute
	}
	for _, c := range columns {
		if row[c.lid] = ib.NoRoute; int(c.like) < len(engines) {
			row[c.lid] = engines[c.like]
		}
	}
	return row
}

// asWritten is a stage with the entries for the vports' LIDs. Its rows are as long as the LFTs.
func (r *Routes) asWritten(stage graph.Routing) graph.Routing {
	if len(r.columns) == 0 {
		return stage
	}
	rows := make(graph.Tables, len(stage.Tables))
	for at, row := range stage.Tables {
		if rows[at] = r.LFTs[at]; !sameRow(row, r.Tables[at]) {
			rows[at] = withColumns(row, row, r.columns, len(r.LFTs[at]))
		}
	}
	stage.Tables = rows
	return stage
}

// Written is the routing that the switches are to hold.
func (r *Routes) Written() graph.Routing {
	routing := r.Routing
	routing.Tables = r.LFTs
	return routing
}

// withVPortEnds is g with an End for each vport's LID, so that the steps to new routes are found and proved for those too. They are not in order.
func (r *Routes) withVPortEnds(g *graph.Graph) *graph.Graph {
	if len(r.VPortLIDs) == 0 {
		return g
	}
	all := *g
	all.Ends = slices.Grow(slices.Clone(g.Ends), len(r.VPortLIDs))
	for _, v := range r.VPortLIDs {
		end := *findEnd(g, v.Port)
		end.LID, end.LMC = v.LID, 0
		all.Ends = append(all.Ends, end)
	}
	return &all
}

// widened has rows as long as the LFTs, since the first stage sets LinearFDBTop.
func (r *Routes) widened(tables graph.Tables) graph.Tables {
	rows := slices.Clone(tables)
	for at, row := range rows {
		if len(row) < len(r.LFTs[at]) {
			rows[at] = withColumns(row, nil, nil, len(r.LFTs[at]))
		}
	}
	return rows
}
