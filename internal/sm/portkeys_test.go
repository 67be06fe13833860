package sm_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
)

// ownGUID is what a real port tells without an SMP.
func (c *cluster) ownGUID(node string) ib.GUID {
	if node == "" {
		return 0
	}
	return c.node(node).NodeInfo.PortGUID
}

// endPorts are those of nodes with one port, and of switches.
func (c *cluster) endPorts() iter.Seq2[string, sim.PortState] {
	return func(yield func(string, sim.PortState) bool) {
		for _, node := range c.Inspect() {
			if !yield(node.ID, node.Ports[endOf(&node)]) {
				return
			}
		}
	}
}

func endOf(node *sim.NodeState) ib.PortNum {
	if node.NodeInfo.Type == ib.Switch {
		return 0
	}
	return 1
}

// links is the neighbors file of the whole fabric.
func (c *cluster) links() mkey.Links {
	links := mkey.Links{}
	for _, node := range c.Inspect() {
		for num, p := range node.Ports {
			if p.Peer.Port != 0 {
				links[mkey.End{GUID: node.NodeInfo.PortGUID, Port: ib.PortNum(num)}] = mkey.End{GUID: c.ownGUID(p.Peer.Node), Port: p.Peer.Port}
			}
		}
	}
	return links
}

// forbidLeaks fails the test if a request brings a node one of the secrets, or a key that they give another. Copies of a GUID come later.
func (c *cluster) forbidLeaks(secrets ...ib.MKey) (forbid func(ib.MKey)) {
	var owners sync.Map
	ends := maps.Collect(c.endPorts())
	forbid = func(secret ib.MKey) {
		owners.Store(secret, "nobody")
		for node, p := range ends {
			owners.Store(mkey.Derive(secret, p.GUID), node)
		}
	}
	for _, secret := range secrets {
		forbid(secret)
	}
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		var set mad.PortInfo
		if e.SMP.Method == mad.MethodSet && e.SMP.Attr == mad.AttrPortInfo {
			_ = mad.Decode(&set, e.SMP.Data[:])
		}
		for _, key := range [...]ib.MKey{e.SMP.MKey, set.MKey} {
			// What a manager sends to its own port stays on its host.
			if owner, known := owners.Load(key); known && owner != e.Node && (e.SMP.Class != mad.ClassDirectedSMP || e.SMP.HopCount > 0) {
				c.t.Errorf("%s is sent the key of %s, with attribute %v", e.Node, owner, e.SMP.Attr)
			}
		}
		return sim.Deliver
	})
	return forbid
}

// usePortKeys has oldKey for the secret.
func (c *cluster) usePortKeys(level uint8, lease uint16) {
	c.must(c.config.Set(fmt.Sprintf("m_key_per_port TRUE\nm_key %d\nm_key_protection_level %d\nm_key_lease_period %d", uint64(oldKey), level, lease)))
}

func (c *cluster) upOn(host string) *manager {
	c.t.Helper()
	m := c.startOn(host, false)
	m.awaitUp()
	return m
}

func (c *cluster) reloadOptions(m *manager, lines string) {
	next := *m.Settings()
	c.must(errors.Join(next.Set(lines), c.config.Set(lines)))
	m.Reload(func() (config.Config, fault.List, error) { return next, nil, nil })
}

// wantPortKeys fails unless each end port is in service with a key that no other has, and returns them.
func (c *cluster) wantPortKeys(level uint8, except ...string) map[string]ib.MKey {
	c.t.Helper()
	keys, seen := map[string]ib.MKey{}, map[ib.MKey]bool{0: true, c.config.Keys.Key: true}
	for node, p := range c.endPorts() {
		if slices.Contains(except, node) {
			continue
		}
		secret := c.config.Keys.Secret()
		if key := p.Info.MKey; seen[key] || p.Info.MKeyProtection != level || p.Info.State != ib.StateActive || secret != 0 && key != mkey.Derive(secret, p.GUID) {
			c.t.Errorf("%s is %v at level %d, and lacks a key of its own", node, p.Info.State, p.Info.MKeyProtection)
		}
		keys[node], seen[p.Info.MKey] = p.Info.MKey, true
	}
	return keys
}

func (m *manager) wantKeyProgress(want sm.KeyProgress) {
	m.t.Helper()
	if got := m.KeyProgress(); got == nil || *got != want {
		m.t.Errorf("the progress is %+v, want %+v", got, want)
	}
}

