package sm_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
	"weft/test/judge"
)

// exchange sends one MAD from a host and returns the answer.
func (c *cluster) exchange(from string, to transport.Address, request []byte) []byte {
	c.t.Helper()
	port, err := c.Attach(from, 0, transport.Client)
	c.must(err)
	defer time.AfterFunc(time.Second, func() { _ = port.Close() }).Stop()
	defer port.Close()
	c.must(port.Send(transport.Packet{Peer: to, MAD: request, ReplyWithin: time.Second}))
	reply, err := port.Receive()
	c.must(err)
	return reply.MAD
}

func (c *cluster) smInfo(from string, to transport.Address, request mad.SMP) mad.SMInfo {
	c.t.Helper()
	var reply mad.SMP
	var info mad.SMInfo
	c.must(mad.Decode(&reply, c.exchange(from, to, mad.Marshal(&request))))
	c.must(mad.Decode(&info, reply.Data[:]))
	if reply.Status != mad.StatusOK {
		c.t.Fatal(reply.Status)
	}
	return info
}

func (c *cluster) stateOf(host string) ib.SMState {
	return c.smInfo(host, transport.Directed(), mad.NewDirectedSMP("", mad.MethodGet, mad.AttrSMInfo, 0)).State
}

func TestSMInfo(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.Priority = 9
		c.bringUp()
		byLID := c.smInfo("H3", transport.Address{LID: c.lid("H0")}, mad.NewSMP(mad.MethodGet, mad.AttrSMInfo, 0))
		route := mad.Route("").Then(1).Then(4).Then(1)
		directed := c.smInfo("H3", transport.Directed(), mad.NewDirectedSMP(route, mad.MethodGet, mad.AttrSMInfo, 0))
		want := mad.SMInfo{GUID: c.node("H0").NodeInfo.PortGUID, Key: 1, Priority: 9, State: ib.SMMaster, Activity: byLID.Activity}
		if byLID != want {
			t.Errorf("got %+v, want %+v", byLID, want)
		}
		if want.Activity++; directed != want {
			t.Errorf("got %+v, want %+v", directed, want)
		}
	})
}

func TestASecondManagerStandsByAndTakesOver(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		first := c.bringUp()
		before, sets := c.read(), c.Stats().Sets
		second := c.startOn("H3", false)
		pass(time.Minute)
		second.wantLoggedOnce(fault.OtherMaster, "H0")
		if c.Stats().Sets != sets || c.stateOf("H0") != ib.SMMaster || c.stateOf("H3") != ib.SMStandby {
			t.Errorf("%d Sets; the states are %v and %v", c.Stats().Sets-sets, c.stateOf("H0"), c.stateOf("H3"))
		}
		first.stop()
		second.awaitUp()
		c.wantSound()
		if changed := append(judge.ChangedLIDs(before, c.read()), judge.ChangedEntries(before, c.read())...); len(changed) > 0 {
			t.Error(changed)
		}
	})
}

func TestTwoSubnetsAreJoined(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.must(c.Unlink("A", 3))
		c.must(c.Unlink("A", 4))
		c.bringUp()
		c.config.Priority, c.store = 1, &memoryStore{}
		c.startOn("H3", false).awaitUp()
		c.must(c.Relink("A", 0))
		pass(time.Minute)
		if c.stateOf("H0") != ib.SMStandby || c.stateOf("H3") != ib.SMMaster {
			t.Errorf("the states are %v and %v", c.stateOf("H0"), c.stateOf("H3"))
		}
		c.wantSound()
	})
}

func TestAHostCanAskTheSAAsSoonAsItIsActive(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		var m *manager
		started, checked := make(chan struct{}), 0
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			var set mad.PortInfo
			if isSet(&e, "H3", mad.AttrPortInfo) && mad.Decode(&set, e.SMP.Data[:]) == nil && set.State == ib.StateActive {
				<-started
				if checked++; m.View() == nil || m.View().ByLID(set.LID) < 0 || c.port("B", 2).State != ib.StateActive {
					t.Error("H3 is made Active before the SA knows it, or before its switch port")
				}
			}
			return sim.Deliver
		})
		m = c.start()
		close(started)
		m.awaitUp()
		query := mad.PathRecord{SLID: c.lid("H3"), DLID: c.lid("H1")}
		reply := c.exchange("H3", transport.Address{LID: c.lid("H0"), QP: ib.QP1}, mad.NewSARequest(mad.MethodGet, &query, mad.PathSLID|mad.PathDLID))
		var path mad.PathRecord
		c.must(mad.Decode(&path, reply[mad.SAHeaderSize:]))
		if checked != 1 || path.DGID.GUID() != c.node("H1").NodeInfo.PortGUID {
			t.Errorf("%d activations, and the path %+v", checked, path)
		}
	})
}

func TestGarbageDoesNoHarm(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		port, err := c.Attach("H3", 0, transport.Client)
		c.must(err)
		random := rand.New(rand.NewPCG(1, 2))
		for range 3000 {
			request, to := mad.NewSARequest(mad.MethodGetTable, &mad.PathRecord{}, 0), transport.Address{LID: c.lid("H0"), QP: ib.QP1}
			if random.IntN(2) == 0 {
				smp := []mad.SMP{
					mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0), mad.NewSMP(mad.MethodSet, mad.AttrSMInfo, random.Uint32N(7)),
				}[random.IntN(2)]
				for i := range smp.Data {
					smp.Data[i] = byte(random.Uint32())
				}
				request, to.QP = mad.Marshal(&smp), ib.QP0
			}
			for range random.IntN(12) {
				request[random.IntN(len(request))] = byte(random.Uint32())
			}
			// The simulator itself refuses some of these.
			_ = port.Send(transport.Packet{Peer: to, MAD: request[:len(request)-random.IntN(2)*random.IntN(len(request))]})
		}
		pass(time.Second)
		if ended, err := m.outcome(); ended || c.stateOf("H0") != ib.SMMaster {
			t.Errorf("ended %v: %v", ended, err)
		}
	})
}
