package audit

import (
	"fmt"
	"strings"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Hop is a switch and the port by which it sends a packet on.
type Hop struct {
	Switch graph.SwitchID
	GUID   ib.GUID
	Port   ib.PortNum
}

func hopAt(g *graph.Graph, at graph.SwitchID, port ib.PortNum) Hop {
	return Hop{Switch: at, GUID: g.Switches[at].GUID, Port: port}
}

func (h Hop) String() string { return fmt.Sprintf("switch %v port %d", h.GUID, h.Port) }

// UnreachableError says that an End cannot reach a LID that it must.
type UnreachableError struct {
	Source, Destination graph.End
	// LID is the one of Destination's LIDs that is cut off.
	LID ib.LID
	// At is where the packet is lost. Its Port is the table's entry, which may be ib.NoRoute or no port at all.
	At Hop
}

func (e *UnreachableError) Error() string {
	cause := fmt.Sprintf("sends it to port %d, which does not lead there", e.At.Port)
	if e.At.Port == ib.NoRoute {
		cause = "has no route to it"
	}
	return fmt.Sprintf("port %v cannot reach LID %d of port %v: switch %v %s",
		e.Source.GUID, e.LID, e.Destination.GUID, e.At.GUID, cause)
}

// ForwardingLoopError says that packets for a LID go round for ever.
type ForwardingLoopError struct {
	LID ib.LID
	// Cycle is the loop: each hop leads to the next, and the last to the first.
	Cycle []Hop
}

func (e *ForwardingLoopError) Error() string {
	return fmt.Sprintf("forwarding loop for LID %d: %s", e.LID, describe(e.Cycle))
}

// TreeError says that a tree does not serve its group.
type TreeError struct {
	MLID  ib.LID
	Fault TreeFault
	At    Hop
}

func (e *TreeError) Error() string {
	return fmt.Sprintf("multicast tree for MLID %#04x: %v %s", uint16(e.MLID), e.At, e.Fault)
}

// TreeFault is what is wrong with a tree, as a phrase that follows a port's name.
type TreeFault string

// The faults.
const (
	LeftOut   TreeFault = "leads to a receiver and is not in the tree"
	Stray     TreeFault = "is in the tree and leads to no receiver or switch"
	OneWay    TreeFault = "is in the tree, and the other end of its cable is not"
	CutOff    TreeFault = "leads to a member that is cut off from the others"
	Tableless TreeFault = "leads to a switch that has no multicast table"
)

// CreditLoopError says that the routes can deadlock.
type CreditLoopError struct {
	// Cycle holds channels such that some route takes each and then the next, and the last and then the first.
	Cycle []Hop
	// Lanes has the VL of each of those channels. It is nil if the routes use no VLs of their own.
	Lanes []ib.VL
}

func (e *CreditLoopError) Error() string { return "credit loop: " + e.Describe(Hop.String) }

// Describe lists the cycle, with a name of the caller's choice for each channel.
func (e *CreditLoopError) Describe(name func(Hop) string) string {
	names := make([]string, len(e.Cycle))
	for i, hop := range e.Cycle {
		if names[i] = name(hop); e.Lanes != nil {
			names[i] += fmt.Sprintf(" VL %d", e.Lanes[i])
		}
	}
	return strings.Join(names, " -> ")
}

// VLError says that packets are mapped to a VL that their cable does not run, and so are dropped.
type VLError struct {
	At    Hop
	Level ib.SL
	Lane  ib.VL
}

func (e *VLError) Error() string {
	return fmt.Sprintf("%v sends SL %d on VL %d, which its link does not run", e.At, e.Level, e.Lane)
}

func describe(cycle []Hop) string {
	names := make([]string, len(cycle))
	for i, hop := range cycle {
		names[i] = hop.String()
	}
	return strings.Join(names, " -> ")
}
