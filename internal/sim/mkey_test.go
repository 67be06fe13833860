package sim_test

import (
	"encoding/binary"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

const rightKey, wrongKey ib.MKey = 0x1111, 0x2222

func (r *rig) lockS1(level uint8, lease uint16) {
	r.setPort(toS1, 0, func(p *mad.PortInfo) { p.MKey, p.MKeyProtection, p.MKeyLeasePeriod = rightKey, level, lease })
}

// askS1 gets one of S1's ports, or writes back what it holds.
func (r *rig) askS1(method mad.Method, port ib.PortNum, key ib.MKey) (shown ib.MKey, answered bool) {
	request := mad.NewDirectedSMP(toS1, method, mad.AttrPortInfo, uint32(port))
	info := r.node("S1").Ports[port].Info.ForSet()
	request.MKey = key
	mad.Encode(&info, request.Data[:])
	reply, answered := r.exchange(transport.Directed(), request)
	must(r.t, mad.Decode(&info, reply.Data[:]))
	return info.MKey, answered
}

func TestProtectionLevels(t *testing.T) {
	for level, want := range []struct {
		answered   bool
		shown      ib.MKey
		violations uint16
	}{{true, rightKey, 2}, {true, 0, 2}, {false, 0, 3}, {false, 0, 3}} {
		r := newRig(t, nil).bringUp()
		r.lockS1(uint8(level), 0)
		shown, answered := r.askS1(mad.MethodGet, 0, wrongKey)
		if answered != want.answered || answered && shown != want.shown {
			t.Errorf("level %d: a Get with another key: answered %v, shown %#x", level, answered, shown)
		}
		for port := range ib.PortNum(2) {
			_, answered = r.askS1(mad.MethodSet, port, wrongKey)
			equal(t, "a Set with another key being answered", answered, false)
			_, answered = r.askS1(mad.MethodSet, port, rightKey)
			equal(t, "a Set with the key being answered", answered, true)
		}
		shown, _ = r.askS1(mad.MethodGet, 0, rightKey)
		equal(t, "the key shown to its holder", shown, rightKey)
		equal(t, "the violations", r.node("S1").Ports[0].Info.MKeyViolations, want.violations)
		r.portInfo(toS2, 0) // What only passes through is not checked.
		must(t, r.Reboot("S1"))
		equal(t, "the key after a reboot", r.node("S1").Ports[0].Info.MKey, 0)
	}
}

func TestLeaseRunsFromAViolation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil).bringUp()
		r.lockS1(2, 10)
		levelAfter := func(seconds int) uint8 {
			time.Sleep(time.Duration(seconds) * time.Second)
			return r.node("S1").Ports[0].Info.MKeyProtection
		}
		equal(t, "the level when left alone", levelAfter(20), 2)
		r.askS1(mad.MethodGet, 0, wrongKey)
		equal(t, "the level within the lease", levelAfter(9), 2)
		r.askS1(mad.MethodGet, 0, rightKey)
		equal(t, "the level once renewed", levelAfter(20), 2)
		r.askS1(mad.MethodGet, 0, wrongKey)
		levelAfter(9)
		r.askS1(mad.MethodGet, 0, wrongKey)
		equal(t, "the level after the lease", levelAfter(2), 0)
		shown, _ := r.askS1(mad.MethodGet, 0, 0)
		equal(t, "the key shown to anyone", shown, rightKey)
	})
}

func TestBadKeyTrapIsRepressedWithTheKeyOnly(t *testing.T) {
	r := newRig(t, nil).bringUp()
	r.lockS1(2, 0)
	request := mad.NewDirectedSMP(toS1, mad.MethodGet, mad.AttrNodeInfo, 0)
	request.MKey = wrongKey
	r.send(r.manager, transport.Directed(), request)
	var trap mad.SMP
	var packet transport.Packet
	var notice mad.Notice
	for notice.Trap != 256 {
		if trap, packet = r.receive(r.manager); trap.Method == mad.MethodTrap {
			must(t, mad.Decode(&notice, trap.Data[:]))
		}
	}
	equal(t, "the issuer", notice.IssuerLID, lidS1)
	equal(t, "the key in the trap", ib.MKey(binary.BigEndian.Uint64(notice.Details[14:])), wrongKey)
	trap.Answer(mad.StatusOK)
	before := r.Stats().Repressed
	r.send(r.manager, packet.Peer, trap)
	equal(t, "traps repressed without the key", r.Stats().Repressed, before)
	trap.MKey = rightKey
	r.send(r.manager, packet.Peer, trap)
	equal(t, "traps repressed with it", r.Stats().Repressed, before+1)
}
