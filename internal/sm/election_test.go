package sm_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/sm/election"
	"weft/internal/transport"
	"weft/test/judge"
)

// startPeer starts another manager, with a store of its own.
func (c *cluster) startPeer(host string, priority uint8) *manager {
	c.config.Priority, c.store = priority, &memoryStore{}
	return c.startOn(host, false)
}

func (c *cluster) wantMaster(master string, standbys ...string) {
	c.t.Helper()
	if state := c.stateOf(master); state != ib.SMMaster || c.port("H1", 1).MasterSMLID != c.lid(master) {
		c.t.Errorf("%s is %v, and H1 turns to LID %d", master, state, c.port("H1", 1).MasterSMLID)
	}
	for _, host := range standbys {
		if state := c.stateOf(host); state != ib.SMStandby {
			c.t.Errorf("%s is %v", host, state)
		}
	}
}

func (c *cluster) wantUnchanged(before *judge.Fabric) {
	c.t.Helper()
	after := c.read()
	if changed := append(judge.ChangedLIDs(before, after), judge.ChangedEntries(before, after)...); len(changed) > 0 {
		c.t.Error(changed)
	}
}

func isSMInfo(e *sim.Exchange, node string) bool {
	return e.Node == node && e.SMP.Attr == mad.AttrSMInfo
}

func TestADeadMasterIsReplacedWithinFiveSeconds(t *testing.T) {
	for name, kill := range map[string]func(*cluster, *manager){
		"IsSM is clear":    func(_ *cluster, m *manager) { m.stop() },
		"its link is down": func(c *cluster, _ *manager) { c.must(c.Unlink("H0", 1)) },
		"SMInfo is unsupported": func(c *cluster, _ *manager) {
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if isSMInfo(&e, "H0") {
					return sim.Refuse(mad.StatusUnsupportedAttribute)
				}
				return sim.Deliver
			})
		},
		"its switch has gone": func(c *cluster, _ *manager) { c.must(c.Unlink("A", 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				first := c.bringUp()
				second := c.startPeer("H3", 0)
				pass(time.Minute + time.Millisecond)
				kill(c, first)
				killed := time.Now()
				second.awaitUp()
				if took := time.Since(killed); took > 5*time.Second {
					t.Errorf("it took %v", took)
				}
			})
		})
	}
}

func TestASilentMasterGetsTheFullWait(t *testing.T) {
	silences := map[string]func(*sim.Exchange) bool{
		"manager": func(e *sim.Exchange) bool { return isSMInfo(e, "H0") },
		"adapter": func(e *sim.Exchange) bool { return e.Node == "H0" },
	}
	for name, silent := range silences {
		for options, wait := range map[string]time.Duration{"": 40 * time.Second, "sminfo_polling_timeout 5000\npolling_retry_number 20": 100 * time.Second} {
			t.Run(fmt.Sprint(name, wait), func(t *testing.T) {
				simulate(t, pair, sim.Options{}, func(c *cluster) {
					c.bringUpWith(site{options: options, partitions: "Default=0x7fff: ALL=full;"})
					c.startPeer("H3", 0)
					pass(time.Minute)
					// An answer starts the wait over.
					for _, silence := range []time.Duration{wait - 15*time.Second, wait - time.Second} {
						c.Intercept(nil)
						pass(20 * time.Second)
						c.Intercept(dropIf(silent))
						pass(silence)
						if state := c.stateOf("H3"); state != ib.SMStandby {
							t.Fatalf("before the wait is over it is %v", state)
						}
					}
					pass(20 * time.Second)
					if state := c.stateOf("H3"); state != ib.SMMaster {
						t.Errorf("after the wait it is %v", state)
					}
					c.Intercept(nil)
					pass(time.Minute)
					c.wantMaster("H0", "H3")
				})
			})
		}
	}
}

func TestASweepThatHangsDoesNotDelaySMInfo(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		c.silence("A")
		m.RequestSweep()
		pass(100 * time.Millisecond)
		if asked := time.Now(); c.stateOf("H0") != ib.SMMaster || time.Since(asked) > 0 {
			t.Errorf("the answer took %v", time.Since(asked))
		}
	})
}

