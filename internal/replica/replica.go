// Package replica copies a master's state to the other wefts of its subnet, over the fabric.
//
// Each manager offers a Summary, which names sections of state, and each section is a tree of blobs that are named by their
// content. A manager fetches what it lacks with Gets of SMInfo, by directed route. So it believes only answers from a port that
// its own discovery has vetted, and needs no LID, route or P_Key for that. Nobody is ever sent a Set.
package replica

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/transport"
)

// MaxPeers is how many other managers are copied to or from.
const MaxPeers = 8

// Kind names a section.
type Kind string

// The kinds.
const (
	Intent   Kind = "intent"
	Keys     Kind = "keys"
	Registry Kind = "registry"
	LIDs     Kind = "lids"
	Health   Kind = "health"
	Routes   Kind = "routes"
	Fabric   Kind = "fabric"
	Links    Kind = "links"
	Events   Kind = "events"
	// Neighbors says whose M_Key each link needs.
	Neighbors Kind = "neighbors"
)

// kinds are in the order in which they are fetched. A manager passes over those that it does not know.
var kinds = []Kind{Intent, Keys, Neighbors, Registry, LIDs, Health, Routes, Fabric, Links, Events}

// Summary is what a manager says of itself to the others.
type Summary struct {
	// Master says that all sections are worth a copy. Of another manager only the intent is.
	Master bool `json:"master,omitempty"`
	// Policy has a value or a checksum for each thing in which managers should agree.
	Policy map[string]string `json:"policy,omitempty"`
	// Version is the intent's. Shared says that etcd holds it.
	Version uint64 `json:"version,omitempty"`
	Shared  bool   `json:"shared,omitempty"`
	// InForce is the version that the ports hold. It is zero while that is not known, or they go by more than it and the files.
	InForce uint64 `json:"in_force,omitempty"`
	// Plain says that the partitions in force are the file's and the intent's.
	Plain bool `json:"plain,omitempty"`
	// Virtual says that some port has virtualization on.
	Virtual bool `json:"virtual,omitempty"`
	// Late are the ports that have registered something which the registry's section lacks. Incomplete says that any port may have.
	Late       []ib.GUID `json:"late,omitempty"`
	Incomplete bool      `json:"incomplete,omitempty"`
	// Told says that a master has given every port its LID.
	Told bool `json:"told,omitempty"`
	// KeepsHistory says that as a master it offers Links and Events. LastEvent is a standby's last ID, while that is beyond its master's.
	KeepsHistory bool   `json:"keeps_history,omitempty"`
	LastEvent    uint64 `json:"last_event,omitempty"`

	// Sections are those on offer, and Has those that it has of the master's.
	Sections map[Kind]Ref `json:"sections,omitempty"`
	Has      map[Kind]Ref `json:"has,omitempty"`
}

// Peer is a manager that would be allowed to take over, and the way to it.
type Peer struct {
	GUID  ib.GUID
	Name  string
	Route mad.Route
	// MKey is that of its port, if it showed one.
	MKey ib.MKey
	// Map is for detours. It must not change.
	Map smp.Map
}

// Contact says how far an exchange with a peer has come.
type Contact uint8

// The contacts.
const (
	// Unasked has not answered yet, nor failed to.
	Unasked Contact = iota
	// Foreign answers, and takes no copy: it is OpenSM, or a weft that copies in another way or not at all.
	Foreign
	// Refusing is a weft that has not vetted this manager, or whose answers make no sense.
	Refusing
	Silent
	Reached
)

// State is what is known of a peer. Nothing that it refers to changes.
type State struct {
	GUID    ib.GUID
	Name    string
	Contact Contact
	// Summary is the last, and Led the last in which it was the master.
	Summary, Led Summary
	// Sections are the last of each kind that were fetched whole.
	Sections map[Kind]*Section
	// Heard is when Summary was last known to be current. Outdated says that there has been a sign of a newer one since.
	Heard    time.Time
	Outdated bool
	// Since is when Contact last changed, and Behind since when the peer has lacked this manager's intent, or zero.
	Since, Behind time.Time
}

// Has reports whether the copy of a section is the one that the peer last offered as the master.
func (s *State) Has(kind Kind) bool {
	return s.Sections[kind] != nil && s.Sections[kind].Ref() == s.Led.Sections[kind]
}

// Options connect an Exchange to its manager.
type Options struct {
	// Requesters are MaxPeers of them. The Exchange owns them.
	Requesters []*transport.Requester
	// Self is the manager's port GUID, which is known before there are peers.
	Self func() ib.GUID
	// MKeys are those that a peer's port may have, the likeliest first. Any goroutine calls it.
	MKeys func(peer ib.GUID) []ib.MKey
	// Knows, unless it is nil, judges the sm_key in each answer: an election cannot judge a peer that is silent to it. Any goroutine calls it.
	Knows func(ib.SMKey) bool
}

