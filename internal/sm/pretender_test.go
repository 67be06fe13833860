package sm_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm/election"
	"weft/internal/transport"
)

// pretend has a host answer SMInfo, take every handover and manage nothing. state is given the time since the last handover.
func (c *cluster) pretend(host string, key ib.SMKey, priority uint8, state func(time.Duration) ib.SMState) {
	port, err := c.Attach(host, 0, transport.Manager)
	c.must(err)
	c.t.Cleanup(func() { _ = port.Close() })
	guid := c.guid(host)
	go func() {
		for handed := (time.Time{}); ; {
			p, err := port.Receive()
			var smp mad.SMP
			if err != nil {
				return
			}
			if mad.Decode(&smp, p.MAD) != nil || smp.Attr != mad.AttrSMInfo {
				continue
			}
			if smp.Method == mad.MethodSet && election.Command(smp.Modifier) == election.Handover {
				handed = time.Now()
			}
			mad.Encode(&mad.SMInfo{GUID: guid, Key: key, Priority: priority, State: state(time.Since(handed))}, smp.Data[:])
			smp.Answer(mad.StatusOK)
			_ = port.Send(transport.Packet{Peer: p.Peer, MAD: mad.Marshal(&smp)})
		}
	}()
}

// outage is how long, of some time, a manager does not serve the subnet.
func (m *manager) outage(of time.Duration) (out time.Duration) {
	for range of / time.Second {
		if pass(time.Second); m.View() == nil || !m.isUp() {
			out += time.Second
		}
	}
	return out
}

func alwaysMaster(time.Duration) ib.SMState { return ib.SMMaster }

func TestAHostThatCallsItselfMasterIsNotFollowed(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.pretend("H3", 0, 15, alwaysMaster)
		m := c.start()
		cold := m.outage(time.Minute)
		c.bounce("H0", 1)
		if bounced := m.outage(time.Minute); cold > 0 || bounced > 2*time.Second {
			t.Errorf("the subnet had no master for %v at the start, and %v after a bounce", cold, bounced)
		}
		c.wantMaster("H0")
	})
}

func TestAStrayThatManagesTheSwitchesIsFollowed(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.startPeer("H3", 0).awaitUp()
		c.config.Election.Key = 0x5eed
		c.startPeer("H0", 15)
		pass(10 * time.Minute)
		c.wantMaster("H3", "H0")
	})
}

func TestADeadMastersLIDProvesNobody(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		first := c.startPeer("H2", 9)
		first.awaitUp()
		second := c.startPeer("H0", 5)
		c.pretend("H3", 1, 0, alwaysMaster)
		pass(time.Minute)
		first.stop()
		if out := second.outage(10 * time.Minute); out > 45*time.Second {
			t.Errorf("the subnet had no master for %v", out)
		}
	})
}

func TestTheDefaultKeyBuysOneWait(t *testing.T) {
	isLong(t)
	masterFor := func(d time.Duration) func(time.Duration) ib.SMState {
		return func(since time.Duration) ib.SMState {
			if since < d {
				return ib.SMMaster
			}
			return ib.SMStandby
		}
	}
	var flips atomic.Int64
	for name, h := range map[string]struct {
		priority uint8
		state    func(time.Duration) ib.SMState
	}{
		"master": {15, alwaysMaster}, "lower master": {0, alwaysMaster}, "gives it back at once": {15, masterFor(0)},
		"gives it back late": {15, masterFor(35 * time.Second)},
		"wavers":             {0, func(time.Duration) ib.SMState { return ib.SMStandby + ib.SMState(flips.Add(1)%2) }},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				m := c.bringUp()
				c.pretend("H3", 1, h.priority, h.state)
				first := m.outage(10 * time.Minute)
				c.bounce("H0", 1)
				first += m.outage(5 * time.Minute)
				c.bounce("H0", 1)
				c.reload(m, site{})
				if later := m.outage(10 * time.Minute); first > 90*time.Second || later > 2*time.Second {
					t.Errorf("the subnet had no master for %v, and later for %v:\n%s", first, later, m.logText())
				}
				if log := strings.Join(m.lines(fault.StrayManager), "\n"); !strings.Contains(log, "H3 (0x") {
					t.Errorf("the host is not named:\n%s", m.logText())
				}
			})
		})
	}
}
