package sm_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
)

const oldKey, newKey, thirdKey, strangeKey ib.MKey = 0x5ec2e701, 0x5ec2e702, 0x5ec2e703, 0x5ec2e704

// memoryKeys is the part of a memoryStore that holds keys, under the store's lock.
type memoryKeys struct {
	keys  mkey.Keys
	links mkey.Links
	fail  error
	// step, if set, is called before each write of keys, which fails unless it returns true.
	step func() bool
}

func (s *memoryStore) withKeys(use func(*memoryKeys)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.keys)
}

func (s *memoryStore) LoadKeys() (keys mkey.Keys, links mkey.Links, _ fault.List, _ error) {
	s.withKeys(func(k *memoryKeys) { keys, links = maps.Clone(k.keys), maps.Clone(k.links) })
	return keys, links, nil, nil
}

func (s *memoryStore) SaveKeys(keys mkey.Keys) (err error) {
	s.withKeys(func(k *memoryKeys) {
		if err = k.fail; k.step != nil && !k.step() {
			err = errors.New("crashed")
		}
		if err == nil {
			k.keys = maps.Clone(keys)
		}
	})
	return err
}

func (s *memoryStore) SaveLinks(links mkey.Links) error {
	s.withKeys(func(k *memoryKeys) { k.links = maps.Clone(links) })
	return nil
}

var pairEnds = map[string]ib.PortNum{"H0": 1, "H1": 1, "H2": 1, "H3": 1, "A": 0, "B": 0}

func (c *cluster) lockWith(key ib.MKey, level uint8, lease uint16) *manager {
	c.t.Helper()
	c.must(c.config.Set(fmt.Sprintf("m_key %d\nm_key_protection_level %d\nm_key_lease_period %d", uint64(key), level, lease)))
	if want := (mkey.Settings{Key: key, Level: level, Lease: lease}); c.config.Keys.Settings != want {
		c.t.Fatalf("the options give %+v", c.config.Keys.Settings)
	}
	return c.bringUp()
}

func (c *cluster) reloadKey(m *manager, key ib.MKey) {
	c.config.Keys.Key = key
	m.Reload(func() (config.Config, fault.List, error) { return c.config, nil, nil })
}

// wantLocked fails unless each end port of pair but those excepted is in service, with the configured lock.
func (c *cluster) wantLocked(except ...string) {
	c.t.Helper()
	for node, num := range pairEnds {
		info := c.port(node, num)
		if got := mkey.SettingsOf(&info); !slices.Contains(except, node) && (got != c.config.Keys.Settings || info.State != ib.StateActive) {
			c.t.Errorf("%s is %v with %+v, want %+v", node, info.State, got, c.config.Keys.Settings)
		}
	}
}

func (c *cluster) keyViolations() (count int) {
	for node, num := range pairEnds {
		count += int(c.port(node, num).MKeyViolations)
	}
	return count
}

// intrude sets H3's lock behind the manager's back, with a request that carries key.
func (c *cluster) intrude(key ib.MKey, lock mkey.Settings) {
	c.t.Helper()
	port, err := c.Attach("H3", 0, transport.Client)
	c.must(err)
	defer port.Close()
	held := c.port("H3", 1)
	set, request := held.ForSet(), mad.NewDirectedSMP("", mad.MethodSet, mad.AttrPortInfo, 1)
	request.MKey, set.MKey, set.MKeyProtection, set.MKeyLeasePeriod = key, lock.Key, lock.Level, lock.Lease
	mad.Encode(&set, request.Data[:])
	c.must(port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request)}))
}

func (m *manager) wantNoKeyLogged() {
	m.t.Helper()
	if log := m.logText(); strings.Contains(log, "5ec2e7") || strings.Contains(log, fmt.Sprint(uint64(oldKey)/100)) {
		m.t.Errorf("a key is in the log:\n%s", log)
	}
}

func atEachLevel(t *testing.T, test func(c *cluster, level uint8)) {
	for level := range uint8(4) {
		t.Run(fmt.Sprint("level ", level), func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) { test(c, level) })
		})
	}
}

func TestRestartOnLockedPortsTakesOneSweep(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		for _, key := range []ib.MKey{oldKey, oldKey, newKey} {
			m := c.lockWith(key, level, 600)
			if sweeps := m.sweeps(); len(sweeps) != 1 || sweeps[0].Took >= c.config.Limits.Timeout || c.keyViolations() > 0 {
				c.t.Errorf("%d sweeps, the first of %v, and %d violations", len(sweeps), sweeps[0].Took, c.keyViolations())
			}
			c.wantLocked()
			m.wantNoWarning()
			m.wantNoKeyLogged()
			m.stop()
		}
		c.lockWith(0, 0, 0)
		c.wantLocked()
		c.wantSound()
	})
}

func TestATrapDuringAChangeOfKeyIsNotRepressedWithTheOldOne(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		m := c.lockWith(oldKey, level, 0)
		var delayed atomic.Bool
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H3", mad.AttrPortInfo) && !delayed.Swap(true) {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		c.reloadKey(m, newKey)
		pass(c.config.Limits.Timeout / 2)
		if c.port("A", 0).MKey != newKey || c.port("H3", 1).MKey != oldKey {
			c.t.Fatal("the change is not half done")
		}
		c.must(c.SendTrap("A", 1, mad.TrapLinkStateChanged))
		pass(time.Minute)
		c.wantLocked()
		m.wantNoWarning()
	})
}

