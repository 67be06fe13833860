package sa_test

import (
	"fmt"
	"strings"
	"testing"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
)

func keyOf(r mad.PathRecord) string { return r.PKey.String() }

func TestARequesterSeesOnlyItsPartitions(t *testing.T) {
	s := newSubnet(t, setup{partitions: "Default=0x7fff: ALL=limited, SELF=full; one=1: $H1=full, $H2=limited;"})
	node := func(r mad.NodeRecord) string { return s.name(r.LID) }
	expect(t, "a limited member", list(ask(t, s.from("R"), mad.NodeRecord{}, 0), node), "H0 R")
	expect(t, "a member of two", list(table(s, mad.NodeRecord{}, 0), node), "H0 H1 H2")
	expect(t, "the trusted", list(ask(t, s.from("R").WithKey(siteKey), mad.NodeRecord{}, 0), node), "A B H0 H1 H1/2 H2 R")
	for _, known := range []ib.SMKey{1, 1 << 56} {
		s.Rules.Key = known
		expect(t, "with a key that everybody knows", list(ask(t, s.from("R").WithKey(known), mad.NodeRecord{}, 0), node), "H0 R")
	}

	c := s.from("R")
	expect(t, "ports", list(ask(t, c, mad.PortInfoRecord{}, 0), func(r mad.PortInfoRecord) string {
		return fmt.Sprint(s.name(r.LID), ".", r.Port)
	}), "A.1 B.4 H0.1 R.1")
	expect(t, "links", len(ask(t, c, mad.LinkRecord{}, 0)), 4)
	expect(t, "switches", len(ask(t, c, mad.SwitchInfoRecord{}, 0))+len(ask(t, c, mad.LinearTableRecord{}, 0)), 0)
	expect(t, "others' paths", len(ask(t, c, mad.PathRecord{SLID: s.lid("H1"), DLID: s.lid("H2")}, byLIDs)), 0)
	_, err := satest.Get(c, mad.PathRecord{DGID: s.gid("H1"), DLID: s.lid("H2")}, mad.PathDGID|mad.PathDLID)
	expect[error](t, "a query that would prove that two ports exist", err, mad.StatusNoRecords)
}

func TestLimitedReachesFullButNotLimited(t *testing.T) {
	s := newSubnet(t, setup{partitions: "Default=0x7fff: ALL=full; one=1: $H0=full, $H1=limited, $H2=limited;"})
	inOne := mad.PathRecord{PKey: 0x8001}
	expect(t, "limited to full", list(s.paths("H1", "H0", inOne, mad.PathPKey), keyOf), "0x8001")
	expect(t, "full to limited", list(s.paths("H0", "H2", inOne, mad.PathPKey), keyOf), "0x8001")
	expect(t, "limited to limited", list(s.paths("H1", "H2", inOne, mad.PathPKey), keyOf), "")
	expect(t, "the source's own key", list(s.paths("H1", "H0", mad.PathRecord{}, 0), keyOf), "0x0001")
	expect(t, "the only one that works", list(s.paths("H1", "H2", mad.PathRecord{}, 0), keyOf), "0xffff")
	expect(t, "raw", list(s.paths("H1", "H2", mad.PathRecord{RawTraffic: true}, mad.PathRawTraffic), keyOf), "0x0000")
}

func TestPathsAreRefusedOnKeysThatTheSwitchHasNoRoomFor(t *testing.T) {
	var file strings.Builder
	file.WriteString("Default=0x7fff: ALL=full;\n")
	for key := 1; key < 40; key++ {
		fmt.Fprintf(&file, "p%d=%d: $H1=full, $H2=full;\n", key, key)
	}
	s := newSubnet(t, setup{partitions: file.String(), hardware: func(p *sim.Profile) {
		p.PartitionCap, p.PartitionEnforcementCap = 128, 32
	}})
	found := 0
	for key := ib.PKey(0x8001); key < 0x8000+40; key++ {
		found += len(s.paths("H1", "H2", mad.PathRecord{PKey: key}, mad.PathPKey))
	}
	expect(t, "partitions with a path, beside the default", found, 31)
	expect(t, "the default", list(s.paths("H1", "H2", mad.PathRecord{PKey: 0xffff}, mad.PathPKey), keyOf), "0xffff")
}

