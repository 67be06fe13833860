package watch

import (
	"context"
	"slices"
	"strings"
	"time"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/smp/mkey"
	"weft/internal/store"
)

const (
	// Full looks are as far apart as lookRate requests a second allow, within these bounds.
	shortestLookGap, longestLookGap = 15 * time.Second, 30 * time.Minute
	lookRate                        = 200
	// lockedLookGap is for a fabric with ports that may demand a key which is not known. Each try is a trap to their master.
	lockedLookGap = 10 * time.Minute
	// blindLookGap is for a port that has no link.
	blindLookGap = 2 * time.Second
	// restPart says how many times its own length an unplanned discovery or audit waits after the last.
	restPart = 4
)

// looking is the state of the full looks, each of which is a discovery, then all tables, and then the audit.
type looking struct {
	due time.Time
	// rested is when an unplanned one may begin.
	rested time.Time
	// began is zero unless one is under way. current has its ticket, and the Gets before it.
	began         time.Time
	current, last Look
	faults        fault.List
	planes        discover.Planes
	identities    discover.Identities
	// keyFaults are those of the key files.
	keyFaults fault.List
	// locked says that a device did not answer on a fabric that has M_Keys.
	locked bool
}

func (l *looking) isDue(now time.Time, asked uint64) bool {
	return !now.Before(l.due) || asked > l.current.served && l.began.IsZero()
}

// soon is for a change that a partial sweep cannot follow.
func (l *looking) soon() {
	if l.rested.Before(l.due) {
		l.due = l.rested
	}
}

func (s *session) discoverOptions() discover.Options {
	options := discover.Options{
		ReadOnly: true, Observes: true, Unsure: true, Renumber: true,
		Names: s.o.Settings().Names, Planes: &s.looking.planes, Identities: &s.looking.identities,
	}
	if s.fabric != nil {
		options.Previous, options.IDs = s.fabric.Fabric, s.fabric.Fabric
	}
	return options
}

// look begins a full look. The tables that are known stay until they have been read again.
func (s *session) look(ctx context.Context) {
	l, began := &s.looking, time.Now()
	if l.began.IsZero() {
		l.began, l.current = began, Look{served: s.o.asked.Load(), Gets: s.client.Counts().Gets}
	}
	l.keyFaults = s.loadKeys()
	f, found, err := s.discover(ctx)
	if ctx.Err() != nil {
		return
	}
	// A key file that cannot be read matters only with a port that is silent, and that port's fault tells of it.
	var faults fault.List
	s.unshown, l.rested = true, time.Now().Add(max(time.Second, restPart*time.Since(began)))
	switch {
	case err != nil:
		why := strings.TrimPrefix(err.Error(), discover.ErrLocalPort.Error()+": ")
		faults.Add(fault.LockedPort, "nothing can be seen, as this port cannot be read (%s); %s", why, s.keyAdvice())
		s.goBlind(faults, min(max(2*time.Since(s.o.started), blindLookGap), lockedLookGap))
	case f.Port(f.Local).Num != 0 && !f.Port(f.Local).Info.IsUp():
		faults.Add(fault.LinkDown, "%s has no link, so nothing can be seen (check its cable and the device at the other end)", f.PortName(f.Local))
		s.goBlind(faults, blindLookGap)
	default:
		l.faults, l.due = found, time.Now().Add(longestLookGap)
		s.take(ctx, f)
	}
}

// discover looks twice if something is newly amiss, as that may be a cable in motion or a device that is busy.
func (s *session) discover(ctx context.Context) (f *fabric.Fabric, found fault.List, err error) {
	isNew := func(now fault.Fault) bool {
		return !slices.ContainsFunc(s.looking.faults, func(known fault.Fault) bool { return known.Key() == now.Key() })
	}
	for range 2 {
		s.ring.Forget()
		if f, found, err = discover.Fabric(ctx, s.client, s.discoverOptions()); err != nil {
			return nil, nil, err
		}
		s.looking.locked = len(f.Unanswered) > 0 && (s.ring.InUse() || f.AnyEnd(func(p *fabric.Port) bool { return p.Info.MKeyProtection != 0 }))
		if s.looking.locked || !slices.ContainsFunc(found, isNew) {
			break
		}
	}
	if s.looking.planes.Refusal != "" {
		// The planes of a port share its GUID.
		found = append(found.Without(fault.DuplicateGUID), fault.Fault{Code: fault.Planes, Text: "this fabric has planes: one plane of each port is shown, and the routes are not audited"})
	}
	if len(f.Unanswered) > 0 && (s.looking.locked || len(f.Switches) == 0) {
		found.AddAbout("unseen", fault.LockedPort, "%d devices do not answer, so they and what lies behind them cannot be seen; %s", len(f.Unanswered), s.keyAdvice())
	}
	return f, found, nil
}

