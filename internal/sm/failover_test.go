package sm_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/sm/failover"
	"weft/internal/subnet"
)

// duo is a master on H0 and a standby on H3, each with a folder of its own.
type duo struct {
	*cluster
	first, second *manager
	folders       map[string]*memoryStore
}

func simulateDuo(t *testing.T, topology string, files site, test func(*duo)) {
	t.Helper()
	simulate(t, topology, sim.Options{Faults: sim.Faults{Delay: 100 * time.Microsecond}}, func(c *cluster) {
		d := &duo{cluster: c, folders: map[string]*memoryStore{"H0": {}, "H3": {}}}
		if files != (site{}) {
			var err error
			c.config, _, err = c.loader(files)()
			c.must(err)
		}
		d.first = d.restart("H0")
		d.first.awaitUp()
		d.second = d.restart("H3")
		pass(5 * time.Second)
		test(d)
	})
}

func (d *duo) restart(host string) *manager {
	d.config.Priority, d.store = map[string]uint8{"H0": 5}[host], d.folders[host]
	return d.startOn(host, false)
}

func anyhow(*subnet.View) error { return nil }

func (d *duo) tryAdd(m *manager, key ib.PKey, hosts ...string) error {
	members := map[ib.GUID]intent.Member{}
	for _, host := range hosts {
		members[d.guid(host)] = intent.Member{Full: true}
	}
	return m.Change(d.t.Context(), func(s intent.State) (intent.State, error) { return s.Add(key, intent.Partition{Members: members}) }, anyhow)
}

func (d *duo) add(m *manager, key ib.PKey, hosts ...string) {
	d.t.Helper()
	d.must(d.tryAdd(m, key, hosts...))
}

func (d *duo) remove(m *manager, key ib.PKey, host string) {
	d.t.Helper()
	d.must(m.Revoke(d.t.Context(), func(s intent.State) (intent.State, error) { return s.Remove(key, []ib.GUID{d.guid(host)}), nil }, anyhow))
}

// wantKeys takes those beside the default key.
func (d *duo) wantKeys(host string, want ...ib.PKey) {
	d.t.Helper()
	var held []ib.PKey
	for _, key := range d.keys(host) {
		if key.IsValid() && !key.SamePartition(ib.DefaultPKey) {
			held = append(held, key.Partition())
		}
	}
	if slices.Sort(held); !slices.Equal(held, want) {
		d.t.Errorf("%s holds %v, want %v", host, held, want)
	}
}

// wantAlarms takes the codes of the warnings that stand, in order, but for a standby's own.
func (m *manager) wantAlarms(want ...fault.Code) {
	m.t.Helper()
	var codes []fault.Code
	for _, alarm := range m.Status().Alarms {
		if alarm.Code.IsWarning() && alarm.Code != fault.OtherMaster {
			codes = append(codes, alarm.Code)
		}
	}
	if slices.Sort(codes); !slices.Equal(codes, want) {
		m.t.Errorf("the alarms are %v, want %v:\n%s", codes, want, m.logText())
	}
}

// countSets counts by attribute from now on.
func (c *cluster) countSets() func(mad.AttrID) int64 {
	var counts sync.Map
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		if e.SMP.Method == mad.MethodSet {
			count, _ := counts.LoadOrStore(e.SMP.Attr, new(atomic.Int64))
			count.(*atomic.Int64).Add(1)
		}
		return sim.Deliver
	})
	return func(attr mad.AttrID) int64 {
		count, _ := counts.LoadOrStore(attr, new(atomic.Int64))
		return count.(*atomic.Int64).Load()
	}
}

func (c *cluster) reregisters() map[string]int {
	counts := map[string]int{}
	for _, node := range c.Inspect() {
		counts[node.ID] = node.Ports[1].Reregisters
	}
	return counts
}

