package sm_test

import (
	"fmt"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

func TestLanesFollowTheKindOfPortAndItsLink(t *testing.T) {
	files := site{options: `qos TRUE
qos_sl2vl 0,1,2,3,4,5,6,15
qos_ca_sl2vl 0,3,3,3,3,3,3,3
qos_swe_vlarb_low 0:9,5:8
qos_high_limit 6`}
	simulate(t, pair, customize("H2", func(p *sim.Profile) { p.Ports[1].VLCap = ib.VLs2 }), func(c *cluster) {
		m := c.bringUpWith(files)
		uplink, narrow := c.node("B").Ports[3], c.node("B").Ports[1]
		got := fmt.Sprintf("%d %d %d %d %d %d %d %d", uplink.SLToVL[1][:8], narrow.SLToVL[8][:8], c.node("H1").Ports[1].SLToVL[0][:3], c.node("H2").Ports[1].SLToVL[0][:3],
			uplink.VLArbLow[1].VL, narrow.VLArbLow[1].VL, narrow.VLArbLow[1].Weight, uplink.Info.VLHighLimit)
		if want := "[0 1 2 3 4 5 6 15] [0 1 0 1 0 1 0 15] [0 3 3] [0 1 1] 5 1 8 6"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		for sl, want := range map[ib.SL]string{6: "H2", 7: ""} {
			if got := c.receivers(c.SendDatagram("H1", 1, sim.Datagram{DLID: c.lid("H2"), PKey: ib.DefaultPKey, SL: sl})); got != want {
				t.Errorf("SL %d reaches %q", sl, got)
			}
		}
		c.wantSound()

		sets := c.Stats().Sets
		c.reload(m, files)
		if c.Stats().Sets != sets {
			t.Errorf("%d Sets for unchanged tables", c.Stats().Sets-sets)
		}
		c.must(c.Reboot("B"))
		pass(time.Second)
		if again := c.node("B").Ports[3].SLToVL; len(again) == 0 || again[1] != uplink.SLToVL[1] {
			t.Errorf("after a reboot the switch has %v", again)
		}
	})
}

func TestADeviceThatRefusesItsLanesStillComesUp(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H2", mad.AttrVLArbitration) {
				return sim.Refuse(mad.StatusUnsupportedAttribute)
			}
			return sim.Deliver
		})
		c.bringUpWith(site{options: "qos TRUE"}).wantLoggedOnce(fault.ValueNotKept, "QoS", "H2")
		c.wantSound()
	})
}

func TestARuleOnAPKeySetsTheSLOfPathsAndOfTheIPoIBGroup(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		files := site{options: "qos TRUE", partitions: "storage=0x10,ipoib,sl=1: ALL=full;"}
		m := c.bringUpWith(files)
		c.join(broadcastGID(0x10), "H2")
		files.qos = "qos-ulps\ndefault : 0\nipoib, pkey 0x10 : 3\nend-qos-ulps\n"
		c.reload(m, files)
		m.wantLoggedOnce(fault.GroupSL, "storage")
		if n := c.node("H2").Ports[1].Reregisters; n != 2 {
			t.Errorf("H2 was told to register %d times, want at the start and for the new SL", n)
		}
		group := c.join(broadcastGID(0x10), "H1", "H2")
		if path, err := c.path("H1", "H2", 0x8010); err != nil || path.SL != 3 || group.SL != 3 {
			t.Errorf("the path has SL %d and the group %d: %v", path.SL, group.SL, err)
		}
		c.wantMulticast("H1", group, "H2")
	})
}
