package graph

import (
	"math/bits"

	"weft/internal/ib"
)

// Group is the ports that share one MLID.
type Group struct {
	MLID ib.LID
	// SL is the service level that its packets carry.
	SL ib.SL
	// Members are in no order, and an End appears at most once.
	Members []Member
}

// Member is one port of a group.
type Member struct {
	// End is an index into Graph.Ends.
	End int
	// Receives is false for a port that only sends: the tree reaches its switch, but not its port.
	Receives bool
}

// PortSet has a bit for each port of a switch.
type PortSet [4]uint64

// Add puts a port into the set.
func (s *PortSet) Add(port ib.PortNum) { s[port/64] |= 1 << (port % 64) }

// Has reports whether a port is in the set.
func (s *PortSet) Has(port ib.PortNum) bool { return s[port/64]>>(port%64)&1 != 0 }

// All yields the ports in ascending order.
func (s PortSet) All(yield func(ib.PortNum) bool) {
	for word, ports := range s {
		for ; ports != 0; ports &= ports - 1 {
			if !yield(ib.PortNum(word*64 + bits.TrailingZeros64(ports))) {
				return
			}
		}
	}
}

// Tree is how one MLID is forwarded.
type Tree struct {
	MLID ib.LID
	// Branches are in order of switch. A switch that is not among them drops the MLID.
	Branches []Branch
}

// Branch says that a switch copies a packet to all of these ports, but the one that it came in by.
type Branch struct {
	Switch SwitchID
	Ports  PortSet
}
