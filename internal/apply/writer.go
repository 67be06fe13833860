// Package apply writes the difference between a plan and a fabric to the
// devices, in a safe order. It updates the fabric with what they confirm, and
// with nothing else.
package apply

import (
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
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
	}
}

// BeginTerm is for a manager that has become master: no client is registered with it.
func (w *Writer) BeginTerm() { clear(w.registered) }

// Unregister makes the next round tell a port's clients to register again.
func (w *Writer) Unregister(f *fabric.Fabric, id fabric.PortID) { delete(w.registered, keyOf(f, id)) }

// Round is one sweep's writing. Its steps go in this order: Settings, FDR10, Lanes,
// ActivateTrunks, Routes, Aliases, Multicast, ActivateEnds, ReportDeclined. Their errors are the context's; what
// goes wrong on a device is added to the faults, and holds up nothing else.
type Round struct {
	*Writer
	fabric *fabric.Fabric
	faults *fault.List
	// notKept gathers this round's declined values by field, to report each field once.
	notKept map[string]notKept
	// lacksLesser marks the ports that get some of their settings when they are armed.
	lacksLesser []bool
	settings    *plan.Settings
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

// setPort writes a PortInfo. A failed Set may have worked all the same, or
// have failed because an earlier try did, so then the port is read again.
// done gets the Set's error, and judges by what the port now holds.
func (r *Round) setPort(id fabric.PortID, set *mad.PortInfo, done func(error)) {
	p, modifier := &r.fabric.Ports[id], r.fabric.PortInfoModifier(id)
	r.client.Set(p.Route, modifier, set, func(setErr error) {
		if setErr == nil {
			p.Observe(set)
			done(nil)
			return
		}
		r.client.Get(p.Route, modifier, set, func(err error) {
			if err == nil {
				p.Observe(set)
			}
			done(setErr)
		})
	})
}