const levels = `
port-groups
  port-group
    name: router
    port-name: R/P1
  end-port-group
end-port-groups
qos-levels
  qos-level
    name: default
    sl: 1
  end-qos-level
  qos-level
    name: slow
    sl: 5
    mtu-limit: 2
    rate-limit: 3
    packet-life: 12
  end-qos-level
  qos-level
    name: second
    sl: 4
    pkey: 2
  end-qos-level
end-qos-levels
qos-match-rules
  qos-match-rule
    service-id: 7
    qos-level-name: slow
  end-qos-match-rule
  qos-match-rule
    destination: router
    qos-level-name: slow
  end-qos-match-rule
  qos-match-rule
    qos-class: 9
    qos-level-name: second
  end-qos-match-rule
end-qos-match-rules`

const threePartitions = "Default=0x7fff: ALL=full; one=1, sl=1: ALL=full; two=2, sl=2: ALL=full;"

func TestServiceLevels(t *testing.T) {
	s := newSubnet(t, setup{partitions: threePartitions, qosPolicy: levels})
	show := func(r mad.PathRecord) string { return fmt.Sprint(r.PKey, r.SL, r.MTU.Bytes(), r.Rate, r.Lifetime) }
	for _, c := range []struct {
		query mad.PathRecord
		mask  mad.ComponentMask
		want  string
	}{
		{mad.PathRecord{}, 0, "0x8001 1 4096 400 Gb/s 18"},
		{mad.PathRecord{PKey: 0x8002}, mad.PathPKey, "0x8002 1 4096 400 Gb/s 18"},
		{mad.PathRecord{SL: 1}, mad.PathSL, "0x8001 1 4096 400 Gb/s 18"},
		{mad.PathRecord{ServiceID: 7}, mad.PathServiceID, "0x8001 5 512 10 Gb/s 12"},
		{mad.PathRecord{ServiceID: 7, SL: 3}, mad.PathServiceID | mad.PathSL, ""},
		{mad.PathRecord{QoSClass: 9}, mad.PathQoSClass, "0x0002 4 4096 400 Gb/s 18"},
		{mad.PathRecord{QoSClass: 9, PKey: 0x8001}, mad.PathQoSClass | mad.PathPKey, ""},
	} {
		expect(t, fmt.Sprintf("%+v", c.query), list(s.paths("H0", "H1", c.query, c.mask), show), c.want)
	}
	expect(t, "to a named port", list(s.paths("H2", "R", mad.PathRecord{}, 0), show), "0x8001 5 512 10 Gb/s 12")

	s.Policy.QoSPolicy = nil
	expect(t, "the partition's", s.paths("H0", "H1", mad.PathRecord{PKey: 0x8002}, mad.PathPKey)[0].SL, 2)
	expect(t, "the query's", s.paths("H0", "H1", mad.PathRecord{SL: 3}, mad.PathSL)[0].SL, 3)
}

func TestNoPathUsesAServiceLevelThatIsDropped(t *testing.T) {
	s := newSubnet(t, setup{partitions: threePartitions, qosPolicy: levels})
	s.Policy.QoSPolicy = nil
	s.port("A", 3).VLTables = &fabric.VLTables{HasSLToVL: true, SLToVL: mad.SLToVL{1: 15}}
	s.Snapshot = fabric.NewSnapshot(s.InForce)
	show := func(r mad.PathRecord) string { return fmt.Sprint(r.SL, r.Reversible) }
	expect(t, "through the port", list(s.paths("H0", "H2", mad.PathRecord{}, 0), show), "")
	expect(t, "on another SL", list(s.paths("H0", "H2", mad.PathRecord{SL: 2}, mad.PathSL), show), "2 true")
	expect(t, "the other way", list(s.paths("H2", "H0", mad.PathRecord{}, 0), show), "1 false")
	expect(t, "not through it", list(s.paths("H0", "H1", mad.PathRecord{}, 0), show), "1 true")
}
