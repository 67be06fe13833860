package perf

import (
	"iter"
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
	// Erroring says that the CableCounters have risen in the last five minutes, or two intervals if that is longer, or that one is Full.
	Erroring bool
	// Stale says that the last attempt to read the port failed, or that it has gone.
	Stale bool
	// Read is when it last answered.
	Read time.Time
	// Totals start with what the device held when it was first read. They fall only in Manager.Read with Clear.
	Totals [NumCounters]uint64
	// The rates are in bytes a second, between the last two readings. They are zero while the port is Stale.
	SendRate, ReceiveRate float64
	// WaitRate and ErrorRate are the rise in a second of PortXmitWait and of the CableCounters.
	WaitRate, ErrorRate float64
	// Span is the time that the rates are taken over, or zero if there are none.
	Span time.Duration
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
	Stats
	// ports are those that have ever answered, in order of node and number.
	ports             []entry
	epoch, quietSince time.Time
}

type entry struct {
	ib.NodePort
	fields string
}

// Len counts the ports. Like All and Find, it takes a nil Snapshot.
func (s *Snapshot) Len() int {
	if s == nil {
		return 0
	}
	return len(s.ports)
}

// All yields the ports that have ever answered, in order of node and number.
func (s *Snapshot) All() iter.Seq2[int, Port] {
	return func(yield func(int, Port) bool) {
		for i := 0; i < s.Len() && yield(i, s.at(i)); {
			i++
		}
	}
}

func (s *Snapshot) at(i int) Port {
	a := packed{fields: s.ports[i].fields}.unpack(s.ports[i].NodePort, s.epoch)
	return a.port(s.quietSince)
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
	i, found := slices.BinarySearchFunc(s.ports, ib.NodePort{Node: node, Port: num}, func(p entry, key ib.NodePort) int { return p.Compare(key) })
	if !found {
		return nil
	}
	return new(s.at(i))
}
