package ib

import "strconv"

// NodeType is the kind of a device.
type NodeType uint8

// The kinds of device.
const (
	Adapter NodeType = iota + 1
	Switch
	Router
)

// IsValid reports whether t is a defined kind.
func (t NodeType) IsValid() bool { return t >= Adapter && t <= Router }

func (t NodeType) String() string { return nameOf(uint8(t), "unknown", "adapter", "switch", "router") }

// PortState is the logical state of a port. In a Set it is a command.
type PortState uint8

// The logical states, in the order that a port passes through them.
const (
	StateNoChange PortState = iota
	StateDown
	StateInit
	StateArmed
	StateActive
)

func (s PortState) String() string {
	return nameOf(uint8(s), "no change", "Down", "Init", "Armed", "Active")
}

// PhysState is the physical state of a port. In a Set it is a command, and
// only the values up to PhysDisabled may be written.
type PhysState uint8

// The physical states.
const (
	PhysNoChange PhysState = iota
	PhysSleep
	PhysPolling
	PhysDisabled
	PhysTraining
	PhysLinkUp
	PhysErrorRecovery
	PhysTest
)

func (s PhysState) String() string {
	return nameOf(uint8(s), "no change", "Sleep", "Polling", "Disabled", "Training", "LinkUp", "LinkErrorRecovery", "PhyTest")
}

// SMState is the role of a subnet manager.
type SMState uint8

// The roles.
const (
	SMNotActive SMState = iota
	SMDiscovering
	SMStandby
	SMMaster
)

func (s SMState) String() string {
	return nameOf(uint8(s), "not active", "discovering", "standby", "master")
}

func nameOf(value uint8, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return "code " + strconv.Itoa(int(value))
}