func TestKeyThatDoesNotTakeEffectIsReported(t *testing.T) {
	forgetful := customize("B", func(p *sim.Profile) { p.Keep = func(_ ib.PortNum, info *mad.PortInfo) { info.MKey = 0 } })
	for level := range uint8(3) {
		simulate(t, pair, forgetful, func(c *cluster) {
			m := c.lockWith(oldKey, level, 0)
			m.RequestSweep()
			pass(time.Minute)
			m.wantLoggedOnce(fault.KeyNotSet, "B (")
			m.wantNoKeyLogged()
			if sweeps := m.sweeps(); !m.isUp() || sweeps[len(sweeps)-1].Requests.Sets > 0 {
				t.Errorf("level %d: the manager is not at rest:\n%s", level, m.logText())
			}
			c.wantLocked("B")
		})
	}
}

// The manager that follows has a third key, so that only the store can tell it the second.
func TestKeyChangeSurvivesACrashAtEveryStep(t *testing.T) {
	for _, loss := range []float64{0, 0.1} {
		for _, level := range []uint8{1, 2} {
			for last, crashed := int32(0), true; crashed; last++ {
				simulate(t, pair, sim.Options{Seed: uint64(last)}, func(c *cluster) {
					m := c.lockWith(oldKey, level, 0)
					// From the last step on, nothing that the manager does has any effect.
					var steps atomic.Int32
					step := func() bool { return steps.Add(1) <= last }
					c.store.withKeys(func(k *memoryKeys) { k.step = step })
					c.Intercept(func(e sim.Exchange) sim.Verdict {
						if steps.Load() > last || e.SMP.Method == mad.MethodSet && !step() {
							return sim.DropRequest
						}
						return sim.Deliver
					})
					c.SetFaults(sim.Faults{Loss: loss})
					c.reloadKey(m, newKey)
					pass(20 * time.Second)
					m.stop()
					if crashed = steps.Load() > last; !crashed && int(last) < len(pairEnds)+2 {
						t.Errorf("the change took only %d steps", last)
					}
					c.Intercept(nil)
					c.SetFaults(sim.Faults{})
					c.store.withKeys(func(k *memoryKeys) { k.step = nil })
					if sweeps := c.lockWith(thirdKey, level, 0).sweeps(); len(sweeps) != 1 {
						t.Errorf("%d sweeps after a crash at step %d", len(sweeps), last)
					}
					c.wantLocked()
				})
			}
		}
	}
}

func TestLostReplyToAKeyChange(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		m := c.lockWith(oldKey, level, 0)
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Method == mad.MethodSet && e.SMP.MKey == oldKey {
				return sim.DropReply
			}
			return sim.Deliver
		})
		c.reloadKey(m, newKey)
		pass(time.Minute)
		c.wantLocked()
		if len(m.lines(fault.SetFailed)) > 0 || !m.isUp() {
			c.t.Error(m.logText())
		}
		m.wantNoKeyLogged()
	})
}

func TestKeyThatCannotBeStoredIsNotSet(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.store.withKeys(func(k *memoryKeys) { k.fail = errors.New("disk full") })
		m := c.lockWith(oldKey, 2, 0)
		m.wantLoggedOnce(fault.StateFile, "M_Keys", "disk full")
		c.wantSound()
		c.store.withKeys(func(k *memoryKeys) { k.fail = nil })
		pass(time.Minute)
		c.wantLocked()
	})
}

func TestAKeyThatWasHeldBackIsSetIfTheStoreReturnsWithinTheSweep(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.lockWith(oldKey, 2, 0)
		c.must(c.Unlink("H1", 1))
		pass(time.Minute)
		c.reloadKey(m, newKey)
		pass(time.Minute)
		c.store.withKeys(func(k *memoryKeys) { k.fail = errors.New("disk full") })
		// A port that has rebooted gets its key even so, while H1 has to keep the old one.
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			var info mad.PortInfo
			if isSet(&e, "H3", mad.AttrPortInfo) && mad.Decode(&info, e.SMP.Data[:]) == nil && info.MKey == newKey {
				c.store.withKeys(func(k *memoryKeys) { k.fail = nil })
			}
			return sim.Deliver
		})
		c.must(errors.Join(c.Relink("H1", 1), c.Reboot("H3")))
		pass(time.Minute)
		m.wantLoggedOnce(fault.StateFile, "M_Keys", "disk full")
		c.wantLocked()
	})
}

func TestStaleNeighbors(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		c.lockWith(oldKey, level, 0).stop()
		c.intrude(oldKey, mkey.Settings{Key: strangeKey, Level: level})
		guid := c.node("H3").Ports[1].GUID
		c.store.withKeys(func(k *memoryKeys) { k.keys[guid] = mkey.Held{Key: strangeKey} })
		c.must(errors.Join(c.Unlink("H1", 1), c.Unlink("H3", 1), c.Link("H1", 1, "B", 2), c.Link("H3", 1, "A", 2)))
		if sweeps := c.lockWith(newKey, level, 0).sweeps(); len(sweeps) != 1 {
			c.t.Errorf("%d sweeps", len(sweeps))
		}
		c.wantLocked()
		c.wantConnected("H0", "H1", "H2", "H3")
	})
}

