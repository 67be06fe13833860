package congestion_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

func TestNothingIsSentUnlessAskedFor(t *testing.T) {
	simulate(t, nil, func(b *bench) {
		m := b.manage("H0", options+"congestion_control FALSE")
		gets, sets := m.sent()
		want(b, "requests", gets+sets, 0)
		m.reload(options)
		want(b, "nodes that are not set", b.unset(), "")
	})
}

func TestOnlyWhatDiffersIsWritten(t *testing.T) {
	simulate(t, nil, func(b *bench) {
		m := b.manage("H0", options)
		want(b, "nodes that are not set", b.unset(), "")
		m.wantSets("at the start", everySet)
		m.reload(options)
		m.wantSets("for the same options", 0)
		b.must(b.Unlink("L1", 3))
		pass(time.Minute)
		m.wantSets("for a pulled cable", 0)
		m.reload(options + "cc_sw_cong_setting_marking_rate 11")
		m.wantSets("for a switch's option", switches)
		want(b, "the marking rate", b.held("L2").Switch.MarkingRate, 11)
		m.reload(options + "cc_sw_cong_setting_marking_rate 11\ncc_cct 3:3")
		m.wantSets("for a table of one entry", hosts)
		want(b, "its limit and entry", fmt.Sprint(b.held("H5").Limit, b.held("H5").Delays[0]), "0 {0 0}")
		m.reload(options)
		m.wantSets("for the first options again", 2*hosts+switches)
		want(b, "violations", fmt.Sprint(b.Violations()), "[]")
		want(b, "warnings", len(m.logged("congestion-not-set")), 0)
	})
}

func TestARebootIsMadeGood(t *testing.T) {
	simulate(t, nil, func(b *bench) {
		m := b.manage("H0", options)
		// In the sweep after bring-up, a link's change also casts doubt on its neighbours.
		m.RequestSweep()
		pass(time.Second)
		for _, node := range []string{"H5", "L2", "L0", "H0"} {
			m.sent()
			b.must(b.Reboot(node))
			pass(time.Minute)
			want(b, "nodes that are not set after a reboot of "+node, b.unset(), "")
			if node == "H5" {
				m.wantSets("for one adapter", 3)
			}
		}
	})
}

func TestOnlyTheMasterWrites(t *testing.T) {
	simulate(t, nil, func(b *bench) {
		first := b.manage("H0", options)
		first.sent()
		second := b.manage("H7", options+"sm_priority 5\ncc_sw_cong_setting_marking_rate 99")
		want(b, "the rate after a handover", b.held("L1").Switch.MarkingRate, 99)
		b.must(b.Reboot("H3"))
		first.reload(options)
		first.wantSets("as standby", 0)
		second.stop()
		pass(2 * time.Minute)
		first.wantSets("after the takeover", everySet)
		want(b, "nodes that are not set", b.unset(), "")
	})
}

func TestDevicesWithoutAnAgentAreGivenUp(t *testing.T) {
	simulate(t, func(p *sim.Profile) { p.NoCongestionAgent = p.ID == "H2" || p.ID == "H4" }, func(b *bench) {
		m := b.manage("H0", options)
		want(b, "nodes that are not set", b.unset(), "H2 H4")
		m.wantSets("at the start", everySet-6)
		m.RequestSweep()
		pass(time.Hour)
		gets, sets := m.sent()
		want(b, "later requests", gets+sets, 0)
		b.must(b.Reboot("H2"))
		m.reload(options)
		m.wantWarning("H2", "and 1 more", "no agent")
	})
}

// lock gives a host's agent a key.
func (b *bench) lock(host string, key ib.CCKey) {
	state, err := b.InspectNode(host)
	b.must(err)
	port, err := b.Attach(host, 1, transport.Client)
	b.must(err)
	defer port.Close()
	request := make([]byte, mad.Size)
	mad.Encode(&mad.Header{BaseVersion: 1, Class: mad.ClassCongestion, ClassVersion: 2, Method: mad.MethodSet, Attr: mad.AttrCongestionKeyInfo}, request)
	mad.Encode(&mad.CongestionKeyInfo{Key: key}, request[mad.CongestionDataOffset:])
	b.must(port.Send(transport.Packet{Peer: transport.Address{LID: state.Ports[1].Info.LID, QP: ib.QP1}, MAD: request}))
}

