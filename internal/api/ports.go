package api

import "time"

// LocalPort is one of this host's, with the manager on it.
type LocalPort struct {
	GUID string `json:"guid"`
	// Name is such as "mlx5_0 port 1".
	Name string `json:"name"`
	// State is as in Status.
	State string `json:"state"`
	Up    bool   `json:"up"`
	// Subnet is the same for the ports that last saw each other's managers: it is the lowest of their GUIDs. It is empty if not known.
	Subnet string `json:"subnet"`
	// Default marks the port that gets the requests which name none. With several subnets, no port does.
	Default bool `json:"default"`
	// Error says why the port is out of service, and Since from when.
	Error string    `json:"error,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// Failed is the state of a port whose manager has ended, or could not start.
const Failed = "failed"

// PartitionExport is a partitions.conf for OpenSM.
type PartitionExport struct {
	Text string `json:"text"`
	// Notes say what the file cannot express.
	Notes []string `json:"notes"`
}
