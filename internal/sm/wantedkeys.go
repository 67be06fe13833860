package sm

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"weft/internal/apply"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp/mkey"
)

// KeyProgress says how many end ports hold the M_Key, protection level and lease that they are to.
type KeyProgress struct {
	PerPort     bool
	Done, Ports int
	// Unanswered counts the links behind which nothing answers. Their ports are not among Ports.
	Unanswered int
}

// keyProgress is counted by the loop, a scope at a time.
type keyProgress struct {
	ends, done fabric.PortSet
	// latest is nil while no port has or wants a key.
	latest atomic.Pointer[KeyProgress]
}

// KeyProgress is nil unless this manager is the master of a fabric with M_Keys. It changes during a sweep too.
func (m *Manager) KeyProgress() *KeyProgress {
	if m.State() != ib.SMMaster {
		return nil
	}
	return m.keys.progress.latest.Load()
}

// keyPlan is what the end ports are to hold.
type keyPlan struct {
	mkey.Settings
	// keyOf is nil if all get the same key.
	keyOf func(ib.GUID) ib.MKey
}

func (k *keyPlan) of(port ib.GUID) mkey.Settings {
	want := k.Settings
	if k.keyOf != nil {
		want.Key = k.keyOf(port)
	}
	return want
}

// planKeys goes by the options, but unlocks nothing that another manager has locked.
func (l *loop) planKeys(faults *fault.List) keyPlan {
	ring, options, want := l.m.keys.ring, l.config.Keys, l.config.MKeySettings()
	switch {
	case ring.IsExposed():
		return keyPlan{want, l.keysWithoutSecret(faults)}
	case options.Secret() != 0:
		return keyPlan{want, options.KeyOf}
	case options.PerPort:
		return keyPlan{want, ring.OwnKey}
	case want.Key != 0:
		return keyPlan{Settings: want}
	}
	held := switchesLock(l.fabric.Fabric, ring.PerPort())
	if held.Key == 0 || ring.WasConfigured(held.holder, held.Key) {
		if options.Level != 0 {
			faults.Add(fault.KeyNotSet, "m_key_protection_level protects nothing while m_key is 0")
		}
		return keyPlan{}
	}
	faults.Add(fault.KeyKept, "m_key is not set, but another manager has locked the ports, and they keep its key; "+
		"set m_key and reload; to unlock them, then set it to 0 and reload again")
	if !held.perPort {
		return keyPlan{Settings: held.Settings}
	}
	if held.Level == 0 {
		// The leases have run out.
		held.Level = mkey.LevelSilent
	}
	return keyPlan{held.Settings, func(port ib.GUID) ib.MKey {
		if key := ring.Held(port).Key; key != 0 {
			return key
		}
		return ring.OwnKey(port)
	}}
}

// keysWithoutSecret is for an m_key that hosts know, as they could derive each other's keys from it.
func (l *loop) keysWithoutSecret(faults *fault.List) func(ib.GUID) ib.MKey {
	const cause, cure = "ports have held m_key as their key, so it is no secret", "; set a new m_key on every manager, as weft secure does, and reload"
	ring := l.m.keys.ring
	if len(l.election.peers) == 0 || l.config.Election.HasSecretKey() || l.m.SharedKeys != nil {
		faults.Add(fault.SecretKnown, cause+", and each port gets a random key, which a new standby cannot derive"+cure)
		return ring.OwnKey
	}
	// A key that the standby cannot be told would lock it out of the subnet.
	faults.Add(fault.SecretKnown, cause+", and with the default sm_key a standby cannot be told random keys, so hosts can work out each other's"+cure)
	return func(port ib.GUID) ib.MKey { return cmp.Or(ring.KeptKey(port), l.config.Keys.KeyOf(port)) }
}

// foundLock is how a fabric is locked. holder is a port that has Key.
type foundLock struct {
	mkey.Settings
	holder  ib.GUID
	perPort bool
}

