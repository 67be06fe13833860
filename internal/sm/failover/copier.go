// Package failover is what one weft leaves for the next: it makes the sections that standbys copy, reads them
// back for a new master, and says what is amiss with the copies.
package failover

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"weft/internal/ib"
	"weft/internal/replica"
	"weft/internal/sm/health"
	"weft/internal/store"
	"weft/internal/subnet"
)

const (
	// maxLate keeps a summary small. With more, every port counts as late.
	maxLate = 256
	// restFactor leaves a fifth of one processor to making sections, during a storm of joins.
	restFactor = 4
)

// Registry is the SA's.
type Registry interface {
	Version() uint64
	Copy(withSecrets bool) (text []byte, omitted []ib.GUID)
}

// History has the sections Links and Events.
type History interface {
	// Version differs when Copy does.
	Version(kind replica.Kind) uint64
	Copy(kind replica.Kind) []byte
}

// Offer is what a master has to copy after a sweep.
type Offer struct {
	// View is nil unless this manager is the master.
	View   *subnet.View
	Health []health.Run
	// Secrets may travel. Asked says that each port has been told to register with this master.
	Secrets, Asked bool
}

// Copier makes a master's sections off its loop, and only while there is a weft to take them.
type Copier struct {
	exchange *replica.Exchange
	woken    chan struct{}
	freezes  chan chan struct{}

	// mu guards these, and is held while they are published.
	mu    sync.Mutex
	offer Offer
	// hasPeers says that sections are on offer, and frozen that they stay as they are.
	hasPeers, frozen bool
	// late has the ports that have registered since the registry's section was made, and since has those since the next was begun.
	late, since map[ib.GUID]bool

	// The rest is Run's: what the sections were made of.
	sections map[replica.Kind]*replica.Section
	made     Offer
	version  uint64
	omitted  []ib.GUID
	model    replica.Model
	history  History
	versions map[replica.Kind]uint64
}

// NewCopier offers nothing.
func NewCopier(exchange *replica.Exchange) *Copier {
	return &Copier{exchange: exchange, woken: make(chan struct{}, 1), freezes: make(chan chan struct{}), late: map[ib.GUID]bool{}, since: map[ib.GUID]bool{}}
}

// Wake is for a change of the History.
func (c *Copier) Wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

// Offer follows each sweep, and ends a Freeze. Nothing that it refers to may change.
func (c *Copier) Offer(offer Offer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offer, c.frozen = offer, false
	c.Wake()
}

// Registered tells the standbys at once which port's registrations they lack, as a section takes a while.
func (c *Copier) Registered(port ib.GUID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.hasPeers {
		return
	}
	if c.Wake(); len(c.since) <= maxLate {
		c.since[port] = true
	}
	if !c.late[port] && len(c.late) <= maxLate {
		c.late[port] = true
		c.exchange.Publish(func(s *replica.Summary, _ map[replica.Kind]*replica.Section) { c.describeLate(s) })
	}
}

func (c *Copier) describeLate(s *replica.Summary) {
	if s.Late, s.Incomplete = nil, len(c.late) > maxLate || c.offer.View != nil && !c.offer.Asked; !s.Incomplete {
		s.Late = slices.Sorted(maps.Keys(c.late))
	}
}

// Freeze brings the sections up to date, and makes no more until the next Offer, so that a successor can catch up.
func (c *Copier) Freeze(ctx context.Context) {
	done := make(chan struct{})
	select {
	case c.freezes <- done:
		<-done
	case <-ctx.Done():
	}
}

// Run makes sections until ctx ends. history may be nil.
func (c *Copier) Run(ctx context.Context, registry Registry, history History) {
	c.history, c.versions = history, map[replica.Kind]uint64{}
	var frozen chan struct{}
	for {
		states, changed := c.exchange.States()
		began := time.Now()
		c.update(registry, slices.ContainsFunc(states, func(s replica.State) bool { return !s.Heard.IsZero() }), frozen != nil)
		if frozen != nil {
			close(frozen)
		}
		select {
		case frozen = <-c.freezes:
			continue
		case <-time.After(restFactor * time.Since(began)):
		}
		select {
		case <-ctx.Done():
			return
		case frozen = <-c.freezes:
			continue
		case <-c.woken:
		case <-changed:
		}
		frozen = nil
	}
}

var copied = []replica.Kind{replica.Registry, replica.LIDs, replica.Health, replica.Routes, replica.Fabric, replica.Links, replica.Events}

func (c *Copier) update(registry Registry, hasPeers, freeze bool) {
	c.mu.Lock()
	offer, wasFrozen := c.offer, c.frozen
	c.hasPeers, c.frozen = hasPeers, c.frozen || freeze
	clear(c.since)
	c.mu.Unlock()
	if wasFrozen || c.sections == nil && (offer.View == nil || !hasPeers) {
		return
	}
	if offer.View == nil || !hasPeers {
		c.sections, c.made, c.model = nil, Offer{}, replica.Model{}
	} else {
		c.makeSections(registry, offer)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// After a handover the list stays for the successor.
	if offer.View != nil {
		c.late = maps.Clone(c.since)
		for _, port := range c.omitted[:min(len(c.omitted), maxLate+1)] {
			c.late[port] = true
		}
	}
	c.exchange.Publish(func(s *replica.Summary, sections map[replica.Kind]*replica.Section) {
		c.describeLate(s)
		for _, kind := range copied {
			if sections[kind] = c.sections[kind]; sections[kind] == nil {
				delete(sections, kind)
			}
		}
	})
}

func (c *Copier) makeSections(registry Registry, offer Offer) {
	view, was := offer.View, c.made.View
	if was == nil {
		c.sections, was = map[replica.Kind]*replica.Section{}, &subnet.View{}
	}
	setText := func(kind replica.Kind, text []byte) { c.sections[kind] = replica.NewText(text, c.sections[kind]) }
	if version := registry.Version(); version != c.version || offer.Secrets != c.made.Secrets || c.made.View == nil {
		var text []byte
		text, c.omitted = registry.Copy(offer.Secrets)
		c.version, c.omitted = version, slices.Compact(slices.Sorted(slices.Values(c.omitted)))
		setText(replica.Registry, text)
	}
	if c.made.View == nil || !slices.Equal(offer.Health, c.made.Health) {
		setText(replica.Health, appendLines(nil, offer.Health))
	}
	for _, kind := range []replica.Kind{replica.Links, replica.Events} {
		if c.history == nil {
			break
		}
		if version := c.history.Version(kind); version != c.versions[kind] || c.sections[kind] == nil {
			c.versions[kind] = version
			setText(kind, c.history.Copy(kind))
		}
	}
	if c.made = offer; view == was {
		return
	}
	if was.Snapshot == nil || !maps.Equal(view.LIDMap, was.LIDMap) {
		setText(replica.LIDs, store.FormatLIDs(view.LIDMap))
	}
	if view.Routes != was.Routes {
		setText(replica.Routes, formatRoutes(view.Routes.ForSuccessor()))
	}
	c.sections[replica.Fabric] = c.model.Section(view.Snapshot)
}