func TestChangesOutliveTheMasterAndItsReturn(t *testing.T) {
	simulateDuo(t, pair, site{}, func(d *duo) {
		d.first.wantAlarms()
		place := intent.Place{Node: d.node("A").NodeInfo.NodeGUID, Port: 3}
		d.add(d.first, 0x10, "H1", "H2")
		d.must(d.first.Change(d.t.Context(), func(s intent.State) (intent.State, error) { return s.Drain(place, intent.Drain{Since: time.Now()}) }, anyhow))
		// No time passes: the answer has said that the standby has it.
		if stored, _ := d.folders["H3"].LoadIntent(d.t.Context()); !stored.Equal(d.first.Intent()) {
			t.Fatal("the standby has not stored the change")
		}
		d.first.stop()
		pass(5 * time.Second)
		d.wantMaster("H3")
		d.wantPairs(0x10, "H1>H2 H2>H1")
		if slices.Contains(d.node("A").LFT[1:], 3) {
			t.Error("the drained link has routes")
		}
		d.second.wantAlarms(fault.StandbyBehind)

		d.remove(d.second, 0x10, "H1")
		d.add(d.second, 0x11, "H1")
		sets := d.countSets()
		d.first = d.restart("H0")
		pass(10 * time.Second)
		d.wantMaster("H0", "H3")
		d.wantKeys("H1", 0x11)
		if sets(mad.AttrPKeyTable) > 0 {
			t.Error("P_Keys were written")
		}
		d.first.wantAlarms()
		d.second.wantAlarms()
	})
}

func TestTheMastersStateFillsAnEmptyEtcd(t *testing.T) {
	simulateDuo(t, pair, site{}, func(d *duo) {
		d.add(d.first, 0x10, "H1", "H2")
		d.second.stop()
		d.remove(d.first, 0x10, "H1")
		d.add(d.first, 0x11, "H1")
		d.etcd = &sharedStore{}
		d.second = d.restart("H3")
		pass(5 * time.Second)
		d.first.wantAlarms(fault.PolicyDiffers)
		d.first.stop()
		pass(5 * time.Second)
		d.wantKeys("H1", 0x11)
		d.first = d.restart("H0")
		pass(10 * time.Second)
		d.wantMaster("H0", "H3")
		d.wantKeys("H1", 0x11)
		d.wantKeys("H2", 0x10)
		d.first.wantAlarms()
	})
}

func TestPortsStayLockedUnderAStandbyWithoutTheKey(t *testing.T) {
	for _, test := range []struct {
		level uint8
		smKey ib.SMKey
	}{{0, 1}, {0, 0x5ec}, {1, 0x5ec}, {2, 0x5ec}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			simulateDuo(t, pair, site{options: fmt.Sprintf("sm_key %#x", uint64(test.smKey)), partitions: "Default=0x7fff: ALL=full;"}, func(d *duo) {
				options := fmt.Sprintf("sm_priority 5\nsm_key %#x\nm_key %#x\nm_key_protection_level %d", uint64(test.smKey), uint64(oldKey), test.level)
				d.reload(d.first, site{options: options, partitions: "Default=0x7fff : ALL=full ; # the same"})
				pass(10 * time.Second)
				for _, m := range []*manager{d.first, d.second} {
					m.wantAlarms(fault.PolicyDiffers)
					if line := m.lines(fault.PolicyDiffers)[0]; !strings.Contains(line, "m_key (") || strings.Contains(line, "partitions") || strings.Contains(m.logText(), "5ec2e7") {
						t.Error(line)
					}
				}
				d.first.stop()
				d.reboot("H1")
				pass(time.Minute)
				d.second.wantAlarms(fault.KeyKept, fault.StandbyBehind)
				for _, host := range []string{"H0", "H1", "H2", "H3"} {
					if info := d.port(host, 1); info.MKey != oldKey || info.MKeyProtection != test.level || info.State != ib.StateActive || info.MasterSMLID != d.lid("H3") {
						t.Errorf("%s is %v, at level %d, and has the key: %v", host, info.State, info.MKeyProtection, info.MKey == oldKey)
					}
				}
			})
		})
	}
}