func (s *session) keyAdvice() string {
	if len(s.looking.keyFaults) > 0 {
		return s.looking.keyFaults[0].Text
	}
	if s.ring.InUse() {
		return "the M_Key may be one that is in neither the options nor guid2mkey"
	}
	return "if the master uses M_Keys, give its options with -F, or its guid2mkey with --guid2mkey"
}

func (s *session) loadKeys() fault.List {
	settings := s.o.Settings()
	keys, links, faults := store.PeekKeys(s.o.KeyFiles)
	if s.ring == nil {
		s.ring = mkey.NewRing(func() mkey.Options { return s.o.Settings().Keys }, keys, links)
		s.ring.StartAt(s.o.PortGUID)
		s.client.ReadWithKeys(s.ring)
	} else if settings.Keys.UsesStored() {
		for guid, held := range keys {
			s.ring.Adopt(guid, held)
		}
		if s.ring.PerPort() {
			s.ring.AdoptLinks(links)
		}
	}
	return faults
}

func (s *session) goBlind(faults fault.List, gap time.Duration) {
	s.fabric, s.managers, s.tables, s.audits.latest = nil, nil, tables{}, nil
	s.endLook()
	s.looking.faults, s.looking.due = faults, time.Now().Add(gap)
}

func (s *session) take(ctx context.Context, f *fabric.Fabric) {
	var previous *fabric.Fabric
	if f.WithoutMulticastTop = true; s.fabric != nil {
		previous = s.fabric.Fabric
		discover.CarryTables(f, previous)
	}
	s.fabric, s.tables, s.polling.distrusted = fabric.NewInForce(f), tables{wereRead: s.tables.wereRead}, nil
	s.looking.identities.Learn(f, fabric.Everything)
	s.client.UseMap(anyLink{f})
	s.rewired(fabric.Everything)
	// Their only error is the context's.
	_ = discover.FDR10(ctx, s.client, f, previous, fabric.Everything, false)
	s.askManagers(ctx)
}

func (s *session) endLook() {
	l := &s.looking
	if l.began.IsZero() {
		return
	}
	l.last = Look{Ended: time.Now(), Took: time.Since(l.began), Gets: s.client.Counts().Gets - l.current.Gets, served: l.current.served}
	gap := min(max(time.Duration(l.last.Gets/lookRate)*time.Second, shortestLookGap), longestLookGap)
	if l.locked || s.o.Once {
		gap = max(gap, lockedLookGap)
	}
	if l.began, s.unshown = (time.Time{}), true; time.Until(l.due) > gap {
		l.due = time.Now().Add(gap)
	}
}

// askManagers also asks the local port, as an observer may run beside the master.
func (s *session) askManagers(ctx context.Context) {
	if !s.hasOneMaster() {
		s.rereadMastersPort(ctx)
	}
	var ports []fabric.PortID
	for id, p := range s.fabric.AllPorts() {
		if p.IsEnd && p.Info.CapMask.Has(mad.CapIsSM) && (id != s.fabric.Local || !s.o.IsManager) {
			ports = append(ports, id)
		}
	}
	now, err := discover.AskManagers(ctx, s.client, s.fabric.Fabric, ports)
	same := slices.EqualFunc(now, s.managers, func(a, b discover.Manager) bool {
		return a.Port == b.Port && a.Silent == b.Silent && a.Info.State == b.Info.State && a.Info.Priority == b.Info.Priority
	})
	if err == nil && !same {
		s.managers, s.unshown = now, true
	}
}

// rereadMastersPort finds a master that has been restarted, which changes no link and no LID.
func (s *session) rereadMastersPort(ctx context.Context) {
	f := s.fabric
	lid := f.Port(f.Local).Info.MasterSMLID
	for id, p := range f.AllPorts() {
		if p.IsEnd && p.Info.LID == lid && lid != 0 {
			info := new(mad.PortInfo)
			s.client.Get(f.Route(id), f.PortInfoModifier(id), info, func(err error) {
				if err == nil {
					p.Info.CapMask = info.CapMask
				}
			})
		}
	}
	_ = s.client.Wait(ctx)
}

// anyLink lets a detour take any link, as an observer knows of none that is avoided.
type anyLink struct{ *fabric.Fabric }

func (m anyLink) Alternate(route mad.Route) (mad.Route, bool) {
	return m.Fabric.Alternate(route, func(fabric.PortID) bool { return false })
}
