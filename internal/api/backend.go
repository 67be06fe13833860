package api

import (
	"context"
	"fmt"
	"io"
	"time"

	"weft/internal/ib"
)

// Backend is a running manager. Any goroutine may call it.
//
// A node is named by its name, description, node or port GUID, or "lid:N" or a bare LID, and a port by that and ":PORT".
type Backend interface {
	Status() Status
	// Nodes lists those whose name, description or GUID has the text in it, whatever its case.
	Nodes(text string) ([]Node, error)
	Node(name string) (Node, error)
	// Search also finds ports, and nodes that have gone.
	Search(text string) (Matches, error)
	Links(filter LinkFilter) ([]Link, error)
	// Path takes a P_Key of zero for whichever the SA would choose.
	Path(from, to string, key ib.PKey) (Path, error)
	Partitions() ([]Partition, error)
	ExportPartitions() (PartitionExport, error)
	Groups() ([]Group, error)
	// Counters are those of a node or a port, or of all for "".
	Counters(name string) ([]Counters, error)
	// Inventory asks the devices, unless it has lately. It waits for them for some seconds at most.
	Inventory(ctx context.Context, filter InventoryFilter) (Inventory, error)
	Hosts(ctx context.Context, filter HostFilter) ([]Host, error)
	// Top has its links read more often for a few seconds, at a pace that no caller can raise. It does not wait for that.
	Top(filter TopFilter) (Top, error)
	Drains() ([]Drain, error)
	// DisabledPorts has those that weft keeps disabled, and then those that something else has disabled.
	DisabledPorts() ([]SwitchPort, error)
	Copies() ([]Copy, error)
	// Jobs has the oldest first.
	Jobs() ([]Job, error)
	// Diagnosis goes by what is known already, and sends nothing.
	Diagnosis() (Diagnosis, error)
	Wiring() (Wiring, error)
	// Cabling compares the fabric with the plan that the configuration names.
	Cabling() (Cabling, error)
	// Topology writes one of TopologyFormats.
	Topology(w io.Writer, format string) error
	Events(filter EventFilter) (EventPage, error)
	// Missing takes text as Nodes does.
	Missing(text string) ([]Missing, error)
	// Forget stops missing the nodes that a name stands for and the links at them, or everything for "".
	Forget(name string) (Forgotten, error)

	// DryRun says what a change would do, or gives its refusal. It changes nothing.
	DryRun(ctx context.Context, change Change) (Preview, error)

	// These return when the change is in force, and say what they did.

	// Sweep looks at the whole fabric, and with reroute makes a full routing.
	Sweep(ctx context.Context, reroute bool) (Sweep, error)
	// Look has a watcher or a standby read everything anew. A master has nothing to do.
	Look(ctx context.Context) (Sweep, error)
	// Examine reads all counters and firmware, with Gets, and is then Diagnosis.
	Examine(ctx context.Context) (Diagnosis, error)
	// Reload returns the configuration's warnings.
	Reload(ctx context.Context) ([]Alarm, error)
	// SetPriority waits for any handover that follows.
	SetPriority(ctx context.Context, priority int) error
	// Settle also forgets the managers that are gone, and the conflicts of merges.
	Settle(ctx context.Context, keep string) error
	// ReadCounters has the performance manager read now. With reset, the totals of a node or port, or all for "", start again.
	ReadCounters(ctx context.Context, name string, reset bool) error
	Drain(ctx context.Context, name, reason string) (Drain, error)
	// Undrain returns the drain that it has ended.
	Undrain(ctx context.Context, name string) (Drain, error)
	// SetPort also waits up to a minute for a link that it has reason to expect.
	SetPort(ctx context.Context, request PortRequest) (PortOutcome, error)
	AddJob(ctx context.Context, request JobRequest) (JobOutcome, error)
	// RemoveJob returns the job that it has ended.
	RemoveJob(ctx context.Context, name string) (Job, error)
	// Accept forgets the copies behind a switch port, and returns them.
	Accept(ctx context.Context, name string) ([]Copy, error)
	AddToPartition(ctx context.Context, key ib.PKey, change PartitionChange) (PartitionOutcome, error)
	// SetPartition replaces the API's part of it.
	SetPartition(ctx context.Context, key ib.PKey, whole PartitionChange) (PartitionOutcome, error)
	// RemoveFromPartition takes members out of the API's part of it, or with nil takes all of that part away.
	RemoveFromPartition(ctx context.Context, key ib.PKey, members []ib.GUID) (PartitionOutcome, error)
}

// TopologyFormats has the default first.
var TopologyFormats = []string{"ibnetdiscover", "dot", "slurm", "slurm-block", "slurm-yaml"}

// LinkFilter picks the links that have any of the conditions that are set, or all if none is.
type LinkFilter struct {
	// Node, if set, keeps to the links of that node or port.
	Node                                    string
	Down, Slow, Erroring, Drained, Disabled bool
	// Measured has the counters read first, if that is quick, and refuses to give an empty list without any.
	Measured bool
	// Since picks the links that have had a loss or errors since then, and gives each its Record. The worst come first.
	Since time.Time
}

// Kind is the class of an Error.
type Kind string

// The kinds.
const (
	Invalid  Kind = "invalid"
	NotFound Kind = "not-found"
	// NotMaster is from a manager that is not in charge. The text names the one that is.
	NotMaster Kind = "not-master"
	// Conflict is a change that cannot be made as things are, or a feature that is off.
	Conflict Kind = "conflict"
	// Unavailable is a change that could not be stored, or has not reached every port.
	Unavailable Kind = "unavailable"
)

// Error is a Backend's refusal.
type Error struct {
	Kind Kind   `json:"kind"`
	Text string `json:"error"`
}

func (e *Error) Error() string { return e.Text }

// Errorf is an Error, with text in the manner of fmt.Sprintf.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Text: fmt.Sprintf(format, args...)}
}
