package sa

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/transport"
)

// state is what hosts have registered with the SA.
type state struct {
	log     *slog.Logger
	reports *transport.Requester

	// mu guards the fields down to the blank line. Whoever changes them does so inside change.
	mu sync.RWMutex
	// current is the view that the registry agrees with. It is nil unless the manager is the master.
	current       *View
	groups        *registry.Groups
	aliases       *registry.Aliases
	services      *registry.Services
	subscriptions *registry.Subscriptions
	// ports has every end port in the current view, in service or not, and every vport in service.
	ports map[ib.GUID]*portHistory
	// absentSince has the ports that are away, and whose aliases are kept for them.
	absentSince map[ib.GUID]time.Time
	// localKeys is the manager's own P_Key table, which subscribers' addresses point into.
	localKeys []ib.PKey
	// saKey is the last view's trusted key, and prefix its prefix.
	saKey  ib.SMKey
	prefix ib.Prefix
	// mgidSerial goes into the next MGID that the SA assigns.
	mgidSerial uint32
	// quiet is set during a first view: subscribers hear of changes, not of all that a new master finds.
	quiet bool
	// lacksGroups says that one of the policy's could not be made.
	lacksGroups bool
	// pending is a dump that waits for the first view.
	pending *registry.Dump
	// inherited says that it is another master's, and dropped has the ports whose entries in it could not be restored.
	inherited bool
	dropped   []ib.GUID
	warned    map[fault.Code][]string
	// unlogged are written once the lock is given up.
	unlogged fault.List

	joinsWithoutGroup atomic.Uint64
	// changed is for the manager, and leased and posted are for the goroutines of run. Each holds one signal.
	changed, leased, posted chan struct{}
	// traps is filled by Forward and drained by run.
	traps chan deviceTrap
}

type (
	// GroupMembers are the ports that one MLID serves, in order of GUID.
	GroupMembers = registry.Tree
	// GroupMember is an endpoint. One that only sends does not receive.
	GroupMember = registry.Leaf
)

var stateHandlers = map[mad.AttrID]map[mad.Method]func(*query) error{
	mad.AttrMCMemberRecord: {
		mad.MethodGet: memberRecords, mad.MethodGetTable: memberRecords,
		mad.MethodSet: changing(joinGroup), mad.MethodDelete: changing(leaveGroup),
	},
	mad.AttrServiceRecord: {
		mad.MethodGet: serviceRecords, mad.MethodGetTable: serviceRecords,
		mad.MethodSet: changing(setService), mad.MethodDelete: changing(deleteService),
	},
	mad.AttrGUIDInfoRecord: {
		mad.MethodGet: guidRecords, mad.MethodGetTable: guidRecords,
		mad.MethodSet: changing(setAliases), mad.MethodDelete: changing(deleteAliases),
	},
	mad.AttrInformInfo:       {mad.MethodSet: changing(setInformInfo)},
	mad.AttrInformInfoRecord: {mad.MethodGet: informRecords, mad.MethodGetTable: informRecords},
}

func newState(options Options) *state {
	s := &state{
		log: options.Log, reports: options.Reports,
		aliases: registry.NewAliases(), absentSince: map[ib.GUID]time.Time{},
		ports: map[ib.GUID]*portHistory{}, warned: map[fault.Code][]string{},
		changed: make(chan struct{}, 1), leased: make(chan struct{}, 1), posted: make(chan struct{}, 1),
		traps: make(chan deviceTrap, maxWaitingTraps),
	}
	s.groups, s.services, s.subscriptions = registry.NewGroups(s.announceGroup, s.tenancy), registry.NewServices(s.tenancy), registry.NewSubscriptions(s.tenancy)
	return s
}

