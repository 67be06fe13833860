// Package operate is the api.Backend of a running manager.
package operate

import (
	"context"
	"io"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/config"
	"weft/internal/events"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/subnet"
)

// Options are what a Backend is made of.
type Options struct {
	// Manager is best given before it runs, so that no event is missed.
	Manager *sm.Manager
	// Load reads the configuration again. Without it, a reload is refused.
	Load func() (config.Config, fault.List, error)
	// Simulator is the name of the one that the port is on, or empty.
	Simulator string
	// History is the folder for the events and for what should be there. Without it, they last as long as the process.
	History string
}

// Backend implements api.Backend.
type Backend struct {
	Options
	started time.Time
	history history
	turns   turns
	answers jobAnswers
	clinic  clinic
	plan    planCheck
}

var _ api.Backend = (*Backend)(nil)

// New starts to record the manager's events.
func New(options Options) *Backend {
	b := &Backend{Options: options, started: time.Now(), turns: turns{busy: map[entry]chan struct{}{}}}
	b.history.archive.ledger, b.history.archive.folder = &b.history.ledger, events.Folder{Log: &b.history.log, Dir: options.History}
	// A failure is an alarm.
	_ = b.history.archive.store(options.Manager.Settings().History, false)
	options.Manager.KeepHistory(historyTasks{b})
	options.Manager.Listen(func(event subnet.Event) { b.history.log.Post(describe(event, b.names())) })
	options.Manager.Watch(b.record)
	options.Manager.Listen(func(event subnet.Event) {
		if _, isReload := event.(subnet.Reloaded); isReload {
			b.wakePlanCheck()
		}
	})
	options.Manager.Watch(func(*sm.Status) { b.wakePlanCheck() })
	return b
}

func (b *Backend) names() inspect.Names { return b.Manager.Settings().NodeNames }

// inspect is the published view, or an error that names the master.
func (b *Backend) inspect() (*inspect.Subnet, error) {
	view := b.Manager.Seen()
	if view == nil {
		return nil, b.noView()
	}
	if view.Observed != nil {
		// A standby knows what was asked for from its copy.
		view = new(*view)
		view.Intent.Disabled = b.Manager.Intent().Disabled
	}
	s := &inspect.Subnet{View: view, Names: b.names(), Down: b.narrator(&view.View).downLinks(b.history.ledger.Down(&view.View))}
	addDisabled(s, b.Manager.Intent())
	return s, nil
}

func (b *Backend) notMaster() error {
	status := b.Status()
	if b.Manager.Watching {
		return api.Errorf(api.NotMaster, "this weft only watches, and changes nothing; that is for the subnet's master")
	}
	for _, m := range status.Managers {
		switch {
		case m.IsSelf || m.State != ib.SMMaster.String():
		case status.State == m.State:
			return api.Errorf(api.NotMaster, "this manager waits for a second master, on %s (%s), to hand over; see weft status", inspect.EndName(m.End), m.Node)
		default:
			return api.Errorf(api.NotMaster, "this manager is %s; the master is on %s (%s)", status.State, inspect.EndName(m.End), m.Node)
		}
	}
	if status.State == ib.SMMaster.String() {
		return api.Errorf(api.Unavailable, "the subnet is still being brought up; see weft status")
	}
	return api.Errorf(api.NotMaster, "this manager is %s, and knows of no master; see weft status", status.State)
}

// annotator adds to a link what the view does not have. from is fabric.NoPort for a link that is down.
func (b *Backend) annotator(*inspect.Subnet) func(link *api.Link, from fabric.PortID) {
	counters := b.Manager.Counters()
	asked := b.Manager.Intent()
	return func(link *api.Link, _ fabric.PortID) {
		addCounters(link, counters)
		markDrained(link, asked)
		markDisabled(link, asked)
	}
}

// Nodes implements api.Backend.
func (b *Backend) Nodes(text string) ([]api.Node, error) {
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	nodes := s.ListNodes(text)
	markDisabledPorts(nodes, b.Manager.Intent())
	return nodes, nil
}

// Node implements api.Backend.
func (b *Backend) Node(name string) (api.Node, error) {
	s, err := b.inspect()
	if err != nil {
		return api.Node{}, err
	}
	place, err := s.Locate(name)
	if err != nil {
		return api.Node{}, err
	}
	node := s.DescribeNode(place.Node)
	node.NamedVPort = inspect.VPortName(s.Fabric, place.Endpoint())
	var unknown []unknownPort
	for i := range node.Ports {
		port := &node.Ports[i]
		if port.State == api.UnknownState {
			unknown = append(unknown, unknownPort{api.End{Node: node.GUID, Port: port.Number}, &port.State, &port.Subnet})
		}
		if place.VPort == 0 && (place.Port == fabric.NoPort || int(s.Port(place.Port).Num) == port.Number) {
			node.NamedPorts = append(node.NamedPorts, port.Number)
		}
	}
	b.readUnknown(context.Background(), s, unknown)
	nodes := []api.Node{node}
	markDisabledPorts(nodes, b.Manager.Intent())
	return nodes[0], nil
}

// Search implements api.Backend.
func (b *Backend) Search(text string) (api.Matches, error) {
	s, err := b.inspect()
	if err != nil {
		return api.Matches{}, err
	}
	return s.Search(text), nil
}

// Links implements api.Backend.
func (b *Backend) Links(filter api.LinkFilter) ([]api.Link, error) {
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	if filter.Measured {
		return b.erroringLinks(func() ([]api.Link, error) { return b.listLinks(s, filter) })
	}
	return b.listLinks(s, filter)
}

func (b *Backend) listLinks(s *inspect.Subnet, filter api.LinkFilter) ([]api.Link, error) {
	annotate := b.annotator(s)
	if filter.Since.IsZero() {
		return s.ListLinks(filter, annotate)
	}
	b.countErrors()
	return s.ListLinks(filter, func(link *api.Link, from fabric.PortID) {
		annotate(link, from)
		b.addRecord(link, filter.Since)
	})
}

// Path implements api.Backend.
func (b *Backend) Path(from, to string, key ib.PKey) (api.Path, error) {
	s, err := b.inspect()
	if err != nil {
		return api.Path{}, err
	}
	if s.Observed != nil {
		return b.observedPath(s, from, to, key)
	}
	return s.Path(from, to, key, b.annotator(s))
}

// Groups implements api.Backend.
func (b *Backend) Groups() ([]api.Group, error) {
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	if s.Observed != nil {
		return s.HeldGroups()
	}
	return s.ListGroups(b.Manager.SA().Groups()), nil
}

// Topology implements api.Backend.
func (b *Backend) Topology(w io.Writer, format string) error {
	s, err := b.inspect()
	if err != nil {
		return err
	}
	s.Missing = b.narrator(&s.View.View).missing(b.history.ledger.Down(&s.View.View))
	return s.Export(w, format)
}
