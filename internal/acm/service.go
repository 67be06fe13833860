package acm

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/acm/files"
	"weft/internal/acm/wire"
	"weft/internal/fault"
	"weft/internal/heartbeat"
	"weft/internal/ib"
	"weft/internal/transport"
)

const (
	// Without verbs a process gets no port events, so the ports are looked at this often, and every so many times thoroughly.
	pollInterval = time.Second
	thoroughPoll = 60
	// lookGap is the least pause between the thorough looks that clients can cause.
	lookGap = time.Second
)

// Options are what a Service is made of.
type Options struct {
	files.Options
	AddressList files.AddressList
	Host        Host
	// Hostname names the ports if there is no address file.
	Hostname string
	Log      *slog.Logger
	// Heartbeat may be nil.
	Heartbeat *heartbeat.Heartbeat
}

// Service resolves addresses and paths.
type Service struct {
	options Options
	listed  atomic.Pointer[files.AddressList]
	view    atomic.Pointer[view]
	total   counters
	seats   seats
	// looks carries requests for a thorough look. The loop closes each channel when it has looked, or will not.
	looks chan chan struct{}
	// reloaded says that book has changed.
	reloaded chan struct{}

	// The loop owns the rest.
	ports      map[transport.PortName]*openPort
	counts     map[endpointName]*counters
	interfaces []Interface
	faults     *fault.Log
	// shown is the last line that the log got about each port.
	shown     map[transport.PortName]string
	preloaded map[transport.PortName]bool
	tasks     sync.WaitGroup
}

type openPort struct {
	*port
	close context.CancelFunc
}

type endpointName struct {
	transport.PortName
	partition ib.PKey
}

// New returns a service that has not started.
func New(options Options) *Service {
	s := &Service{
		options: options, looks: make(chan chan struct{}), reloaded: make(chan struct{}, 1), faults: fault.NewLog(options.Log),
		ports: map[transport.PortName]*openPort{}, counts: map[endpointName]*counters{},
		shown: map[transport.PortName]string{}, preloaded: map[transport.PortName]bool{},
	}
	s.listed.Store(&options.AddressList)
	s.view.Store(&view{})
	return s
}

// Reload replaces the addresses that files gave.
func (s *Service) Reload(listed files.AddressList) {
	s.listed.Store(&listed)
	signal(s.reloaded)
}

// Run follows the host's ports and addresses until ctx ends, which is no error. It calls ready after its first look.
func (s *Service) Run(ctx context.Context, ready func()) error {
	// The ports outlive ctx, to end their subscriptions.
	life := context.WithoutCancel(ctx)
	defer s.closePorts(life)
	err := s.look(ctx, life, true)
	if err == nil {
		ready()
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	var lastAsked time.Time
	for polls := 1; err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-s.options.Heartbeat.Asked():
		case <-poll.C:
			polls++
			err = s.look(ctx, life, polls%thoroughPoll == 0)
		case <-s.reloaded:
			err = s.look(ctx, life, true)
		case <-s.options.Host.Changes():
			s.interfaces = s.options.Host.Interfaces()
			err = s.look(ctx, life, false)
		case done := <-s.looks:
			if time.Since(lastAsked) >= lookGap {
				err, lastAsked = s.look(ctx, life, true), time.Now()
			}
			close(done)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// lookAgain is for a request that fits no endpoint, since the change that it comes from may be only moments old.
func (s *Service) lookAgain(ctx context.Context) *view {
	aboutToWait(ctx)
	done := make(chan struct{})
	select {
	case s.looks <- done:
		<-done
	case <-ctx.Done():
	}
	return s.view.Load()
}

func (s *Service) look(ctx, life context.Context, thorough bool) error {
	statuses, err := s.options.Host.Ports(ctx, thorough)
	if err != nil {
		return err
	}
	if thorough {
		s.interfaces = s.options.Host.Interfaces()
	}
	s.closeLost(statuses)
	listed := s.listed.Load()
	v := &view{owners: map[wire.Address]owner{}, hosts: listed.Hosts}
	var faults fault.List
	for i := range statuses {
		status := &statuses[i]
		status.Active = status.Active && status.LIDs.Base.IsUnicast() && len(status.GIDs) > 0
		if p := s.follow(life, status, &faults); p != nil && status.Active {
			v.addPort(status, p, func(partition ib.PKey) *counters { return s.countersOf(endpointName{status.PortName, partition}) })
		}
	}
	s.address(v, listed, statuses)
	s.view.Store(v)
	s.faults.Update(faults)
	s.announce(statuses)
	s.preload(v)
	return nil
}

func (s *Service) address(v *view, listed *files.AddressList, statuses []transport.PortStatus) {
	for i := range s.interfaces {
		v.addInterface(&s.interfaces[i])
	}
	own := listed.Own
	if own == nil {
		own = defaultNames(s.options.Hostname, statuses)
	}
	for i := range own {
		v.assign(&own[i])
	}
}

// follow opens a port when it is first Active, and keeps it up to date. It is nil for one that is not open.
func (s *Service) follow(life context.Context, status *transport.PortStatus, faults *fault.List) *port {
	if p := s.ports[status.PortName]; p != nil {
		p.update(status)
		return p.port
	}
	if !status.Active {
		return nil
	}
	link, getsReports, err := s.options.Host.Open(status)
	if err != nil {
		faults.Add(fault.ACMPort, "cannot use %v, and will keep trying: %v", status.PortName, err)
		return nil
	}
	ctx, cancel := context.WithCancel(life)
	p := startPort(ctx, link, status, getsReports, &s.options)
	s.ports[status.PortName] = &openPort{p, cancel}
	return p
}

// closeLost lets go of the ports that have gone or failed, so that their devices can be removed.
func (s *Service) closeLost(statuses []transport.PortStatus) {
	maps.DeleteFunc(s.ports, func(name transport.PortName, p *openPort) bool {
		select {
		case <-p.ended:
		default:
			if slices.ContainsFunc(statuses, func(status transport.PortStatus) bool { return status.PortName == name }) {
				return false
			}
		}
		p.close()
		<-p.ended
		return true
	})
}

func (s *Service) closePorts(life context.Context) {
	for _, p := range s.ports {
		s.tasks.Go(func() {
			p.unsubscribe(life)
			p.close()
			<-p.ended
		})
	}
	s.tasks.Wait()
}

// countersOf keeps an endpoint's counters while its port is down.
func (s *Service) countersOf(name endpointName) *counters {
	if s.counts[name] == nil {
		s.counts[name] = &counters{total: &s.total}
	}
	return s.counts[name]
}