func TestALockedAgentNeedsTheKey(t *testing.T) {
	simulate(t, nil, func(b *bench) {
		m := b.manage("H0", "")
		b.lock("H6", 0x5ec2e7)
		m.reload(options + "cc_key 0xbad5ec")
		want(b, "nodes that are not set", b.unset(), "H6")
		m.wantWarning("H6", "cc_key is wrong")
		tries := b.held("H6").Lock.Violations
		m.RequestSweep()
		pass(time.Hour)
		want(b, "tries after giving up", b.held("H6").Lock.Violations, tries)
		m.reload(options + "cc_key 0x5ec2e7")
		want(b, "nodes that are not set with the key", b.unset(), "")
		want(b, "lines with a key", len(m.logged("5ec2e7"))+len(m.logged("bad5ec")), 0)
	})
}

func TestSilentAgentsDelayNeitherBringUpNorRepair(t *testing.T) {
	simulate(t, nil, func(b *bench) {
		m := b.prepare("H0", options+"cc_max_outstanding_mads 1", false)
		m.alter = func(*mad.Header, []byte) bool { return false }
		m.start()
		pass(100 * time.Millisecond)
		want(b, "up", m.Status().Up, true)
		b.must(b.Reboot("L2"))
		pass(100 * time.Millisecond)
		want(b, "times up", len(m.logged("SUBNET UP")), 2)
		want(b, "what is unfinished", fmt.Sprint(b.Unfinished()), "[]")
		gets, _ := m.sent()
		want(b, "a request is waiting", gets > 0, true)
	})
}

func TestOnceWaitsForTheSettingsAndRepeatsWhatWasLost(t *testing.T) {
	simulate(t, nil, func(b *bench) {
		m := b.prepare("H0", options, true)
		deaf := time.Now().Add(1500 * time.Millisecond)
		m.alter = func(h *mad.Header, _ []byte) bool {
			return h.Attr != mad.AttrAdapterCongestion || time.Now().After(deaf)
		}
		b.must(m.Run(b.t.Context()))
		want(b, "nodes that are not set", b.unset(), "")
		want(b, "Sets of a switch, which answered at once", b.held("L1").Sets, 1)
		want(b, "warnings", len(m.logged("level=WARN")), 0)
	})
}

func TestAnswersAreChecked(t *testing.T) {
	for name, c := range map[string]struct {
		attr mad.AttrID
		// at is the byte of the answer that is changed, or -1 for a refusal.
		at      int
		warning string
	}{
		"refusal":                  {mad.AttrAdapterCongestion, -1, "7 more: CACongestionSetting was refused: invalid field"},
		"marking rate":             {mad.AttrSwitchCongestion, 75, "5 more: SwitchCongestionSetting was answered with other values"},
		"victims":                  {mad.AttrSwitchCongestion, 35, "SwitchCongestionSetting"},
		"victims that are no port": {mad.AttrSwitchCongestion, 34, ""},
		"threshold, not selected":  {mad.AttrSwitchCongestion, 68, ""},
		"timer":                    {mad.AttrAdapterCongestion, 4, "CACongestionSetting"},
		"level, not selected":      {mad.AttrAdapterCongestion, 12, ""},
		"delay":                    {mad.AttrCongestionTable, 5, "CongestionControlTable"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, nil, func(b *bench) {
				m := b.prepare("H0", options, false)
				m.alter = func(h *mad.Header, data []byte) bool {
					if h.Attr == c.attr && c.at < 0 {
						h.Status = mad.StatusInvalidField
					} else if h.Attr == c.attr {
						data[c.at] ^= 0xff
					}
					return true
				}
				m.start()
				pass(time.Second)
				m.RequestSweep()
				pass(time.Minute)
				m.wantSets("in all", everySet)
				if c.warning != "" {
					m.wantWarning(c.warning)
					return
				}
				want(b, "warnings", strings.Join(m.logged("level=WARN"), ""), "")
			})
		})
	}
}

func TestRequestsInFlight(t *testing.T) {
	for limit, peak := range map[int]int{0: 1, 3: 3, 500: hosts + switches} {
		simulate(t, nil, func(b *bench) {
			b.SetFaults(sim.Faults{Delay: time.Millisecond})
			m := b.manage("H0", fmt.Sprint(options, "cc_max_outstanding_mads ", limit))
			m.stop()
			want(b, fmt.Sprint("the most in flight, of ", limit), m.peak, peak)
			want(b, "nodes that are not set", b.unset(), "")
		})
	}
}
