package sm

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/apply"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp/mkey"
)

// renewalsPerLease lets one renewal be lost.
const renewalsPerLease = 3

// KeyStore keeps M_Keys across restarts. It must not hold on to the maps that it is given.
type KeyStore interface {
	LoadKeys() (mkey.Keys, mkey.Links, fault.List, error)
	SaveKeys(mkey.Keys) error
	SaveLinks(mkey.Links) error
}

// portKeys is what the manager knows of M_Keys. Its zero value is ready.
type portKeys struct {
	// loading reads the store for whoever is first: a trap may come before the loop has started.
	loading    sync.Once
	damage     fault.List
	unreadable error
	// commonest is the stored key to go by until the first discovery.
	commonest ib.MKey

	// The loop owns these.
	ring *mkey.Ring
	// renewed is when every port last heard its key, and lease the shortest that one holds.
	renewed time.Time
	lease   time.Duration
	// unsaved is when storing the keys last failed, or zero if they are stored.
	unsaved time.Time
	// shared is what the ring has taken up of the shared store.
	shared        mkey.Keys
	sharedEdition uint64
	// unshared says that the last sweep could not share its keys.
	unshared bool

	// The loop writes these, and the agents read them.
	own atomic.Pointer[mkey.Settings]
	// mu guards byLID, which is nil before the first discovery.
	mu    sync.Mutex
	byLID map[ib.LID]ib.MKey
}

// loadKeys is called once, before the first request.
func (l *loop) loadKeys() (fault.List, error) {
	k := &l.m.keys
	k.loading.Do(l.m.readKeys)
	k.ring.StartAt(l.config.GUID)
	l.client.UseKeys(k.ring, func(lock mkey.Settings) { k.own.Store(&lock) })
	return k.damage, k.unreadable
}

func (m *Manager) readKeys() {
	k := &m.keys
	var keys mkey.Keys
	var links mkey.Links
	if m.Store != nil {
		keys, links, k.damage, k.unreadable = m.Store.LoadKeys()
	}
	k.ring = mkey.NewRing(func() (ib.MKey, bool) {
		options := &m.latest.Load().Keys
		return options.Key, options.Lookup
	}, keys, links)
	if m.Config.Keys.Lookup {
		k.commonest = k.ring.Commonest()
	}
}

// forgetRoutes is called before each discovery. One that asks every port renews its lease.
func (l *loop) forgetRoutes(asksAll bool) {
	l.adoptKeys()
	if l.m.keys.ring.Forget(); asksAll {
		l.m.keys.renewed = time.Now()
	}
}

// learnKeys is called after each discovery, also a standby's.
func (l *loop) learnKeys(seen *observation, faults *fault.List) {
	k := &l.m.keys
	k.publish(seen.Fabric, seen.previous, seen.scope)
	k.nameLocked(seen.Fabric, faults)
	k.ring.RememberConfigured()
	if l.m.Store == nil {
		return
	}
	if err := k.ring.SaveLinks(l.m.Store.SaveLinks); err != nil {
		faults.Add(fault.StateFile, "cannot store the links, so finding the M_Keys may take longer at the next start: %v", err)
	}
	l.saveKeys(faults)
}

// nameLocked cannot tell a port that drops requests without its key from one that is not running.
func (k *portKeys) nameLocked(f *fabric.Fabric, faults *fault.List) {
	if len(f.Unanswered) == 0 {
		return
	}
	unanswered := make(map[mad.Route]bool, len(f.Unanswered))
	for _, route := range f.Unanswered {
		unanswered[route] = true
	}
	for id, p := range f.AllPorts() {
		route := f.Route(id).Then(p.Num)
		if !p.Info.IsUp() || !unanswered[route] {
			continue
		}
		name, guid := "the port", k.ring.Reaches(route)
		if guid != 0 {
			name = "port " + guid.String()
		}
		if locked, _ := k.ring.Hiding(guid); locked {
			faults.Add(fault.LockedPort, "%s behind %s is protected by an M_Key that is not known", name, f.PortName(id))
		} else if k.ring.InUse() {
			faults.Add(fault.LockedPort, "%s behind %s answers to no known M_Key: it holds another, or is not running", name, f.PortName(id))
		}
	}
}

func (l *loop) saveKeys(faults *fault.List) bool {
	k := &l.m.keys
	if l.m.Store == nil {
		return true
	}
	err := k.ring.SaveKeys(l.m.Store.SaveKeys)
	if k.unsaved = (time.Time{}); err != nil {
		k.unsaved = time.Now()
		faults.Add(fault.StateFile, "cannot store the M_Keys, so no port is given a new one: %v", err)
	}
	return err == nil
}

// publish takes the keys of a scope, in place of those that its ports had in previous.
func (k *portKeys) publish(f, previous *fabric.Fabric, scope fabric.Scope) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if scope.IsEverything() {
		k.byLID, k.lease = map[ib.LID]ib.MKey{}, 0
	} else {
		for _, p := range previous.PortsIn(scope) {
			if p.IsEnd {
				delete(k.byLID, p.Info.LID)
			}
		}
	}
	for _, p := range f.PortsIn(scope) {
		if !p.IsEnd || p.Info.MKey == 0 {
			continue
		}
		k.byLID[p.Info.LID] = p.Info.MKey
		if lease := leaseOf(p); lease != 0 && (k.lease == 0 || lease < k.lease) {
			k.lease = lease
		}
	}
}

