package sm

import (
	"cmp"
	"context"
	"sync"
	"time"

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
	// commonest is the stored key to go by until the first discovery, and perPort says that there is no such key.
	commonest ib.MKey
	perPort   bool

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

	progress  keyProgress
	neighbors neighbors
	agentKeys
}

// ownGUID is zero if the port has to be asked. With a key for each port, it does not answer before its GUID is known.
func (m *Manager) ownGUID() ib.GUID { return cmp.Or(m.Config.GUID, m.PortGUID) }

// loadKeys is called once, before the first request.
func (l *loop) loadKeys() (fault.List, error) {
	k := &l.m.keys
	k.loading.Do(l.m.readKeys)
	k.ring.StartAt(l.m.ownGUID())
	l.client.UseKeys(k.ring, k.noteOwnLock)
	return k.damage, k.unreadable
}

func (m *Manager) readKeys() {
	k := &m.keys
	var keys mkey.Keys
	var links mkey.Links
	if m.Store != nil {
		keys, links, k.damage, k.unreadable = m.Store.LoadKeys()
	}
	k.ring = mkey.NewRing(func() mkey.Options { return m.latest.Load().Keys }, keys, links)
	if k.perPort = k.ring.PerPort(); m.Config.Keys.Lookup && !k.perPort {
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
func (l *loop) learnKeys(ctx context.Context, seen *observation, faults *fault.List) error {
	k := &l.m.keys
	if err := l.settleLinks(ctx, seen.Fabric, seen.scope); err != nil {
		return err
	}
	l.publishKeys(seen.Fabric, seen.previous, seen.scope)
	k.nameLocked(seen.Fabric, faults)
	k.ring.RememberConfigured()
	l.saveKeys(faults)
	return nil
}

func (l *loop) saveLinks(faults *fault.List) error {
	err := l.m.keys.ring.SaveLinks(l.m.Store.SaveLinks)
	if err != nil && !l.m.keys.ring.PerPort() {
		faults.Add(fault.StateFile, "cannot store the links, so finding the M_Keys may take longer at the next start: %v", err)
		return nil
	}
	return err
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
		} else if guid == 0 && k.ring.PerPort() {
			faults.Add(fault.LockedPort, "the port behind %s does not answer, and neighbors does not say whose M_Key it needs: it was cabled while locked, or is not running", f.PortName(id))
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
	// A port's own key is of no use without the link that leads to it.
	err := l.saveLinks(faults)
	if err == nil {
		err = k.ring.SaveKeys(l.m.Store.SaveKeys)
	}
	if k.unsaved = (time.Time{}); err != nil {
		k.unsaved = time.Now()
		faults.Add(fault.StateFile, "cannot store the M_Keys, so no port is given a new one: %v", err)
	}
	return err == nil
}

// leaseOf is zero for a port that has no protection to lose.
func leaseOf(p *fabric.Port) time.Duration {
	if !p.IsEnd || p.Info.MKey == 0 || p.Info.MKeyProtection == 0 {
		return 0
	}
	return time.Duration(p.Info.MKeyLeasePeriod) * time.Second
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