func TestARaisedPriorityIsAwaited(t *testing.T) {
	simulateDuo(t, pair, site{}, func(d *duo) {
		for _, step := range []struct {
			priority     uint8
			master, peer string
		}{{15, "H3", "H0"}, {0, "H0", "H3"}, {15, "H3", "H0"}} {
			began := time.Now()
			d.second.SetPriority(step.priority)
			d.must(d.second.AwaitElection(d.t.Context()))
			status := d.second.Status()
			if took := time.Since(began); took > time.Second || (status.Applied != nil) != (step.master == "H3") || status.Managers[0].Info.State == status.Managers[1].Info.State {
				t.Errorf("after %v the managers are %v and %v", took, status.Managers[0].Info.State, status.Managers[1].Info.State)
			}
			pass(100 * time.Millisecond)
			d.wantMaster(step.master, step.peer)
		}
	})
}

// register gives the SA one of each thing, and returns the groups.
func (d *duo) register() (groups []mad.MCMemberRecord) {
	groups = append(groups, d.join(broadcastGID(ib.DefaultPKey), "H1", "H2", "H4", "H7"))
	for i, hosts := range [][]string{{"H1", "H8"}, {"H2", "H5", "H6"}, {"H4", "H7"}} {
		var group mad.MCMemberRecord
		for _, host := range hosts {
			var err error
			record := mad.MCMemberRecord{MGID: ib.GID{0xff, 0x12, 15: byte(i + 1)}, PortGID: d.gid(host), JoinState: mad.JoinFull, PKey: ib.DefaultPKey, QKey: 9}
			group, err = satest.Set(d.client(host), record, mad.MemberCreate)
			d.must(err)
		}
		groups = append(groups, group)
	}
	_, err := satest.Set(d.client("H2"), mad.ServiceRecord{ServiceID: 7, GID: d.gid("H2"), PKey: ib.DefaultPKey, Lease: ^uint32(0)}, mad.ServiceID|mad.ServiceGID|mad.ServicePKey)
	d.must(err)
	_, err = satest.Set(d.client("H4"), mad.InformInfo{FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Type: mad.AnyNoticeType, Trap: mad.TrapGroupCreated, QP: 1, Producer: mad.AnyProducer}, 0)
	d.must(err)
	d.changeAlias("H5", mad.MethodSet)
	return groups
}

func TestHostsDoNotNoticeATakeover(t *testing.T) {
	ways := map[string]func(*duo){
		"death":    func(d *duo) { d.first.stop() },
		"handover": func(d *duo) { d.second.SetPriority(9) },
		"stop":     func(d *duo) { d.first.Retire(d.t.Context()); d.first.stop() },
		"other policy": func(d *duo) {
			d.reload(d.first, site{options: "sm_priority 5\nsa_key 5", partitions: "Default=0x7fff, ipoib: ALL=full;"})
			d.first.stop()
		},
	}
	for way, end := range ways {
		t.Run(way, func(t *testing.T) {
			simulateDuo(t, uneven(), site{}, func(d *duo) {
				// The routes are repaired ones, have a job's among them, and lead to a host that is away.
				machines := [][]ib.GUID{{d.guid("H1")}, {d.guid("H7")}, {d.guid("H2")}, {d.guid("H5")}}
				d.must(d.first.Change(d.t.Context(), func(s intent.State) (intent.State, error) {
					return s.AddJob("job", intent.Job{Machines: machines, Since: time.Now(), Until: time.Now().Add(time.Hour)})
				}, anyhow))
				d.register()
				d.must(d.Unlink("B", 3))
				d.must(d.Unlink("H8", 1))
				for range 5 {
					d.bounce("D", 5)
					pass(time.Second)
				}
				pass(5 * time.Second)
				dump, told, sets := d.first.SA().Dump(), d.reregisters(), d.countSets()
				end(d)
				pass(20 * time.Second)
				d.wantMaster("H3")
				if got := d.second.SA().Dump(); string(got) != string(dump) || !strings.Contains(string(got), alias.String()) || strings.Count(string(got), "InformInfo:") != 1 {
					t.Errorf("the registrations were:\n%s\nand are:\n%s", dump, got)
				}
				for _, attr := range []mad.AttrID{mad.AttrLinearTable, mad.AttrMulticastTable, mad.AttrGUIDInfo, mad.AttrPKeyTable, mad.AttrSwitchInfo} {
					if sets(attr) > 0 {
						t.Errorf("%d Sets of %v", sets(attr), attr)
					}
				}
				if now := d.reregisters(); !maps.Equal(told, now) {
					t.Errorf("hosts were told to register again: %v, and before %v", now, told)
				}
				if log := d.second.logText(); strings.Contains(log, "took over by the copy") == (way == "other policy") || len(d.second.lines(fault.UnhealthyLink)) != 1 {
					t.Error(log)
				}
			})
		})
	}
}

