package api

import "fmt"

// VPortName is a virtual port of the physical one beside which it is given.
type VPortName struct {
	Index int    `json:"index"`
	GUID  string `json:"guid"`
}

// Of goes before the name of its physical port. It is empty for nil.
func (v *VPortName) Of() string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf("vport %d of ", v.Index)
}

// VPort is a virtual port above 0 that is not Down.
type VPort struct {
	VPortName
	// Description is its vnode's. The guest chooses it, so it names nothing.
	Description string `json:"description"`
	// State is "init", "armed" or "active".
	State string `json:"state"`
	// LID is 0 if it has none yet. SharesLID says that it is another's, and the GRH tells them apart.
	LID       int  `json:"lid"`
	SharesLID bool `json:"shares_lid"`
	// PKeys are those of its table that its switch port lets through, in that order, and Partitions the same by partition.
	PKeys      []string        `json:"pkeys"`
	Partitions []HostPartition `json:"partitions"`
	// Unserved says why it carries no traffic. It is empty for one in service.
	Unserved string `json:"unserved,omitempty"`
	// Refusals are as in HostPort, and only there.
	Refusals []Refusal `json:"refusals,omitempty"`
}

// Virtual is what an adapter's port has of virtual ports.
type Virtual struct {
	// Virtualization is "on", "off", "unsupported", or "unknown" for a port that has not been asked or whose answers cannot be read.
	Virtualization string  `json:"virtualization,omitempty"`
	VPorts         []VPort `json:"vports,omitempty"`
}

// The values of Virtualization, beside UnknownState.
const (
	VirtualizationOn          = "on"
	VirtualizationOff         = "off"
	VirtualizationUnsupported = "unsupported"
)

// VPortCounts sums up the virtual ports.
type VPortCounts struct {
	// Active are in service. Refused are those that the master will not serve, which only it knows. Waiting are the rest that are not Down.
	Active  int `json:"active"`
	Refused int `json:"refused"`
	Waiting int `json:"waiting"`
	// The rest count physical ports by their Virtualization.
	PortsOn      int `json:"ports_on"`
	PortsOff     int `json:"ports_off"`
	PortsUnknown int `json:"ports_unknown"`
}