// leaseOf is zero for a port that has no protection to lose.
func leaseOf(p *fabric.Port) time.Duration {
	if !p.IsEnd || p.Info.MKey == 0 || p.Info.MKeyProtection == 0 {
		return 0
	}
	return time.Duration(p.Info.MKeyLeasePeriod) * time.Second
}

// changeKeys is called in each of a master's sweeps, after the ports' other settings.
func (l *loop) changeKeys(ctx context.Context, round *apply.Round, faults *fault.List) error {
	k, f, want := &l.m.keys, l.fabric.Fabric, l.config.MKeySettings()
	if held := commonestLock(f); want.Key == 0 && held.Key != 0 && !k.ring.WasConfigured(held.Key) {
		want = held
		faults.Add(fault.KeyKept, "m_key is not set, but another manager has locked the ports, and they keep its key; "+
			"set m_key and reload; to unlock them, then set it to 0 and reload again")
	} else if want.Key == 0 && l.config.Keys.Level != 0 {
		faults.Add(fault.KeyNotSet, "m_key_protection_level protects nothing while m_key is 0")
	}
	var due []fabric.PortID
	for id, p := range f.PortsIn(round.Scope) {
		if !l.fabric.IsReadyEnd(id) || !k.ring.Seen(p.GUID) {
			continue
		}
		if k.ring.Expect(p.GUID, want.Key); !mkey.SettingsOf(&p.Info).Satisfies(want) {
			due = append(due, id)
		}
	}
	defer k.publish(f, f, round.Scope)
	if saved := l.saveKeys(faults); !l.shareKeys(ctx, round.Scope, faults) || !saved {
		stored := k.ring.IsStored(want.Key) && l.isShared(f, want.Key)
		// A port that has rebooted must not stay open for want of a write that would add no key.
		due = slices.DeleteFunc(due, func(id fabric.PortID) bool {
			held := f.Port(id).Info.MKey
			return !stored || held != 0 && held != want.Key
		})
	}
	if len(due) > 0 {
		l.awaitKeys(ctx)
	}
	if err := round.Keys(ctx, due, want); err != nil {
		return err
	}
	if l.saveKeys(faults); len(due) > 0 {
		l.shareKeys(ctx, round.Scope, faults)
	}
	return nil
}

// commonestLock is that of most switches in service, or without any that of the manager's own port. One host cannot choose it.
func commonestLock(f *fabric.Fabric) (commonest mkey.Settings) {
	if len(f.Switches) == 0 {
		return mkey.SettingsOf(&f.Port(f.Local).Info)
	}
	var counts map[ib.MKey]int
	open := 0
	for sw := range f.Switches {
		id := f.Port0(fabric.SwitchID(sw))
		switch lock := mkey.SettingsOf(&f.Port(id).Info); {
		case lock.Key != 0:
			if counts == nil {
				counts = map[ib.MKey]int{}
			}
			if counts[lock.Key]++; counts[lock.Key] > counts[commonest.Key] {
				commonest = lock
			}
		case f.Port(id).Info.MasterSMLID != 0 && f.Switches[sw].Info.TopLID() != 0:
			open++
		}
	}
	if open > counts[commonest.Key] {
		return mkey.Settings{}
	}
	return commonest
}

// renewLeases is called each second between a master's sweeps, and reports whether one is due.
// A port's lease starts to run with a request that lacks its key, and stops with one that has it.
func (l *loop) renewLeases(ctx context.Context) (due bool, err error) {
	k, f := &l.m.keys, l.fabric
	if k.unshared && l.sharingFault() == nil || !k.unsaved.IsZero() && time.Since(k.unsaved) >= lastRetry && l.saveKeys(new(fault.List)) {
		// The keys that were held back can now be set.
		return true, nil
	}
	if k.lease == 0 || time.Since(k.renewed)+watchInterval <= k.lease/renewalsPerLease {
		return false, nil
	}
	k.renewed = time.Now()
	for id, p := range f.AllPorts() {
		if leaseOf(p) == 0 {
			continue
		}
		info := new(mad.PortInfo)
		l.client.Get(f.Route(id), f.PortInfoModifier(id), info, func(err error) {
			due = due || err == nil && mkey.SettingsOf(info) != mkey.SettingsOf(&p.Info)
		})
	}
	err = l.client.Wait(ctx)
	return due, err
}

// checkKey judges the M_Key of an SMInfo request, on the goroutine that answers SMPs.
func (m *Manager) checkKey(p *mad.SMP) (answer, showSMKey bool) {
	configured := m.latest.Load().Keys.Key
	own := m.keys.own.Load()
	if own == nil {
		// The asker repeats its request, and by then the port has been read.
		own = &mkey.Settings{Key: configured, Level: mkey.LevelSilent}
	}
	switch {
	// The master may have given a standby's port the configured key since it was read.
	case own.Key == 0 || p.MKey == own.Key || configured != 0 && p.MKey == configured:
		return true, true
	case p.Method != mad.MethodGet || own.Level >= mkey.LevelSilent:
		return false, false
	default:
		return true, own.Level != mkey.LevelHidden
	}
}

// keyOf is the M_Key for a TrapRepress, on the goroutine that answers SMPs.
func (m *Manager) keyOf(lid ib.LID) ib.MKey {
	k := &m.keys
	k.loading.Do(m.readKeys)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byLID != nil {
		// A sender that holds no key is not told one.
		return k.byLID[lid]
	}
	return cmp.Or(k.commonest, m.latest.Load().Keys.Key)
}
