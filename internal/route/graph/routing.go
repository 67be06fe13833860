package graph

import (
	"weft/internal/ib"
)

// Routing is what an engine makes of a Graph. It is never changed once it is shared.
type Routing struct {
	Tables Tables
	// Order lists the switches from the top down, such that no route climbs after it has descended, and
	// every switch but the first has a neighbour before it. It is nil if the routes keep to no such order.
	Order []SwitchID
	// Parents is the one spanning tree that all multicast must keep to: each switch's parent, and NoSwitch
	// for the root. It is nil if trees may follow Order.
	Parents []SwitchID
	// VLs is nil if any service level and virtual lane will do.
	VLs *VLs
	// HostOrder has the index in Graph.Ends of each host, in the order in which MPI ranks should be placed. It may be nil.
	HostOrder []int
	// Roots are the switches that updn ranked the others from, in order of GUID. Other engines have none.
	Roots []SwitchID
}

// VLs keep routes apart that would make a credit loop on one virtual lane.
type VLs struct {
	// Count is how many virtual lanes the routes need.
	Count int
	// SLs has the service level of each path, by the switch of its source and then that of its destination.
	SLs [][]ib.SL
	// Free marks the bits of a service level that the QoS policy may choose. They are clear in Levels.
	Free ib.SL
	// Map gives each service level's VL for packets that enter a switch by one port and leave by
	// another. It is nil where that is the service level's own number, modulo Count.
	Map func(at SwitchID, in, out ib.PortNum) [16]ib.VL
}

// Table is each service level's VL between two ports of a switch.
func (l *VLs) Table(at SwitchID, in, out ib.PortNum) (table [16]ib.VL) {
	if l.Map != nil {
		return l.Map(at, in, out)
	}
	for level := range table {
		table[level] = ib.VL(level % l.Count)
	}
	return table
}

// Level is the service level of a path for which another was wanted. Only the free bits of that are kept.
func (l *VLs) Level(from, to SwitchID, wanted ib.SL) ib.SL {
	return l.SLs[from][to] | wanted&l.Free
}