// A host that asks all the time, at whichever LID its port names, gets every answer at the first try.
func TestAHandoverLosesNoRequest(t *testing.T) {
	for _, way := range []string{"priority", "stop"} {
		t.Run(way, func(t *testing.T) {
			simulateDuo(t, uneven(), site{partitions: "Default=0x7fff, ipoib: ALL=limited, SELF=full;\ntenant=0x10, ipoib: ALL=full;"}, func(d *duo) {
				d.join(broadcastGID(0x10), "H1")
				client, told := d.client("H8"), d.reregisters()
				var ending sync.WaitGroup
				ending.Go(func() {
					if time.Sleep(20 * time.Millisecond); way == "stop" {
						d.first.Retire(d.t.Context())
						d.first.stop()
					} else {
						d.second.SetPriority(9)
					}
				})
				var groups []mad.MCMemberRecord
				for began := time.Now(); time.Since(began) < 400*time.Millisecond; {
					asked := time.Now()
					client.SA.LID = d.port("H8", 1).MasterSMLID
					_, err := satest.Get(client, mad.PathRecord{SGID: d.gid("H8"), DGID: d.gid("H1"), PKey: 0x10}, mad.PathSGID|mad.PathDGID|mad.PathPKey)
					d.must(err)
					if len(groups) < 200 {
						record := mad.MCMemberRecord{MGID: ib.GID{0xff, 0x12, 15: byte(len(groups) + 1)}, PortGID: d.gid("H8"), JoinState: mad.JoinFull, PKey: 0x8010, QKey: 9}
						group, err := satest.Set(client, record, mad.MemberCreate)
						d.must(err)
						groups = append(groups, group)
					}
					if took := time.Since(asked); took > 100*time.Millisecond {
						t.Fatalf("a request took %v", took)
					}
				}
				ending.Wait()
				pass(time.Second)
				d.wantMaster("H3")
				// The joins that the old master took last are in no copy, so that host alone is asked for them again.
				if told["H8"]++; !maps.Equal(told, d.reregisters()) {
					t.Errorf("told to register again: %v, want %v", d.reregisters(), told)
				}
			})
		})
	}
}

func TestAManagerThatMayHaveMissedChangesKeepsWhatPortsHold(t *testing.T) {
	for _, end := range []string{"return", "ports", "stored"} {
		t.Run(end, func(t *testing.T) {
			simulateDuo(t, pair, site{}, func(d *duo) {
				d.add(d.first, 0x10, "H1", "H2")
				d.second.stop()
				pass(time.Second)
				d.remove(d.first, 0x10, "H1")
				d.add(d.first, 0x11, "H1")
				d.first.wantAlarms(fault.StandbyBehind)
				d.first.stop()
				sets := d.countSets()
				// The first start leaves no sign of the other master on the switches.
				for range 2 {
					d.second.stop()
					d.second = d.restart("H3")
					d.second.awaitUp()
					pass(time.Minute)
					d.second.wantAlarms(fault.StateUnsure)
					if err := d.tryAdd(d.second, 0x12, "H2"); !errors.Is(err, sm.ErrUnsure) || sets(mad.AttrPKeyTable) > 0 {
						t.Fatalf("%d Sets of P_Keys, and a change gives: %v", sets(mad.AttrPKeyTable), err)
					}
				}
				master := d.second
				if end == "return" {
					master = d.restart("H0")
				} else {
					d.must(d.second.Settle(d.t.Context(), end == "ports"))
				}
				pass(10 * time.Second)
				d.add(master, 0x12, "H2")
				d.reboot("H1")
				pass(10 * time.Second)
				d.wantKeys("H1", map[bool]ib.PKey{true: 0x10, false: 0x11}[end == "stored"])
				d.wantKeys("H2", 0x10, 0x12)
				master.wantAlarms()
			})
		})
	}
}