// Exchange is one manager's part. Any goroutine may use it.
type Exchange struct {
	Options
	// Changed is signalled when States or TakeStranger may differ. One goroutine takes from it.
	Changed chan struct{}
	secret  [32]byte
	started chan *link

	// mu guards the rest, and the links' shared fields.
	mu      sync.Mutex
	summary Summary
	// offered has the summary's blob, and before what was offered last, which a peer may still be fetching.
	offered, before offer
	links           map[ib.GUID]*link
	idle            []*transport.Requester
	// changed is closed, and replaced, with each change of a State.
	changed chan struct{}
	// stranger is the last weft that has asked, and is no peer.
	stranger ib.GUID
}

type offer struct {
	root     Part
	sections map[Kind]*Section
}

// New has no peers, and offers an empty summary.
func New(options Options) *Exchange {
	x := &Exchange{
		Options: options, started: make(chan *link, MaxPeers), links: map[ib.GUID]*link{}, idle: options.Requesters, changed: make(chan struct{}),
		Changed: make(chan struct{}, 1),
	}
	// It never fails.
	_, _ = rand.Read(x.secret[:])
	x.Publish(func(*Summary, map[Kind]*Section) {})
	return x
}

// Run talks to the peers until ctx ends.
func (x *Exchange) Run(ctx context.Context) {
	var links sync.WaitGroup
	defer links.Wait()
	for {
		select {
		case l := <-x.started:
			links.Go(func() { l.run(ctx) })
		case <-ctx.Done():
			return
		}
	}
}

// Publish changes what is offered, and tells the peers. edit must replace the summary's maps and lists, not change them.
func (x *Exchange) Publish(edit func(*Summary, map[Kind]*Section)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.publish(edit)
}

func (x *Exchange) publish(edit func(*Summary, map[Kind]*Section)) {
	sections := map[Kind]*Section{}
	maps.Copy(sections, x.offered.sections)
	edit(&x.summary, sections)
	x.summary.Sections = refsOf(sections)
	// Nothing in it can fail to be written.
	text, _ := json.Marshal(x.summary)
	if idOf(text) == x.offered.root.id {
		return
	}
	x.before, x.offered = x.offered, offer{NewPart(text), sections}
	for _, l := range x.links {
		l.wake()
	}
	x.notify()
}

func refsOf(sections map[Kind]*Section) map[Kind]Ref {
	refs := make(map[Kind]Ref, len(sections))
	for kind, section := range sections {
		refs[kind] = section.Ref()
	}
	return refs
}

// Offered is the summary, and a section if there is one of that kind.
func (x *Exchange) Offered(kind Kind) (Summary, *Section) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.summary, x.offered.sections[kind]
}

func (x *Exchange) notify() {
	for _, l := range x.links {
		if s := &l.state; s.Summary.Version == x.summary.Version || s.Summary.Shared && x.summary.Shared {
			s.Behind = time.Time{}
		} else if s.Behind.IsZero() {
			s.Behind = time.Now()
		}
	}
	close(x.changed)
	x.changed = make(chan struct{})
	signal(x.Changed)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// SetPeers follows each election. Of more than MaxPeers, the first count.
func (x *Exchange) SetPeers(peers []Peer) {
	x.mu.Lock()
	defer x.mu.Unlock()
	peers = peers[:min(len(peers), MaxPeers)]
	for guid, l := range x.links {
		if !slices.ContainsFunc(peers, func(p Peer) bool { return p.GUID == guid }) {
			delete(x.links, guid)
			close(l.dropped)
		}
	}
	for _, p := range peers {
		l := x.links[p.GUID]
		if l == nil {
			l = newLink(x, p)
			x.links[p.GUID] = l
			x.startIdle()
		}
		if l.peer, l.state.Name = p, p.Name; l.state.Contact != Reached && l.state.Contact != Foreign {
			l.wake()
		}
	}
	x.notify()
}

// startIdle gives the requesters that are free to links that have none.
func (x *Exchange) startIdle() {
	for _, l := range x.links {
		if last := len(x.idle) - 1; l.requester == nil && last >= 0 {
			l.requester, x.idle = x.idle[last], x.idle[:last]
			x.started <- l
		}
	}
}

// States are in order of GUID. changed is closed when they, or what is offered, may differ.
func (x *Exchange) States() (states []State, changed <-chan struct{}) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, guid := range slices.Sorted(maps.Keys(x.links)) {
		states = append(states, x.links[guid].state)
	}
	return states, x.changed
}

// State is that of one peer.
func (x *Exchange) State(guid ib.GUID) (State, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if l := x.links[guid]; l != nil {
		return l.state, true
	}
	return State{}, false
}

// Await reports whether every peer has come to meet a condition in time.
func (x *Exchange) Await(ctx context.Context, patience time.Duration, meets func(*State) bool) bool {
	timeout := time.After(patience)
	for {
		states, changed := x.States()
		if !slices.ContainsFunc(states, func(s State) bool { return !meets(&s) }) {
			return true
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// TakeStranger is the port that a request since the last call has claimed to be from, and which is no peer's, or zero.
func (x *Exchange) TakeStranger() (asked ib.GUID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	asked, x.stranger = x.stranger, 0
	return asked
}

// Wake signals Changed, for a change that the Exchange does not know of.
func (x *Exchange) Wake() { signal(x.Changed) }
