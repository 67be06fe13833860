package mad

import "weft/internal/ib"

// priorityChangedFlag is the bit of LocalChange.Flags for a manager's priority.
const priorityChangedFlag = 0x08

// PriorityChanged is the trap by which the manager on a port asks a master to look at it.
func PriorityChanged(node ib.NodeType, port *PortInfo) Notice {
	n := Notice{Generic: true, Type: NoticeInformational, Producer: uint32(node), Trap: TrapLocalChange, IssuerLID: port.LID}
	Encode(&LocalChange{LID: port.LID, OtherChanges: true, CapMask: port.CapMask, Flags: priorityChangedFlag}, n.Details[:])
	return n
}

// IsPriorityChange reports whether a manager, and not a device, has sent the trap.
func (n *Notice) IsPriorityChange() bool {
	var change LocalChange
	return n.Generic && n.Trap == TrapLocalChange && Decode(&change, n.Details[:]) == nil && change.OtherChanges && change.Flags&priorityChangedFlag != 0
}

// IsDescriptionChange reports whether the trap is about nothing but the node's description, given the capabilities that its port had.
func (n *Notice) IsDescriptionChange(had CapMask) bool {
	const descriptionChangedFlag = 0x01
	var change LocalChange
	return n.Generic && n.Trap == TrapLocalChange && Decode(&change, n.Details[:]) == nil &&
		change.OtherChanges && change.Flags == descriptionChangedFlag && change.CapMask == had
}
