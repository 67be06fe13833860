package graph

// Machine has the index in Graph.Ends of each of a computer's ports, which are its rails.
type Machine []int

// Job is two or more machines, in order of rank.
type Job []Machine