func atLevels1And2(t *testing.T, test func(c *cluster, level uint8)) {
	for _, level := range []uint8{1, 2} {
		t.Run(fmt.Sprint("level ", level), func(t *testing.T) {
			simulate(t, pair, sim.Options{Faults: sim.Faults{Delay: 100 * time.Microsecond}}, func(c *cluster) { test(c, level) })
		})
	}
}

func TestPortKeysOnRotatedAndOff(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.forbidLeaks(newKey, thirdKey)
		m := c.lockWith(oldKey, 0, 600)
		c.reloadOptions(m, fmt.Sprintf("m_key_per_port TRUE\nm_key_lookup FALSE\nm_key %d", uint64(newKey)))
		pass(time.Second)
		c.wantPortKeys(2)
		m.wantKeyProgress(sm.KeyProgress{PerPort: true, Done: 6, Ports: 6})
		m.stop()
		c.config.Keys.Key = thirdKey
		m = c.upOn("H0")
		c.must(c.Reboot("H3"))
		pass(time.Minute)
		c.wantPortKeys(2)
		m.wantNoKeyLogged()
		c.reloadOptions(m, "m_key_per_port FALSE\nm_key_lookup TRUE\nm_key 0")
		pass(time.Second)
		if c.keyViolations() > 0 || m.KeyProgress() != nil {
			t.Errorf("%d violations, and the progress is %+v", c.keyViolations(), m.KeyProgress())
		}
		m.wantAlarms()
		c.wantSound()
	})
}

func TestASharedKeyIsNoSecret(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.lockWith(oldKey, 2, 0).stop()
		// As OpenSM leaves it.
		c.store.withKeys(func(k *memoryKeys) { delete(k.keys, mkey.AnyPort) })
		c.usePortKeys(2, 0)
		c.upOn("H0").stop()
		before := c.wantRandomKeys(2)
		m := c.upOn("H0")
		c.must(c.Reboot("H3"))
		if pass(time.Minute); !maps.Equal(before, c.wantRandomKeys(2)) {
			t.Error("keys have changed")
		}
		m.wantAlarms(fault.SecretKnown)
		m.wantKeyProgress(sm.KeyProgress{PerPort: true, Done: 6, Ports: 6})
		c.reloadKey(m, newKey)
		pass(time.Second)
		m.wantAlarms()
		c.config.Keys.Key = newKey
		c.wantPortKeys(2)
	})
}

// wantRandomKeys is wantPortKeys for keys that m_key must not give.
func (c *cluster) wantRandomKeys(level uint8) map[string]ib.MKey {
	c.t.Helper()
	secret := c.config.Keys.Key
	c.config.Keys.Key = 0
	keys := c.wantPortKeys(level)
	c.config.Keys.Key = secret
	for node, p := range c.endPorts() {
		if key := keys[node]; key == secret || key == mkey.Derive(secret, p.GUID) {
			c.t.Errorf("every host can work out the key of %s", node)
		}
	}
	return keys
}

func TestAKnownSecretLocksNoStandbyOut(t *testing.T) {
	for _, smKey := range []string{"1", "0x77"} {
		atLevels1And2(t, func(c *cluster, level uint8) {
			c.must(c.config.Set(fmt.Sprintf("m_key %d\nm_key_protection_level %d\nsm_priority 5\nsm_key %s", uint64(oldKey), level, smKey)))
			master := c.upOn("H0")
			c.store, c.config.Priority = &memoryStore{}, 1
			standby := c.startOn("H3", false)
			for _, m := range []*manager{standby, master} {
				pass(time.Minute)
				c.reloadOptions(m, "m_key_per_port TRUE")
			}
			if pass(time.Minute); standby.State() != ib.SMStandby {
				c.t.Fatalf("the standby is %v", standby.State())
			}
			if smKey == "1" {
				master.wantKeyProgress(sm.KeyProgress{PerPort: true, Ports: 6})
			} else {
				c.wantRandomKeys(level)
			}
			master.stop()
			pass(time.Minute)
			// Alone, it has nobody to lock out.
			c.wantRandomKeys(level)
			standby.wantKeyProgress(sm.KeyProgress{PerPort: true, Done: 6, Ports: 6})
		})
	}
}

// The sm_key opens the copy, which has every port's key.
func TestAKnownSecretDoesNotShowTheSMKey(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.lockWith(oldKey, 1, 0).stop()
		c.usePortKeys(1, 0)
		c.upOn("H0")
		for key, shown := range map[ib.MKey]bool{oldKey: false, mkey.Derive(oldKey, c.guid("H0")): false, c.port("H0", 1).MKey: true} {
			request := mad.NewDirectedSMP("", mad.MethodGet, mad.AttrSMInfo, 0)
			request.MKey = key
			if got := c.smInfo("H0", transport.Directed(), request).Key != 0; got != shown {
				t.Errorf("with %#x, shown is %v", uint64(key), got)
			}
		}
	})
}

