package graph

import "weft/internal/ib"

// NoEnd is a rail whose port is not in the graph.
const NoEnd = -1

// Machine has the index in Graph.Ends of each of a computer's ports, which are its rails, or NoEnd.
type Machine []int

// Job is two or more machines, in order of rank.
type Job []Machine

// Entry is one switch's for one LID.
type Entry struct {
	Switch SwitchID
	LID    ib.LID
}