// run ends leases and sends reports until ctx ends.
func (s *state) run(ctx context.Context) error {
	var workers sync.WaitGroup
	workers.Go(func() { s.endLeases(ctx) })
	workers.Go(func() { s.forwardTraps(ctx) })
	if s.reports != nil {
		workers.Go(func() { newReporter(s).run(ctx) })
	}
	workers.Wait()
	return nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// change runs do with the lock held.
func (s *state) change(do func()) {
	s.mu.Lock()
	before := s.version()
	s.groups.SetTime(time.Now())
	do()
	if s.version() != before {
		signal(s.changed)
	}
	warnings := s.unlogged
	s.unlogged = nil
	s.mu.Unlock()
	for _, w := range warnings {
		s.log.Warn(w.Text, w.Code.Attr())
	}
}

func (s *state) version() uint64 {
	return s.groups.Version() + s.aliases.Version() + s.services.Version() + s.subscriptions.Version()
}

// changing makes a handler run inside change, on the registry's own view: by
// an older one it could register a port that publish has just removed.
func changing(handler func(*query) error) func(*query) error {
	return func(q *query) (err error) {
		changed := false
		q.state.change(func() {
			before := q.state.version()
			if q.View = q.state.current; q.identify() != nil {
				err = errNotYet
				return
			}
			q.limits().Hold(q.state.groups, q.state.services, q.state.subscriptions)
			err = handler(q)
			registry.Limits{}.Hold(q.state.groups, q.state.services, q.state.subscriptions)
			changed = q.state.version() != before
		})
		q.tellOfRefusal()
		if tell := q.server.options.Registered; changed && tell != nil {
			tell(q.requesterGUID())
		}
		return err
	}
}

// subjectsPerWarning bounds the lines of one code.
const subjectsPerWarning = 20

// warn logs a fault once for each subject.
func (s *state) warn(code fault.Code, subject, format string, args ...any) {
	if seen := s.warned[code]; len(seen) < subjectsPerWarning && !slices.Contains(seen, subject) {
		s.warned[code] = append(seen, subject)
		s.unlogged.Add(code, format, args...)
	}
}

// whereIs ends a warning about a port GUID with the name that people know, if the port is in the current view.
func (s *state) whereIs(port ib.GUID) string {
	if s.current == nil || s.current.EndpointByGUID(port) == fabric.NoEndpoint {
		return ""
	}
	return "; the port is " + s.current.EndpointName(s.current.EndpointByGUID(port))
}

// noRoom warns of the registry's refusal, and returns the status for it.
func (s *state) noRoom(err error) error {
	if errors.Is(err, registry.ErrNoMLID) {
		s.warn(fault.MLIDsExhausted, "", "all %d MLIDs that the switches have room for are in use, so new multicast groups are refused; "+
			"with IPv6, consolidate_ipv6_snm_req saves one for each host", s.groups.Room())
	} else if limit, ok := errors.AsType[*registry.LimitError](err); ok && !limit.Subnet {
		s.warn(fault.SALimit, fmt.Sprint(limit.What, limit.Partition, cmp.Or(ib.GUID(limit.Partition), limit.Port)), "%v, and more are refused%s", err, s.whereIs(limit.Port))
	} else {
		s.warn(fault.SALimit, err.Error(), "%v, and more are refused", err)
	}
	return mad.StatusNoResources
}

// tenancy is a port's partitions but for the default one, or that if it has no other.
func (s *state) tenancy(port ib.GUID) (partitions []ib.PKey) {
	if s.current == nil || !s.current.hasTenants() || s.ports[port] == nil {
		return nil
	}
	for _, key := range s.ports[port].keys {
		if !key.SamePartition(ib.DefaultPKey) && !slices.Contains(partitions, key.Partition()) {
			partitions = append(partitions, key.Partition())
		}
	}
	if partitions == nil {
		return []ib.PKey{ib.DefaultPKey.Partition()}
	}
	return partitions
}

// endOf is the endpoint in service that has a GUID as its own or as an alias, or NoEndpoint.
func (s *state) endOf(v *View, guid ib.GUID) fabric.Endpoint {
	if port, ok := s.aliases.Owner(guid); ok {
		guid = port
	}
	return v.EndpointByGUID(guid)
}

// inPartition reports whether any of keys, full or limited, is of key's partition.
func inPartition(keys []ib.PKey, key ib.PKey) bool {
	return slices.ContainsFunc(keys, key.SamePartition)
}

func (q *query) requesterGUID() ib.GUID { return q.GUIDOf(q.requester) }

// Changed is signalled on any change of groups, aliases, services or subscriptions.
func (s *state) Changed() <-chan struct{} { return s.changed }

// TakeGroups lists the MLIDs whose members changed since the last call, or with
// all, every MLID in use. They are in order, and one that was freed has no members.
func (s *state) TakeGroups(all bool) []GroupMembers {
	s.mu.Lock()
	trees := s.groups.Take(all)
	s.mu.Unlock()
	for _, tree := range trees {
		slices.SortFunc(tree.Members, func(a, b GroupMember) int { return cmp.Compare(a.Port, b.Port) })
	}
	return trees
}

// Aliases has the GUID table of each port that has an alias, from its own GUID to its
// last alias, and a version that rises with each change. The tables must not be changed.
func (s *state) Aliases() (map[ib.GUID][]ib.GUID, uint64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.aliases.Tables(), s.aliases.Version()
}

// AliasVersion is that of Aliases.
func (s *state) AliasVersion() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.aliases.Version()
}

// JoinsWithoutGroup counts the joins refused because their group did not exist, which is routine for IP senders.
func (s *state) JoinsWithoutGroup() uint64 { return s.joinsWithoutGroup.Load() }