// That is what an OpenSM on another host makes of the same options.
func TestTheSecretIsFoundOnEveryPort(t *testing.T) {
	atLevels1And2(t, func(c *cluster, level uint8) {
		c.usePortKeys(level, 0)
		c.upOn("H0").stop()
		ours := c.store
		keys, links, _, _ := ours.LoadKeys()
		c.store, c.config.Keys.PerPort = &memoryStore{keys: memoryKeys{keys: keys, links: links}}, false
		c.upOn("H3").stop()
		c.store, c.config.Keys.PerPort = ours, true
		m := c.upOn("H0")
		pass(time.Minute)
		m.wantAlarms(fault.SecretKnown)
		c.wantRandomKeys(level)
	})
}

func TestAHostInAnothersPlaceIsNotSentItsKey(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.forbidLeaks(oldKey)
		c.usePortKeys(1, 600)
		m := c.upOn("H0")
		at := func(host string) sim.Place { return c.node(host).Ports[1].Peer }
		for _, isRunning := range []bool{true, false} {
			if !isRunning {
				m.stop()
			}
			one, other := at("H1"), at("H3")
			c.must(errors.Join(c.Unlink("H1", 1), c.Unlink("H3", 1), c.Link("H1", 1, other.Node, other.Port), c.Link("H3", 1, one.Node, one.Port)))
			if !isRunning {
				c.upOn("H0")
			}
			pass(10 * time.Minute)
			c.wantPortKeys(1)
			c.wantConnected("H0", "H1", "H2", "H3")
		}
	})
}

// The manager that follows has a third secret.
func TestPortKeyRotationSurvivesACrashAtEveryStep(t *testing.T) {
	for _, level := range []uint8{1, 2} {
		for last, crashed := int32(0), true; crashed; last++ {
			simulate(t, pair, sim.Options{Seed: uint64(last)}, func(c *cluster) {
				c.usePortKeys(level, 0)
				m := c.upOn("H0")
				var steps atomic.Int32
				step := func() bool { return steps.Add(1) <= last }
				c.store.withKeys(func(k *memoryKeys) { k.step = step })
				c.Intercept(func(e sim.Exchange) sim.Verdict {
					if steps.Load() > last || e.SMP.Method == mad.MethodSet && !step() {
						return sim.DropRequest
					}
					return sim.Deliver
				})
				c.reloadKey(m, newKey)
				pass(20 * time.Second)
				m.stop()
				if crashed = steps.Load() > last; !crashed && int(last) < len(pairEnds)+2 {
					t.Errorf("the change took only %d steps", last)
				}
				c.forbidLeaks(oldKey, newKey, thirdKey)
				c.store.withKeys(func(k *memoryKeys) { k.step = nil })
				c.config.Keys.Key = thirdKey
				if sweeps := c.upOn("H0").sweeps(); len(sweeps) != 1 {
					t.Errorf("%d sweeps after a crash at step %d", len(sweeps), last)
				}
				c.wantPortKeys(level)
			})
		}
	}
}

func TestRotationThatCannotBeStoredShowsItsProgress(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.usePortKeys(2, 0)
		m := c.upOn("H0")
		c.store.withKeys(func(k *memoryKeys) { k.fail = errors.New("disk full") })
		c.must(c.Reboot("H3"))
		pass(time.Minute)
		c.wantPortKeys(2)
		c.reloadKey(m, newKey)
		pass(time.Second)
		m.wantKeyProgress(sm.KeyProgress{PerPort: true, Ports: 6})
		c.store.withKeys(func(k *memoryKeys) { k.fail = nil })
		pass(time.Minute)
		m.wantKeyProgress(sm.KeyProgress{PerPort: true, Done: 6, Ports: 6})
	})
}

func TestACopyOfAGUIDIsNotSentItsKey(t *testing.T) {
	for _, early := range []bool{false, true} {
		atLevels1And2(t, func(c *cluster, level uint8) {
			c.forbidLeaks(oldKey, newKey)
			claim := func() { c.must(errors.Join(c.Reboot("H3"), c.SetPortGUID("H3", 1, c.guid("H1")))) }
			if c.usePortKeys(level, 0); early {
				claim()
			}
			m := c.upOn("H0")
			claim()
			pass(time.Minute)
			c.reloadKey(m, newKey)
			pass(time.Minute)
			m.stop()
			c.upOn("H0")
			c.wantPortKeys(level, "H3")
		})
	}
}

