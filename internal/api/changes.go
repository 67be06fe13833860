package api

import "time"

// The actions of a PortRequest.
const (
	Disable = "disable"
	Enable  = "enable"
	Reset   = "reset"
)

// PortRequest disables, enables or resets the link of a port.
type PortRequest struct {
	// Name is NODE:PORT, of either end.
	Name   string `json:"name"`
	Action string `json:"action"`
	// Reason is kept with a port that is disabled.
	Reason string `json:"reason,omitempty"`
}

// SwitchPort is one that is disabled, or that a PortRequest has written.
type SwitchPort struct {
	End
	// Peer is what is or was at the other end, if that is known.
	Peer *End `json:"peer,omitempty"`
	// State is "disabled", "absent" with its switch, or else its link's: "down", "init", "armed" or "active".
	State string `json:"state"`
	// Disabled is nil unless weft keeps it disabled.
	Disabled *Disabled `json:"disabled,omitempty"`
}

// Disabled says that a port has no link because someone asked for that.
type Disabled struct {
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
}

// PortOutcome is the port afterwards.
type PortOutcome struct {
	SwitchPort
	// Changed is false for a port that was disabled already.
	Changed bool `json:"changed"`
}

// Change is what a dry run tries. Just one field is set.
type Change struct {
	Reload    bool              `json:"reload,omitempty"`
	Drain     *DrainRequest     `json:"drain,omitempty"`
	Undrain   string            `json:"undrain,omitempty"`
	Port      *PortRequest      `json:"port,omitempty"`
	Partition *PartitionRequest `json:"partition,omitempty"`
}

// The actions of a PartitionRequest.
const (
	Add    = "add"
	Set    = "set"
	Remove = "remove"
	Delete = "delete"
)

// PartitionRequest is any change of a partition. To remove members takes only their GUIDs, and to delete it nothing.
type PartitionRequest struct {
	PKey   string          `json:"pkey"`
	Action string          `json:"action"`
	Change PartitionChange `json:"change,omitzero"`
}

// Preview is what a change would do.
type Preview struct {
	Links      []LinkPreview      `json:"links"`
	Keys       []KeyPreview       `json:"keys"`
	Partitions []PartitionPreview `json:"partitions"`
	// Routes is nil if there are none, as on a standby.
	Routes *RoutesPreview `json:"routes"`
	// Warnings are those of a reload's files, and the alarms that the planner would newly raise.
	Warnings []Alarm `json:"warnings"`
	// Notes are sentences on how things would be afterwards, and on what the dry run cannot tell.
	Notes []string `json:"notes"`
}

// LinkPreview is a link that would go or come.
type LinkPreview struct {
	// A is the switch port that is written.
	A End `json:"a"`
	B End `json:"b"`
	// Change is "lost", "gained" or "reset".
	Change string `json:"change"`
}

// KeyPreview is a port that stays in service, and would have other P_Keys. Those have their membership bit.
type KeyPreview struct {
	End
	GUID   string   `json:"guid"`
	Lost   []string `json:"lost"`
	Gained []string `json:"gained"`
	// VPort is set for a virtual port of that port. GUID is then the vport's.
	VPort *VPortName `json:"vport,omitempty"`
	// Index0 is the key that would newly come first.
	Index0 string `json:"index0,omitempty"`
}

// PartitionPreview is a partition that would come, go, or have other flags.
type PartitionPreview struct {
	PKey   string          `json:"pkey"`
	Name   string          `json:"name"`
	Before *PartitionFlags `json:"before"`
	After  *PartitionFlags `json:"after"`
}

// PartitionFlags are the SL of a partition's paths, and the MTU and rate of its IPoIB broadcast group if it has one.
type PartitionFlags struct {
	MTU  int     `json:"mtu,omitempty"`
	Gbps float64 `json:"gbps,omitempty"`
	SL   int     `json:"sl"`
}

// RoutesPreview counts the LFT entries for the LIDs that are in service before and after. For a reset, after is while the link is down.
type RoutesPreview struct {
	Entries int `json:"entries"`
	Moved   int `json:"moved"`
	// Switches have an entry that moves.
	Switches int    `json:"switches"`
	Before   Scores `json:"before"`
	After    Scores `json:"after"`
}

// Scores measure the routes between the hosts that are present, as in weft route.
type Scores struct {
	Engine    string  `json:"engine"`
	Bandwidth float64 `json:"bandwidth"`
	Load      int     `json:"load"`
	Hops      int     `json:"hops"`
	// Jobs are by name.
	Jobs map[string]JobScores `json:"jobs,omitempty"`
}