func TestAfterASplitChangesAreMergedAndARevocationWins(t *testing.T) {
	simulateDuo(t, pair, site{}, func(d *duo) {
		d.add(d.first, 0x10, "H1", "H2")
		d.must(d.Unlink("A", 3))
		d.must(d.Unlink("A", 4))
		pass(time.Minute)
		d.remove(d.first, 0x10, "H2")
		d.add(d.first, 0x11, "H1")
		d.remove(d.second, 0x10, "H2")
		d.add(d.second, 0x10, "H2")
		d.add(d.second, 0x12, "H2", "H1")
		d.remove(d.second, 0x12, "H1")
		d.must(d.Relink("A", 0))
		pass(time.Minute)
		d.wantMaster("H0", "H3")
		d.wantKeys("H1", 0x10, 0x11)
		d.wantKeys("H2", 0x12)
		d.first.wantLoggedOnce(fault.StateMerged, d.guid("H2").String(), "is out")
		d.first.wantAlarms(fault.StateMerged)
		d.must(d.first.Settle(d.t.Context(), false))
		pass(time.Second)
		d.first.wantAlarms()
	})
}

func TestAStandbyThatLagsHoldsUpOneChangeAndIsAnAlarm(t *testing.T) {
	simulateDuo(t, pair, site{}, func(d *duo) {
		d.folders["H3"].failWith(errors.New("the disk is full"))
		d.add(d.first, 0x10, "H1")
		pass(time.Second)
		began := time.Now()
		if d.add(d.first, 0x11, "H1"); time.Since(began) > 100*time.Millisecond {
			t.Errorf("the second change took %v", time.Since(began))
		}
		pass(2 * time.Second)
		d.first.wantAlarms(fault.StandbyBehind)
		d.folders["H3"].failWith(nil)
		pass(3 * time.Second)
		d.first.wantAlarms()
		if progress := d.first.CopyOn(d.guid("H3")); progress != failover.Current {
			t.Errorf("the copy is %q", progress)
		}
	})
}

func TestOnlyATrustedManagerGetsACopyAndSecretsNeedAnSMKey(t *testing.T) {
	for _, test := range []struct {
		master, standby string
		state, secrets  bool
	}{
		{"", "", true, false},
		{"sm_key 7", "sm_key 7", true, true},
		{"sm_key 7", "sm_key 8", false, false},
		{"sm_key 7", "sm_key 0", false, false},
		{"allowed_sm_guids <H2>", "", false, false},
	} {
		t.Run(test.master+","+test.standby, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				d := &duo{cluster: c, folders: map[string]*memoryStore{"H0": {}, "H3": {}}}
				start := func(host, options string) *manager {
					var err error
					c.config, _, err = c.loader(site{options: options, partitions: "Default=0x7fff, ipoib: ALL=full;"})()
					c.must(err)
					return d.restart(host)
				}
				d.first = start("H0", test.master)
				d.first.awaitUp()
				d.add(d.first, 0x10, "H1")
				service := mad.ServiceRecord{ServiceID: 7, GID: d.gid("H2"), PKey: ib.DefaultPKey, Lease: ^uint32(0), Key: [16]byte{0xca, 0xfe, 0xf0, 0x0d}}
				_, err := satest.Set(d.client("H2"), service, mad.ServiceID|mad.ServiceGID|mad.ServicePKey|mad.ServiceKey)
				d.must(err)
				d.second = start("H3", test.standby)
				pass(time.Minute)
				if has := len(d.second.Intent().Partitions) > 0; has != test.state {
					t.Errorf("the standby has the partition: %v", has)
				}
				told := d.reregisters()
				d.first.stop()
				pass(time.Minute)
				if has := strings.Contains(string(d.second.SA().Dump()), "cafef00d"); has != test.secrets || (d.reregisters()["H2"] > told["H2"]) == test.secrets {
					t.Errorf("the standby has the service's key: %v, and told its host %d times", has, d.reregisters()["H2"]-told["H2"])
				}
			})
		})
	}
}
