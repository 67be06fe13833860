package sim

import "math/rand/v2"

// VPortTraits chooses a reading of each thing that is not known about virtual ports. The zero value is the likeliest.
type VPortTraits struct {
	// ByGeneralInfo declares the capability there and not in CapabilityMask2. The node becomes a ConnectX-4 or later.
	ByGeneralInfo bool
	// ClearedByOne has a Set clear the changed bit with 1. Otherwise 0 does. The other value leaves it.
	ClearedByOne bool
	// TrapsOnce sends trap 1146 only as the changed bit goes from 0 to 1.
	TrapsOnce bool
	// FlagsOwnSets counts a state that the manager wrote as a change.
	FlagsOwnSets bool
	// GenericTraps has the number where a generic notice does, and not at the end of a vendor's.
	GenericTraps bool
	// ThroughArmed refuses to go from Init to Active in one Set.
	ThroughArmed bool
	// ActivateVPort0 puts vport 0 in Init at enabling, which stops the host's traffic. Otherwise it follows PortInfo.
	ActivateVPort0 bool
	// SharedPKeys has vport 0 use the physical table. Otherwise it gets its own at enabling: empty with ActivateVPort0, or else a copy.
	SharedPKeys bool
	// NeedsUnion drops a vport's packet unless the physical table has its key too.
	NeedsUnion bool
	// HiddenUntilActive shows every vport as Down until the physical port is Active.
	HiddenUntilActive bool
	// LinkResetDisables clears the enable bit when the link drops.
	LinkResetDisables bool
	// LinkResetClears has vports lose their LIDs and P_Keys when the link drops.
	LinkResetClears bool
	// DisableKeepsActive leaves Active vports working when the enable bit is cleared.
	DisableKeepsActive bool

	// A manager can serve no vport on the devices below. It can only do them no harm.

	// LowIndex takes the index from the low 16 bits of the modifier, and the block from the high ones.
	LowIndex bool
	// LowIndexRefuses is LowIndex, but an attribute without blocks is refused unless the high bits are zero.
	LowIndexRefuses bool
	// BreaksLink takes the link back to Init at enabling, and holds it there until virtualization is disabled.
	BreaksLink bool
	// BreaksVPort0 holds vport 0 in Init for as long.
	BreaksVPort0 bool
}

// DrawVPortTraits is any device on which a manager can serve vports.
func DrawVPortTraits(random *rand.Rand) (t VPortTraits) {
	for _, trait := range [...]*bool{
		&t.ByGeneralInfo, &t.ClearedByOne, &t.TrapsOnce, &t.FlagsOwnSets, &t.GenericTraps, &t.ThroughArmed, &t.ActivateVPort0,
		&t.SharedPKeys, &t.NeedsUnion, &t.HiddenUntilActive, &t.LinkResetDisables, &t.LinkResetClears, &t.DisableKeepsActive,
	} {
		*trait = random.IntN(2) == 1
	}
	return t
}

func (t *VPortTraits) hasLowIndex() bool { return t.LowIndex || t.LowIndexRefuses }
