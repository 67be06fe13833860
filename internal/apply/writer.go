// Package apply writes the difference between a plan and a fabric to the
// devices, in a safe order. It updates the fabric with what they confirm, and
// with nothing else.
package apply

import (
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp"
)

// Writer remembers from sweep to sweep what cannot be read from the devices.
// The loop's goroutine owns it.
type Writer struct {
	// NoReregister keeps ClientReregister clear.
	NoReregister bool

	client *smp.Client
	// declined has each port's list, and refusals each distinct list once.
	declined map[portKey]*refusal
	refusals map[refusal]*refusal
	// bounces counts the times that an adapter's link was taken down since it was last Active.
	bounces map[portKey]int
	// training says until when a port is expected back from being taken down.
	training map[portKey]time.Time
	// registered holds the ports whose clients were told to register with this manager.
	registered map[portKey]bool
	// aliased has the length of the GUID table that a port was last given. It may keep that while it is away.
	aliased map[portKey]int
	// withoutMFT holds port 0 of each switch that has refused its MFT since it last booted.
	withoutMFT map[portKey]bool
}

// portKey names a port across sweeps, whose indexes differ.
type portKey struct {
	node ib.GUID
	num  ib.PortNum
}

// NewWriter writes through client.
func NewWriter(client *smp.Client) *Writer {
	return &Writer{
		client:     client,
		declined:   map[portKey]*refusal{},
		refusals:   map[refusal]*refusal{},
		bounces:    map[portKey]int{},
		training:   map[portKey]time.Time{},
		registered: map[portKey]bool{},
		aliased:    map[portKey]int{},
		withoutMFT: map[portKey]bool{},
	}
}

// BeginTerm is for a manager that has become master: no client is registered with it.
func (w *Writer) BeginTerm() { clear(w.registered) }

// Unregister makes the next round tell a port's clients to register again.
func (w *Writer) Unregister(f *fabric.Fabric, id fabric.PortID) { delete(w.registered, keyOf(f, id)) }

// Round is one sweep's writing. Its steps go in this order: Settings, FDR10, VLs,
// ActivateTrunks, Routes, Aliases, Multicast, ActivateEnds, ReportDeclined. Their errors are the context's; what
// goes wrong on a device is added to the faults, and holds up nothing else.
type Round struct {
	*Writer
	fabric *fabric.Fabric
	faults *fault.List
	// notKept gathers this round's declined values by field, to report each field once.
	notKept map[string]notKept
	// partitioned says that the policy keeps some ports apart.
	partitioned bool
	// Outdated says that a switch has turned out to lack something that the routes were planned with.
	Outdated bool
}

// Begin starts a round on f.
func (w *Writer) Begin(f *fabric.Fabric, faults *fault.List) *Round {
	return &Round{Writer: w, fabric: f, faults: faults, notKept: map[string]notKept{}}
}

// attempts is how often one round makes a write that goes unanswered, each with its own retries.
const attempts = 2

func keyOf(f *fabric.Fabric, id fabric.PortID) portKey {
	return portKey{f.NodeOf(id).Info.NodeGUID, f.Ports[id].Num}
}

func (r *Round) key(id fabric.PortID) portKey { return keyOf(r.fabric, id) }