func TestASilentPortIsSentNoOtherKey(t *testing.T) {
	atLevels1And2(t, func(c *cluster, level uint8) {
		c.forbidLeaks(oldKey, newKey)
		c.usePortKeys(level, 0)
		m := c.upOn("H0")
		c.intrude(c.port("H3", 1).MKey, mkey.Settings{Key: strangeKey, Level: level})
		c.reloadKey(m, newKey)
		pass(time.Minute)
		m.stop()
		m = c.upOn("H0")
		m.wantLoggedOnce(fault.LockedPort, "behind B (", "port 2")
		m.wantKeyProgress(sm.KeyProgress{PerPort: true, Done: 5, Ports: 5, Unanswered: 1})
	})
}

// At level 2 nothing says who is there, until the lease has run out.
func TestAHostThatIsMovedWithItsKey(t *testing.T) {
	atLevels1And2(t, func(c *cluster, level uint8) {
		c.forbidLeaks(oldKey)
		c.usePortKeys(level, 60)
		m := c.upOn("H0")
		c.must(errors.Join(c.Unlink("H3", 1), c.Link("H3", 1, "A", 6)))
		if pass(10 * time.Second); level == 2 {
			m.wantLoggedOnce(fault.LockedPort, "behind A (", "neighbors")
			pass(90 * time.Second)
		}
		c.wantPortKeys(level)
		c.wantConnected("H0", "H1", "H2", "H3")
	})
}

func TestANewCableBetweenLockedSwitchesNeedsLevel1(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.forbidLeaks(oldKey)
		c.usePortKeys(2, 60)
		m := c.upOn("H0")
		c.must(c.Link("A", 7, "B", 8))
		pass(2 * time.Minute)
		m.wantKeyProgress(sm.KeyProgress{PerPort: true, Done: 6, Ports: 6, Unanswered: 2})
		for _, level := range []string{"1", "2"} {
			c.reloadOptions(m, "m_key_protection_level "+level)
			pass(time.Minute)
		}
		m.wantAlarms()
		if c.wantPortKeys(2); c.port("A", 7).State != ib.StateActive {
			t.Error("the cable is not in service")
		}
	})
}

func TestAStandbyThatHasNeverSeenTheFabric(t *testing.T) {
	for _, variant := range []string{"default sm_key", "own sm_key", "etcd", "higher priority"} {
		t.Run(variant, func(t *testing.T) {
			atLevels1And2(t, func(c *cluster, level uint8) {
				c.forbidLeaks(oldKey, newKey)
				c.usePortKeys(level, 0)
				switch c.config.Priority = 5; variant {
				case "own sm_key":
					c.must(c.config.Set("sm_key 0x77"))
				case "etcd":
					c.etcd = &sharedStore{}
				}
				c.must(c.Unlink("H1", 1))
				master := c.upOn("H0")
				if c.store, c.config.Priority = (&memoryStore{}), 1; variant == "higher priority" {
					c.config.Priority = 9
				}
				standby := c.startOn("H3", false)
				if pass(30 * time.Second); variant == "higher priority" {
					master, standby = standby, master
				}
				// Only the copy tells the standby of this host.
				c.must(c.Relink("H1", 1))
				pass(10 * time.Second)
				for _, m := range []*manager{standby, master} {
					c.reloadOptions(m, fmt.Sprint("m_key ", uint64(newKey)))
					pass(10 * time.Second)
				}
				if standby.State() != ib.SMStandby || !master.isUp() {
					c.t.Fatalf("the standby is %v:\n%s", standby.State(), standby.logText())
				}
				master.wantAlarms()
				standby.wantAlarms()
				master.stop()
				pass(20 * time.Second)
				standby.wantKeyProgress(sm.KeyProgress{PerPort: true, Done: 6, Ports: 6})
				c.wantPortKeys(level)
			})
		})
	}
}

func TestAStandbyWhoseNeighborsAreStale(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.usePortKeys(2, 0)
		stale := c.links()
		c.must(errors.Join(c.Unlink("H3", 1), c.Link("H3", 1, "A", 6)))
		master := c.upOn("H0")
		c.store = &memoryStore{keys: memoryKeys{links: stale}}
		standby := c.startOn("H3", false)
		if pass(time.Minute); standby.State() != ib.SMStandby || master.CopyOn(c.guid("H3")) != "current" {
			t.Errorf("it is %v:\n%s", standby.State(), standby.logText())
		}
	})
}