func TestTheMasterReturnsAndEachMessageIsLostInTurn(t *testing.T) {
	for name, message := range map[string]func(*mad.SMP) bool{
		"nothing": func(*mad.SMP) bool { return false },
		"trap":    func(p *mad.SMP) bool { return p.Method == mad.MethodTrap },
		"poll":    func(p *mad.SMP) bool { return p.Attr == mad.AttrSMInfo && p.Method == mad.MethodGet },
		"handover": func(p *mad.SMP) bool {
			return p.Attr == mad.AttrSMInfo && election.Command(p.Modifier) == election.Handover
		},
		"acknowledge": func(p *mad.SMP) bool {
			return p.Attr == mad.AttrSMInfo && election.Command(p.Modifier) == election.Acknowledge
		},
	} {
		for _, verdict := range []sim.Verdict{sim.DropRequest, sim.DropReply} {
			for _, tries := range []int32{1, 16} {
				t.Run(fmt.Sprint(name, verdict>>16, "x", tries), func(t *testing.T) {
					simulate(t, pair, sim.Options{}, func(c *cluster) {
						var seen atomic.Int32
						// Traps do not pass the simulator's Intercept.
						c.lose = func(p *mad.SMP) bool { return p.Method == mad.MethodTrap && message(p) && seen.Add(1) <= tries }
						c.bringUp()
						seen.Store(0)
						before := c.read()
						c.Intercept(func(e sim.Exchange) sim.Verdict {
							if e.SMP.Method != mad.MethodTrap && message(&e.SMP) && seen.Add(1) <= tries {
								return verdict
							}
							return sim.Deliver
						})
						c.startPeer("H3", 5)
						pass(2 * time.Minute)
						if seen.Load() == 0 && name != "nothing" {
							t.Error("no such message was sent")
						}
						c.Intercept(nil)
						c.wantMaster("H3", "H0")
						c.wantUnchanged(before)
						c.wantSound()
					})
				})
			}
		}
	}
}

func TestManagersThatStartTogetherAgree(t *testing.T) {
	simulate(t, pair, sim.Options{Faults: sim.Faults{Delay: time.Millisecond}}, func(c *cluster) {
		managers := []*manager{c.startPeer("H0", 1), c.startPeer("H3", 2), c.startPeer("H2", 2)}
		pass(time.Minute)
		c.wantMaster("H2", "H0", "H3")
		if managers[0].View() != nil || strings.Contains(managers[0].logText()+managers[1].logText(), "SUBNET UP") {
			t.Error("a loser has configured the subnet")
		}
		lines := managers[2].lines(fault.Managers)
		for _, word := range []string{"H0", "H3", "priority 1", "lowest GUID"} {
			if last := lines[len(lines)-1]; !strings.Contains(last, word) {
				t.Errorf("%q is not in: %s", word, last)
			}
		}
		managers[2].stop()
		pass(5 * time.Second)
		c.wantMaster("H3", "H0")
	})
}

func TestARaisedPriorityBringsAHandover(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		files := site{partitions: "Default=0x7fff: ALL=full;"}
		c.bringUpWith(files)
		second := c.startPeer("H3", 0)
		pass(time.Minute)
		files.options = "sm_priority 7"
		c.reload(second, files)
		pass(2 * time.Second)
		c.wantMaster("H3", "H0")
	})
}

func TestAHandoverNeedsNoSweepOnTraps(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.SweepOnTrap = false
		c.bringUp()
		pass(time.Minute)
		c.startPeer("H3", 5)
		pass(5 * time.Second)
		c.wantMaster("H3", "H0")
	})
}

func TestOnlyTheBetterStandbyReplacesASilentMaster(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.startPeer("H0", 9).awaitUp()
		worse := c.startPeer("H2", 1)
		pass(500 * time.Millisecond)
		c.startPeer("H3", 2)
		pass(time.Minute - 700*time.Millisecond)
		c.silence("H0")
		pass(2 * time.Minute)
		if c.stateOf("H3") != ib.SMMaster || strings.Contains(worse.logText(), "SUBNET UP") {
			t.Errorf("H3 is %v, and H2 says:\n%s", c.stateOf("H3"), worse.logText())
		}
	})
}

func TestAStrayManagerIsNamedAndGetsNothing(t *testing.T) {
	for why, distrust := range map[string]func(*cluster){
		"sm_key":           func(c *cluster) { c.config.Election.Key = 0x5eed },
		"allowed_sm_guids": func(c *cluster) { c.config.Election.Allowed = []ib.GUID{c.guid("H1")} },
	} {
		t.Run(why, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				distrust(c)
				m := c.bringUp()
				c.config.Election = election.DefaultRules()
				c.startPeer("H3", 15)
				pass(time.Minute)
				c.wantMaster("H0", "H3")
				for code, words := range map[fault.Code][]string{fault.StrayManager: {"H3", why}, fault.Managers: {"H0", "H3", "priority 15", "wins, as no other"}} {
					for _, word := range words {
						if !strings.Contains(strings.Join(m.lines(code), "\n"), word) {
							t.Errorf("%q is in no %s line:\n%s", word, code, m.logText())
						}
					}
				}
				if strings.Contains(m.logText(), "5eed") {
					t.Error("the key is in the log")
				}
			})
		})
	}
}

