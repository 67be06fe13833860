package transport

import (
	"fmt"

	"weft/internal/ib"
)

// PortName says which of a host's ports is meant. GUIDs will not do, as two devices may have the same.
type PortName struct {
	// Device is empty on a simulator, where any name stands for the one adapter.
	Device string
	Number ib.PortNum
}

func (n PortName) String() string {
	if n.Device == "" {
		return fmt.Sprint("port ", n.Number)
	}
	return fmt.Sprintf("%s port %d", ib.Printable(n.Device), n.Number)
}

// PortStatus is what a host knows of one of its own ports.
type PortStatus struct {
	PortName
	NodeGUID ib.GUID
	// Ports is how many the device has.
	Ports  ib.PortNum
	Active bool
	// The rest has a meaning only while the port is Active.
	LIDs       ib.LIDRange
	ManagerLID ib.LID
	ManagerSL  ib.SL
	// GIDs and PKeys are the port's tables, with zeros in the gaps. The first GID is the port's own.
	GIDs  []ib.GID
	PKeys []ib.PKey
}
