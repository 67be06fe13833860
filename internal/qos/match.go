// Package qos reads OpenSM's QoS options and policy file, and picks the level for a path. It does no I/O.
package qos

import "weft/internal/ib"

// Policy is a whole qos-policy.conf. It is never changed once it is made.
type Policy struct{}

// Port is one end of a path, as far as a rule can name it.
type Port struct {
	// GUID is the port's own, not an alias.
	GUID ib.GUID
	Type ib.NodeType
	Num  ib.PortNum
	// Description is the node's, raw and without its padding.
	Description string
	IsManager   bool
	// Keys are those that the port holds.
	Keys []ib.PKey
}

// Request is what a path query says. A field counts only with its Has.
type Request struct {
	Source, Destination *Port
	ServiceID           uint64
	Class               uint16
	PKey                ib.PKey

	HasServiceID, HasClass, HasPKey bool
}

// Level is what a rule gives to a path. An MTU or Rate of zero is no limit.
type Level struct {
	Name               string
	SL                 ib.SL
	MTU                ib.MTU
	Rate               ib.Rate
	Lifetime           uint8
	HasSL, HasLifetime bool
}