func (c *cluster) order(host string, command election.Command, sender mad.SMInfo) mad.Status {
	request := mad.NewSMP(mad.MethodSet, mad.AttrSMInfo, uint32(command))
	mad.Encode(&sender, request.Data[:])
	var reply mad.SMP
	c.must(mad.Decode(&reply, c.exchange("H1", transport.Address{LID: c.lid(host)}, mad.Marshal(&request))))
	pass(time.Minute)
	return reply.Status
}

func TestAnInactiveManagerWaitsToBeWoken(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUp()
		c.must(c.config.Set("sm_inactive TRUE"))
		second := c.startPeer("H3", 5)
		if status := c.order("H3", election.Handover, mad.SMInfo{Key: 1, State: ib.SMMaster}); status == mad.StatusOK || c.stateOf("H3") != ib.SMNotActive {
			t.Errorf("a handover gives %v, and it is %v", status, c.stateOf("H3"))
		}
		if requests := second.sweeps()[0].Requests; requests.Gets+requests.Sets > 0 {
			t.Errorf("it sent %+v", requests)
		}
		_ = c.order("H3", election.StandBy, mad.SMInfo{State: ib.SMMaster})
		c.wantMaster("H3", "H0")
		if status := c.order("H0", election.Handover, mad.SMInfo{Key: 2, State: ib.SMMaster}); status == mad.StatusOK {
			t.Error("a handover with the wrong key was taken")
		}
		_ = c.order("H0", election.Disable, mad.SMInfo{Key: 1, State: ib.SMMaster})
		second.stop()
		if pass(time.Minute); c.stateOf("H0") != ib.SMNotActive {
			t.Errorf("the disabled one is %v", c.stateOf("H0"))
		}
	})
}

func TestAfterAHealedSplitEveryHostRegistersAgain(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUp()
		c.startPeer("H3", 0)
		pass(time.Minute)
		before := c.read()
		c.must(c.Unlink("A", 3))
		c.must(c.Unlink("A", 4))
		pass(time.Minute)
		if c.stateOf("H0") != ib.SMMaster || c.stateOf("H3") != ib.SMMaster {
			t.Fatalf("the states are %v and %v", c.stateOf("H0"), c.stateOf("H3"))
		}
		told := map[string]*atomic.Bool{"H2": {}, "H3": {}}
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			var set mad.PortInfo
			if told[e.Node] != nil && isSet(&e, e.Node, mad.AttrPortInfo) && mad.Decode(&set, e.SMP.Data[:]) == nil && set.ClientReregister {
				told[e.Node].Store(true)
			}
			return sim.Deliver
		})
		c.must(c.Relink("A", 0))
		pass(time.Minute)
		c.wantMaster("H0", "H3")
		c.wantSound()
		if changed := judge.ChangedLIDs(before, c.read()); len(changed) > 0 || !told["H2"].Load() || !told["H3"].Load() {
			t.Errorf("changed: %v; told: %v, %v", changed, told["H2"].Load(), told["H3"].Load())
		}
	})
}

func TestAReturningMasterHoldsNoDepartedMembers(t *testing.T) {
	for _, way := range []string{"handover", "cable"} {
		t.Run(way, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				c.bringUp()
				group := c.join(broadcastGID(ib.DefaultPKey), "H1", "H2", "H3")
				priority := uint8(5)
				if way == "cable" {
					priority = 0
					c.must(c.Unlink("H0", 1))
				}
				second := c.startPeer("H3", priority)
				second.awaitUp()
				c.join(group.MGID, "H2")
				_, err := satest.Delete(c.client("H2"), mad.MCMemberRecord{MGID: group.MGID, PortGID: c.gid("H2"), JoinState: mad.JoinFull}, mad.MemberJoin)
				c.must(err)
				pass(time.Minute)
				second.stop()
				if way == "cable" {
					c.must(c.Relink("H0", 1))
				}
				pass(time.Minute)
				c.wantMaster("H0")
				c.join(group.MGID, "H1", "H3")
				c.wantMulticast("H1", group, "H3")
			})
		})
	}
}

func TestAStandbysOldBookMovesNoLID(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		first := c.bringUp()
		before := c.read()
		c.config.ReassignLIDs, c.store = true, &memoryStore{lids: map[ib.GUID]ib.LIDRange{c.guid("H1"): {Base: c.lid("H2")}, c.guid("H2"): {Base: 77}}}
		second := c.startOn("H3", false)
		pass(time.Minute)
		first.stop()
		second.awaitUp()
		c.wantUnchanged(before)
	})
}