func TestAMasterBehindAStaleLinkIsFound(t *testing.T) {
	simulate(t, pair, sim.Options{Faults: sim.Faults{Delay: 100 * time.Microsecond}}, func(c *cluster) {
		c.forbidLeaks(oldKey)
		c.usePortKeys(2, 0)
		stale := c.links()
		c.must(errors.Join(c.Unlink("H0", 1), c.Link("H0", 1, "A", 6)))
		c.config.Priority = 5
		master := c.upOn("H0")
		c.store, c.config.Priority = &memoryStore{keys: memoryKeys{links: stale}}, 1
		standby := c.startOn("H3", false)
		pass(time.Minute)
		if slices.ContainsFunc(standby.sweeps(), func(r sm.Report) bool { return !r.Waiting }) || standby.State() != ib.SMStandby || master.CopyOn(c.guid("H3")) != "current" {
			t.Errorf("it has led, or has no copy:\n%s", standby.logText())
		}
	})
}

func TestAManagerWithoutNeighborsWaitsForAMaster(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.forbidLeaks(oldKey)
		c.usePortKeys(2, 0)
		c.upOn("H0").stop()
		c.store = &memoryStore{}
		before, m := c.port("H3", 1), c.startOn("H3", false)
		pass(time.Minute)
		m.wantLoggedOnce(fault.LockedPort, "neighbors does not say")
		if m.State() == ib.SMMaster || c.port("H3", 1).MasterSMLID != before.MasterSMLID {
			t.Error("it has made itself the master of its own port")
		}
		m.stop()
		c.store.withKeys(func(k *memoryKeys) { k.links = c.links() })
		c.upOn("H3")
		c.wantPortKeys(2)
	})
}

// That is the order which weft secure gives.
func TestSecretsReachTheStandbyFirst(t *testing.T) {
	for _, before := range []string{"m_key 0", "m_key 0x99\nm_key_protection_level 2\nsm_key 0x55"} {
		simulate(t, pair, sim.Options{Faults: sim.Faults{Delay: 100 * time.Microsecond}}, func(c *cluster) {
			c.forbidLeaks(newKey)
			c.must(c.config.Set(before + "\nsm_priority 5"))
			master := c.upOn("H0")
			c.store, c.config.Priority = &memoryStore{}, 1
			standby := c.startOn("H3", false)
			for _, m := range []*manager{standby, master} {
				pass(2 * time.Minute)
				c.reloadOptions(m, fmt.Sprintf("m_key_per_port TRUE\nm_key %d\nsm_key 0x77\nm_key_lease_period 600", uint64(newKey)))
			}
			pass(2 * time.Minute)
			master.wantAlarms()
			standby.wantAlarms()
			if slices.ContainsFunc(standby.sweeps(), func(r sm.Report) bool { return !r.Waiting }) || master.CopyOn(c.guid("H3")) != "current" {
				t.Errorf("the standby has led, or its copy is %q:\n%s", master.CopyOn(c.guid("H3")), standby.logText())
			}
			c.wantPortKeys(2)
		})
	}
}

// Such are the keys that NVIDIA's manager leaves in guid2mkey, too: weft cannot derive them.
func TestAManagerWithoutTheSecretKeepsPortKeys(t *testing.T) {
	for _, options := range []string{"m_key_per_port FALSE", "m_key_per_port TRUE"} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.forbidLeaks(oldKey)
			c.usePortKeys(2, 0)
			c.must(c.Unlink("H1", 1))
			c.upOn("H0").stop()
			before := c.wantPortKeys(2, "H1")
			c.store.withKeys(func(k *memoryKeys) { delete(k.keys, mkey.Secrets) })
			c.must(c.config.Set("m_key 0\nm_key_protection_level 0\n" + options))
			m := c.upOn("H0")
			c.must(errors.Join(c.Reboot("H3"), c.Reboot("B"), c.Relink("H1", 1)))
			pass(time.Minute)
			after := c.wantPortKeys(2)
			if delete(after, "H1"); !maps.Equal(before, after) {
				t.Error("keys have changed")
			}
			if !c.config.Keys.PerPort {
				m.wantAlarms(fault.KeyKept)
			}
			c.reloadOptions(m, fmt.Sprint("m_key_per_port TRUE\nm_key ", uint64(newKey)))
			pass(time.Second)
			c.wantPortKeys(2)
		})
	}
}