func TestPortWithAnUnknownKey(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		c.bringUp().stop()
		c.intrude(0, mkey.Settings{Key: strangeKey, Level: level})
		m := c.lockWith(oldKey, 2, 0)
		if level == 0 {
			c.wantLocked()
			return
		}
		m.wantLoggedOnce(fault.LockedPort, "behind B (", "port 2")
		c.wantLocked("H3")
		c.wantConnected("H0", "H1", "H2")
		before := len(m.sweeps())
		if pass(time.Minute); len(m.sweeps()) > before+1 {
			c.t.Errorf("%d sweeps in a minute at rest", len(m.sweeps())-before)
		}
		c.must(c.Reboot("H3"))
		pass(time.Minute)
		c.wantLocked()
		m.wantNoKeyLogged()
	})
}

func TestProtectionWithoutAKeyIsNoLock(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		c.bringUp().stop()
		c.intrude(0, mkey.Settings{Level: level})
		c.lockWith(oldKey, 1, 0).wantNoWarning()
		c.wantLocked()
	})
}

func TestLookupOffUsesNoStoredKey(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.must(c.config.Set("m_key_lookup FALSE"))
		m := c.lockWith(oldKey, 2, 0)
		c.reloadKey(m, newKey)
		pass(time.Second)
		c.wantLocked()
		m.stop()
		c.config.Keys.Key = thirdKey
		m = c.start()
		pass(time.Minute)
		m.wantLoggedOnce(fault.LockedPort, "own port")
		if len(m.sweeps()) > 0 || c.port("H0", 1).MKey != newKey {
			t.Error("the manager got past its own port")
		}
	})
}

func TestLeasesAreRenewedWithoutSweeps(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.SweepInterval, c.config.SweepOnTrap = 0, false
		m := c.lockWith(oldKey, 2, 6)
		for range 10 {
			c.intrude(strangeKey, mkey.Settings{})
			pass(6500 * time.Millisecond)
			c.wantLocked()
		}
		if stats := c.Stats(); len(m.sweeps()) != 1 || stats.Repressed < 10 {
			t.Errorf("%d sweeps, and %d traps repressed", len(m.sweeps()), stats.Repressed)
		}
		m.wantNoKeyLogged()
	})
}

func TestStandbyTakesOverALockedFabric(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		master := c.lockWith(oldKey, level, 0)
		c.store = &memoryStore{}
		standby := c.startOn("H3", false)
		pass(10 * time.Second)
		if standby.isUp() {
			c.t.Fatal("there are two masters")
		}
		master.stop()
		standby.awaitUp()
		c.wantLocked()
		if got := c.port("H1", 1).MasterSMLID; got != c.lid("H3") || c.keyViolations() > 0 {
			c.t.Errorf("H1's manager is at LID %d, after %d violations", got, c.keyViolations())
		}
	})
}

func TestSMInfoNeedsTheKey(t *testing.T) {
	atEachLevel(t, func(c *cluster, level uint8) {
		c.lockWith(oldKey, level, 0)
		port, err := c.Attach("H0", 0, transport.Client)
		c.must(err)
		defer port.Close()
		answers := make(chan mad.SMP, 4)
		go func() {
			for p, err := port.Receive(); err == nil; p, err = port.Receive() {
				var answer mad.SMP
				if !p.Undelivered && mad.Decode(&answer, p.MAD) == nil {
					answers <- answer
				}
			}
		}()
		for _, ask := range []struct {
			method   mad.Method
			key      ib.MKey
			answered bool
		}{{mad.MethodGet, oldKey, true}, {mad.MethodGet, strangeKey, level < 2}, {mad.MethodSet, strangeKey, false}} {
			request := mad.NewDirectedSMP("", ask.method, mad.AttrSMInfo, 0)
			request.MKey = ask.key
			c.must(port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request)}))
			if pass(time.Second); (len(answers) > 0) != ask.answered {
				c.t.Fatalf("%+v got %d answers", ask, len(answers))
			}
			if ask.answered {
				var info mad.SMInfo
				answer := <-answers
				c.must(mad.Decode(&info, answer.Data[:]))
				if level == 1 && ask.key != oldKey && info.Key != 0 {
					c.t.Error("the SM_Key is shown without the M_Key")
				}
			}
		}
	})
}

func TestAFullDiskLeavesNoRebootedPortOpen(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.lockWith(oldKey, 2, 0)
		c.store.withKeys(func(k *memoryKeys) { k.step = func() bool { return false } })
		c.must(c.Reboot("H3"))
		pass(time.Minute)
		if info := c.port("H3", 1); info.MKey != oldKey || info.MKeyProtection != 2 {
			c.t.Errorf("H3 has level %d", info.MKeyProtection)
		}
	})
}
