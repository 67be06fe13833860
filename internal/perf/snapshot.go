package perf

import (
	"slices"
	"time"

	"weft/internal/ib"
)

// Port is what is known of one port's counters.
type Port struct {
	ib.NodePort
	// Kept are the counters that the device keeps.
	Kept Set
	// Full are those that had stopped at their largest value when last read, so that their totals no longer rise.
	Full Set
	// Erroring says that an error counter has risen in the last five minutes, or the last two intervals if that is longer.
	Erroring bool
	// Stale says that the last attempt to read the port failed, or that it has gone.
	Stale bool
	// Read is when it last answered.
	Read time.Time
	// Totals start with what the device held when it was first read. They fall only in Manager.Read with Clear.
	Totals [NumCounters]uint64
	// The rates are in bytes a second, between the last two readings. They are zero while the port is Stale.
	SendRate, ReceiveRate float64
}

// Errors is the sum of the error counters.
func (p *Port) Errors() (sum uint64) {
	for _, total := range p.Totals[:NumErrors] {
		sum += total
	}
	return sum
}

// Snapshot is the outcome of a reading. Nothing in it changes once it is published.
type Snapshot struct {
	// Ports are those that have ever answered, in order of node and number.
	Ports []Port
	Stats
}

// Stats count the performance manager's own work since it started.
type Stats struct {
	// Sweeps counts readings of the whole fabric. The last Ended then, Took so long, and could not read Unread ports.
	Sweeps uint64
	Ended  time.Time
	Took   time.Duration
	Unread int
	// Requests were sent, and Failures of them were refused or not answered.
	Requests, Failures uint64
	// Saturations counts counters found at their largest value, where counts were lost.
	Saturations uint64
}

// Find is nil for a port that has never been read, and in a nil Snapshot.
func (s *Snapshot) Find(node ib.GUID, num ib.PortNum) *Port {
	if s == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(s.Ports, ib.NodePort{Node: node, Port: num}, func(p Port, key ib.NodePort) int { return p.Compare(key) })
	if !found {
		return nil
	}
	return &s.Ports[i]
}
