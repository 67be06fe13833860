// Package plan decides what a fabric should hold. Everything here is a pure
// function of the fabric and the policy, so two managers decide alike.
package plan

import (
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/partition"
	"weft/internal/policy/qos"
	"weft/internal/route/engine"
	"weft/internal/route/jobroute"
)

// Policy is what an administrator has chosen. Times are in the
// specification's code, 4.096 µs times two to that power.
type Policy struct {
	Prefix ib.Prefix
	LMC    ib.LMC
	// LMCOnEnhancedPort0 gives switches with an enhanced port 0 as many LIDs as adapters.
	LMCOnEnhancedPort0 bool
	// LIDMapFirst gives a port the LID in the LID map even while it carries traffic on another.
	LIDMapFirst bool
	// ManagerSL is the service level on which ports reach the manager.
	ManagerSL ib.SL
	MaxVLs    ib.VLs
	// Widths is the set of link widths to enable, as far as a port supports them. Zero leaves ports as they are.
	Widths ib.Width
	Speeds SpeedPolicy

	SubnetTimeout uint8
	// SwitchLifeTime is how long a packet may stay in a switch.
	SwitchLifeTime uint8
	// InterSwitch is for switch ports that face switches, and Leaf for those that face hosts.
	InterSwitch, Leaf StallPolicy

	PhyErrorLimit     uint8
	OverrunErrorLimit uint8

	// Partitions is never nil. It has the SLs that QoSPolicy overrides.
	Partitions *partition.Policy
	// GuestHosts are ports that may host guests although they are limited members of the default partition.
	GuestHosts []ib.GUID
	// EnforceInbound and EnforceOutbound make switch ports that face hosts drop packets of other partitions.
	EnforceInbound, EnforceOutbound bool
	// PackPKeys lays each P_Key table out anew, whatever indexes are in use.
	PackPKeys bool
	// QoS says that VLs are managed. QoSPolicy is nil without it, or without a policy file.
	QoS       bool
	QoSPolicy *qos.Policy
	Lanes     VLPolicy
	Maps      MapWriting
	// WithoutMulticastTop leaves MulticastFDBTop at zero, where it is.
	WithoutMulticastTop bool

	// Routing is never nil. A reload replaces it.
	Routing *engine.Options
	// Jobs get routes of their own from auto, oldest first.
	Jobs []jobroute.Job
	// Predecessor is nil unless the last master has left one. Only the first routes of a term go by it.
	Predecessor *Predecessor
}

// StallPolicy says when a port drops packets that its peer does not take.
type StallPolicy struct {
	HOQLife      uint8
	VLStallCount uint8
}

// MapWriting says how SL to VL maps are written.
type MapWriting struct {
	// Wildcard writes all of a port's inputs in one Set, where the switch can. It may take WildcardTimeout over that.
	Wildcard        bool
	WildcardTimeout time.Duration
	// ExcuseRefusals passes over a map that a device refuses, in silence.
	ExcuseRefusals bool
}

// AllWidths enables every width that a port supports.
const AllWidths ib.Width = 255

// DefaultPolicy has OpenSM's defaults, which sites' hardware has run on for years.
func DefaultPolicy() Policy {
	lanes := qos.DefaultTables()
	return Policy{
		Partitions:        partition.Default(),
		Lanes:             VLPolicy{Adapter: lanes, Router: lanes, Port0: lanes, SwitchPort: lanes},
		Routing:           &engine.Options{},
		Prefix:            ib.DefaultPrefix,
		MaxVLs:            ib.VLs15,
		Widths:            AllWidths,
		Speeds:            SpeedPolicy{Base: mad.AllBaseSpeeds, Extended: mad.AllExtSpeeds, Extended2: mad.AllExt2Speeds, FDR10: EnableFDR10},
		Maps:              MapWriting{WildcardTimeout: 500 * time.Millisecond},
		SubnetTimeout:     18,
		SwitchLifeTime:    18,
		InterSwitch:       StallPolicy{HOQLife: 18, VLStallCount: 7},
		Leaf:              StallPolicy{HOQLife: 16, VLStallCount: 7},
		PhyErrorLimit:     8,
		OverrunErrorLimit: 8,
		EnforceInbound:    true,
		EnforceOutbound:   true,
	}
}
