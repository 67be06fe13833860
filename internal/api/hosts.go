package api

import "time"

// Host is a machine: the adapters whose names start with its own. An adapter that names no host is one by itself, called by its GUID.
type Host struct {
	Name string `json:"name"`
	// Ports are in order of their adapters' names.
	Ports []HostPort `json:"ports"`
	// RefusalsKnown is false on a watcher or a standby, as hosts ask only the master.
	RefusalsKnown bool `json:"refusals_known"`
}

// HostPort is one port of a host's adapter.
type HostPort struct {
	End
	GUID string `json:"guid,omitempty"`
	LID  int    `json:"lid,omitempty"`
	// State is as in Port.
	State string `json:"state"`
	// Subnet is as in Port.
	Subnet string `json:"subnet,omitempty"`
	// Link has the leaf as its A. It is nil for a port that has had no link on this fabric.
	Link       *Link           `json:"link"`
	Partitions []HostPartition `json:"partitions"`
	Job        string          `json:"job,omitempty"`
	// Refusals has the last join and the last path that the SA refused this port, the newest first.
	Refusals []Refusal `json:"refusals"`
	Virtual
}

// HostPartition is one whose key a port holds.
type HostPartition struct {
	PKey string `json:"pkey"`
	Name string `json:"name,omitempty"`
	// Membership is "full", "limited" or "both".
	Membership string `json:"membership"`
}

// Refusal is a request that the SA has turned down.
type Refusal struct {
	// Kind is "join" or "path".
	Kind string    `json:"kind"`
	Time time.Time `json:"time"`
	// Target is the group, or the path's far end.
	Target string `json:"target"`
	Reason string `json:"reason"`
	// Count is how often in a row it was refused.
	Count int `json:"count"`
	// Joined says that the port has since been let into the group.
	Joined bool `json:"joined,omitempty"`
}

// HostFilter picks hosts.
type HostFilter struct {
	// Names is a name or a Slurm host list, or empty for all.
	Names string
	// Refused keeps to those that have been refused something.
	Refused bool
}

// TopOrders are what links can be ranked by. The first is the default, and the others break its ties.
var TopOrders = []string{"wait", "load", "errors"}

// TopFilter picks the links that some hosts or a job use, or with neither all.
type TopFilter struct {
	Hosts, Job string
	// Sort is one of TopOrders, or empty.
	Sort string
	// Limit is the most links to list, or 0 for all.
	Limit int
}

// Top answers "where do these hosts' packets wait?".
type Top struct {
	// Hosts counts those that were picked, and Used their links, also those that the limit leaves out.
	Hosts int `json:"hosts"`
	Used  int `json:"links_used"`
	// Unmeasured counts the links of which an end has no rates.
	Unmeasured int `json:"links_unmeasured"`
	// Pending says that the rates are not live yet. Ask again in a second.
	Pending bool   `json:"pending"`
	Sort    string `json:"sort"`
	// Read is the oldest reading, and Seconds the longest time that a rate is taken over.
	Read    *time.Time `json:"read"`
	Seconds float64    `json:"seconds"`
	Links   []TopLink  `json:"links"`
}

// TopLink has as its A the end that waits more, or else the one that sends more.
type TopLink struct {
	Link
	// Wait is the rise of A's PortXmitWait in a second. It is nil if that is not kept, or has stopped.
	Wait *float64 `json:"wait"`
	// The rates are A's, in bytes a second.
	SendRate    float64 `json:"send_rate"`
	ReceiveRate float64 `json:"receive_rate"`
	// ErrorRate is the rise in a second of both ends' counters that point to the cable.
	ErrorRate float64 `json:"error_rate"`
}

// CounterStatus says how far the ports' counters can be believed.
type CounterStatus struct {
	// State is "off", "unread" until two readings can be compared, or "read".
	State string `json:"state"`
	// Read is when the last reading of the whole fabric ended, in which UnreadPorts did not answer.
	Read        *time.Time `json:"read,omitempty"`
	UnreadPorts int        `json:"unread_ports"`
}