// switchesLock is that of most switches in service, or without any that of the manager's own port. One host cannot choose it.
func switchesLock(f *fabric.Fabric, perPort bool) (found foundLock) {
	if own := f.Port(f.Local); len(f.Switches) == 0 {
		return foundLock{mkey.SettingsOf(&own.Info), own.GUID, perPort}
	}
	var counts map[ib.MKey]int
	open, locked, level := 0, 0, uint8(0)
	for sw := range f.Switches {
		p := f.Port(f.Port0(fabric.SwitchID(sw)))
		switch lock := mkey.SettingsOf(&p.Info); {
		case lock.Key != 0:
			if counts == nil {
				counts = map[ib.MKey]int{}
			}
			if counts[lock.Key]++; counts[lock.Key] > counts[found.Key] {
				found = foundLock{Settings: lock, holder: p.GUID}
			}
			locked, level = locked+1, max(level, lock.Level)
		case p.Info.MasterSMLID != 0 && f.Switches[sw].Info.TopLID() != 0:
			open++
		}
	}
	if found.perPort = perPort || locked > 1 && len(counts) == locked; found.perPort {
		found.Level = level
	} else {
		locked = counts[found.Key]
	}
	if open > locked {
		return foundLock{}
	}
	return found
}

// changeKeys is called in each of a master's sweeps, after the ports' other settings.
func (l *loop) changeKeys(ctx context.Context, round *apply.Round, faults *fault.List) error {
	k, f, plan := &l.m.keys, l.fabric.Fabric, l.planKeys(faults)
	var due []apply.KeyChange
	for id, p := range f.PortsIn(round.Scope) {
		if !l.fabric.IsReadyEnd(id) || !k.ring.Seen(p.GUID) {
			continue
		}
		want := plan.of(p.GUID)
		if k.ring.Expect(p.GUID, want.Key); !mkey.SettingsOf(&p.Info).Satisfies(want) {
			due = append(due, apply.KeyChange{Port: id, Want: want})
		}
	}
	l.countKeys(&plan, round.Scope)
	defer l.publishKeys(f, f, round.Scope)
	wanted := len(due)
	if saved := l.saveKeys(faults); !l.shareKeys(ctx, round.Scope, faults) || !saved {
		isShared := plan.keyOf == nil && l.isShared(f, plan.Key)
		// A port that has rebooted must not stay open for want of a write that would add no key.
		due = slices.DeleteFunc(due, func(c apply.KeyChange) bool {
			p := f.Port(c.Port)
			known := k.ring.IsStored(c.Want.Key) && (isShared || plan.keyOf != nil && l.isSharedFor(p, c.Want.Key))
			return !known || p.Info.MKey != 0 && p.Info.MKey != c.Want.Key
		})
	}
	if len(due) > 0 {
		l.notePeerKeys()
		l.awaitKeys(ctx)
		k.withholdKeys(f, due)
	}
	if err := round.Keys(ctx, due); err != nil {
		return err
	}
	if len(due) == 0 {
		return nil
	}
	saved := l.saveKeys(faults)
	l.countKeys(&plan, round.Scope)
	// If the stores have returned during the writes, nothing else remembers the keys that were held back.
	if l.shareKeys(ctx, round.Scope, faults) && saved && len(due) < wanted {
		l.m.RequestSweep()
	}
	return nil
}

func (l *loop) countKeys(plan *keyPlan, scope fabric.Scope) {
	c, f, ring := &l.m.keys.progress, l.fabric.Fabric, l.m.keys.ring
	if !ring.InUse() {
		c.latest.Store(nil)
		c.ends = nil
		return
	}
	if c.ends == nil {
		c.ends, c.done, scope = fabric.PortSet{}, fabric.PortSet{}, fabric.Everything
	}
	c.ends.Forget(scope)
	c.done.Forget(scope)
	for id, p := range f.PortsIn(scope) {
		if !p.IsEnd {
			continue
		}
		guessable := ring.IsExposed() && ring.IsGuessable(p.GUID, p.Info.MKey)
		if c.ends[id] = true; !guessable && mkey.SettingsOf(&p.Info).Satisfies(plan.of(p.GUID)) {
			c.done[id] = true
		}
	}
	if plan.keyOf == nil && plan.Key == 0 && len(c.done) == len(c.ends) {
		c.latest.Store(nil)
		return
	}
	c.latest.Store(&KeyProgress{PerPort: plan.keyOf != nil, Done: len(c.done), Ports: len(c.ends), Unanswered: len(f.Unanswered)})
}
