// Package apply writes the difference between a plan and a fabric to the
// devices, in a safe order. It updates the fabric with what they confirm, and
// with nothing else.
package apply

import (
	"iter"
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
	// declined has each port's list, by node GUID and number, and refusals each distinct list once.
	declined map[ib.GUID][]*refusal
	refusals map[refusal]*refusal
	// bounces counts the times that an adapter's link was taken down since it was last Active.
	bounces map[ib.NodePort]int
	// training says until when a port is expected back from being taken down.
	training map[ib.NodePort]time.Time
	// registered holds the ports whose clients were told to register with this manager.
	registered   map[ib.NodePort]bool
	vportClients map[ib.NodePort]vportClients
	// predecessor is the LID of the master whose registrations this one has inherited, or zero.
	predecessor ib.LID
	// aliased has the length of the GUID table that a port was last given. It may keep that while it is away.
	aliased map[ib.NodePort]int
	// withoutMFT holds port 0 of each switch that has refused its MFT since it last booted.
	withoutMFT map[ib.NodePort]bool
	// withoutMKey holds the ports that have declined their M_Key settings.
	withoutMKey fabric.PortSet
}

// NewWriter writes through client.
func NewWriter(client *smp.Client) *Writer {
	return &Writer{
		client:       client,
		declined:     map[ib.GUID][]*refusal{},
		refusals:     map[refusal]*refusal{},
		bounces:      map[ib.NodePort]int{},
		training:     map[ib.NodePort]time.Time{},
		registered:   map[ib.NodePort]bool{},
		vportClients: map[ib.NodePort]vportClients{},
		aliased:      map[ib.NodePort]int{},
		withoutMFT:   map[ib.NodePort]bool{},
		withoutMKey:  fabric.PortSet{},
	}
}

// BeginTerm is for a manager that has become master: no client is registered with it.
func (w *Writer) BeginTerm() {
	clear(w.registered)
	clear(w.vportClients)
	w.predecessor = 0
}

// Inherit follows it if the last master's registrations have been taken over. The clients of that master's ports need not register again.
func (w *Writer) Inherit(f *fabric.Fabric, predecessor ib.LID) {
	w.predecessor = predecessor
	for id, p := range f.AllPorts() {
		if p.IsEnd && f.InUse(id) && p.Info.MasterSMLID == predecessor {
			w.registered[f.NameOf(id)], w.vportClients[f.NameOf(id)] = true, vportClients{all: true}
		}
	}
}

// Unregister makes the next round tell a port's clients to register again.
func (w *Writer) Unregister(f *fabric.Fabric, id fabric.PortID) { w.unregister(f.NameOf(id)) }

// Round is one sweep's writing. Its steps go in this order: Settings, VPorts, Keys, FDR10, VLTables,
// ActivateInterSwitchLinks, Routes, Aliases, Multicast, ActivateEnds, ActivateVPorts, ReportDeclined. Their errors are the context's; what
// goes wrong on a device is added to the faults, and holds up nothing else.
type Round struct {
	*Writer
	// Scope is the ports that its steps look at. Routes and Multicast go by their plans instead.
	Scope  fabric.Scope
	fabric *fabric.InForce
	faults *fault.List
	// notKept gathers this round's declined values by field, to report each field once.
	notKept map[string]notKept
	// partitioned says that the policy keeps some ports apart.
	partitioned bool
	// rekeyed has the ports with vports whose physical P_Key table has been written, and vportsFailed those that have a fault.
	rekeyed, vportsFailed fabric.PortSet
	// unsureVPorts may hold other P_Keys than the fabric has.
	unsureVPorts map[fabric.Endpoint]bool
	// Outdated says that a switch has turned out to lack something that the routes were planned with.
	Outdated bool
}

// Begin starts a round on f.
func (w *Writer) Begin(f *fabric.InForce, scope fabric.Scope, faults *fault.List) *Round {
	return &Round{
		Writer: w, Scope: scope, fabric: f, faults: faults, notKept: map[string]notKept{},
		rekeyed: fabric.PortSet{}, vportsFailed: fabric.PortSet{}, unsureVPorts: map[fabric.Endpoint]bool{},
	}
}

// attempts is how often one round makes a write that goes unanswered, each with its own retries.
const attempts = 2

func (r *Round) ports() iter.Seq2[fabric.PortID, *fabric.Port] { return r.fabric.PortsIn(r.Scope) }
