package qos_test

import (
	"fmt"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/policy/qos"
)

// The rules of qos-ulps come first in the file, and last in precedence.
const whole = `qos-ulps
default : 1
sdp, port-num 30000, 100-110 : 2
SDP : 3
rds : 4
iser : 5
iser, port-num 900 : 6
ipoib : 7
ipoib, pkey 0x8002 : 8
any, service-id 0x6234 : 9
srp, target-port-guid 0x50 : 10
any, source-port-guid 0x51 : 11
any, source-target-port-guid 0x52-0x53 : 12
end-qos-ulps
qos-match-rules
qos-match-rule
use: by class, and both ends
source: storage, Admin
destination: web servers
qos-class: 9-7, 11
qos-level-name: BULK
end-qos-match-rule
qos-match-rule
service-id: 0x6234
pkey: 1
qos-level-name: bulk
end-qos-match-rule
end-qos-match-rules
port-groups
port-group
name: Storage
port-guid: 0x10, 0x20-0x22
port-name: io1 HCA-1/P2, "core #1, top/p7"
end-port-group
port-group
name: Admin
node-type: self, ROUTER
end-port-group
port-group
name: web servers
partition: web
pkey: 0x8002
end-port-group
end-port-groups
qos-levels
qos-level
name: Bulk
sl: 13
mtu-limit: 4
rate-limit: 7
packet-life: 12
pkey: 0x8001
end-qos-level
end-qos-levels
`

func partitions(t testing.TB) *partition.Policy {
	t.Helper()
	const text = "Default,ipoib: ALL; web=1,ipoib,sl=2:\nmgid=ff12:601b::2\nmgid=ff12::9\nALL; db=2: ALL;"
	policy, _, err := partition.Parse("p", text, partition.Options{QoS: true})
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func parse(t testing.TB, text string) (*qos.Policy, fault.List) {
	t.Helper()
	policy, warnings, err := qos.Parse("f", text, partitions(t))
	if err != nil {
		t.Fatal(err)
	}
	return policy, warnings
}

func TestLevelFor(t *testing.T) {
	policy, warnings := parse(t, whole)
	if warnings != nil || !policy.UsesNames() {
		t.Errorf("got %v, and UsesNames %v", warnings, policy.UsesNames())
	}
	host := func(guid ib.GUID) *qos.Port { return &qos.Port{GUID: guid, Type: ib.Adapter, Num: 1} }
	service := func(id uint64) qos.Request { return qos.Request{ServiceID: id, HasServiceID: true} }
	toWeb := func(source *qos.Port, class uint16, key ib.PKey) qos.Request {
		return qos.Request{Source: source, Destination: &qos.Port{Keys: []ib.PKey{0x7fff, 0, key}}, Class: class, HasClass: true}
	}
	for name, c := range map[string]struct {
		request qos.Request
		want    ib.SL
	}{
		"nothing":          {qos.Request{Source: host(1), Destination: host(2)}, 1},
		"not asked for":    {qos.Request{ServiceID: 0x6234, PKey: 0xffff}, 1},
		"SDP port":         {service(0x10000 + 110), 2},
		"SDP":              {service(0x10000 + 111), 3},
		"RDS":              {service(0x010648ca), 4},
		"iSER":             {service(0x01060cbc), 5},
		"iSER port":        {service(0x01060000 + 900), 6},
		"IPoIB":            {qos.Request{PKey: 0xffff, HasPKey: true}, 7},
		"IPoIB key":        {qos.Request{PKey: 2, HasPKey: true}, 8},
		"service":          {service(0x6234), 9},
		"rule before ULP":  {qos.Request{ServiceID: 0x6234, HasServiceID: true, PKey: 0x8001, HasPKey: true}, 13},
		"SRP":              {qos.Request{Source: host(0x51), Destination: host(0x50)}, 10},
		"source":           {qos.Request{Source: host(0x51), Destination: host(1)}, 11},
		"both ends":        {qos.Request{Source: host(0x52), Destination: host(0x53)}, 12},
		"one of both ends": {qos.Request{Source: host(0x52), Destination: host(1)}, 1},
		"GUID":             {toWeb(host(0x22), 7, 0x8001), 13},
		"past the GUIDs":   {toWeb(host(0x23), 7, 0x8001), 1},
		"other class":      {toWeb(host(0x22), 10, 0x8001), 1},
		"group by key":     {toWeb(host(0x10), 11, 2), 13},
		"other partition":  {toWeb(host(0x10), 11, 3), 1},
		"name":             {toWeb(&qos.Port{Type: ib.Adapter, Description: "io1 HCA-1", Num: 2}, 8, 1), 13},
		"name, other port": {toWeb(&qos.Port{Type: ib.Adapter, Description: "io1 HCA-1", Num: 1}, 8, 1), 1},
		"name of a switch": {toWeb(&qos.Port{Type: ib.Switch, Description: "core #1, top"}, 8, 1), 13},
		"manager":          {toWeb(&qos.Port{Type: ib.Adapter, IsManager: true}, 8, 1), 13},
		"router":           {toWeb(&qos.Port{Type: ib.Router}, 8, 1), 13},
	} {
		if got := policy.LevelFor(&c.request); !got.HasSL || got.SL != c.want {
			t.Errorf("%s: got %+v, want SL %d", name, got, c.want)
		}
		if allocations := testing.AllocsPerRun(1, func() { policy.LevelFor(&c.request) }); allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}

	bulk := policy.Rules[0].Level
	if bulk.MTU != ib.MTU2048 || bulk.Rate != 7 || !bulk.HasLifetime || bulk.Lifetime != 12 || bulk.Rule != "the qos-match-rule on line 16" {
		t.Errorf("got %+v", bulk)
	}
	if !bulk.RestrictsPKeys() || !bulk.AllowsPKey(1) || !bulk.AllowsPKey(0x8001) || bulk.AllowsPKey(2) || !policy.Default.AllowsPKey(2) {
		t.Errorf("got %+v", bulk.PKeys)
	}
}

func TestTheDefaultLevelOutranksTheDefaultULP(t *testing.T) {
	policy, _ := parse(t, "qos-levels qos-level sl: 6 name: DEFAULT end-qos-level end-qos-levels qos-ulps default: 1 end-qos-ulps")
	if got := policy.LevelFor(&qos.Request{}); got.SL != 6 || policy.UsesNames() {
		t.Errorf("got %+v", got)
	}
}

func TestNoPolicy(t *testing.T) {
	policy, warnings := parse(t, "\n# qos-ulps")
	before := partitions(t)
	after, overrides := policy.OverrideSLs(before)
	level := policy.LevelFor(&qos.Request{})
	if policy != nil || warnings != nil || after != before || overrides != nil || policy.UsesNames() || level != nil || level.RestrictsPKeys() || !level.AllowsPKey(1) {
		t.Errorf("got %v, %v, %v", policy, warnings, overrides)
	}
}

func TestOverrideSLs(t *testing.T) {
	sls := func(p *partition.Policy) string {
		var text strings.Builder
		for _, part := range p.Partitions {
			fmt.Fprintf(&text, "%d:", part.SL)
			for _, g := range part.Groups {
				fmt.Fprint(&text, g.SL)
			}
			text.WriteString(" ")
		}
		return text.String()
	}
	policy, _ := parse(t, "qos-ulps\ndefault: 9\nipoib: 0\nipoib, pkey 1: 3\nany, pkey 0x8001-0x8002: 4\nend-qos-ulps")
	before := partitions(t)
	after, faults := policy.OverrideSLs(before)
	if sls(before) != "0:0 2:222 0: " || sls(after) != "0:0 4:442 4: " {
		t.Errorf("from %s to %s", sls(before), sls(after))
	}
	const want = `f:5: this rule gives SL 4 to partition "web" (0x0001) and its IPoIB groups; OpenSM 3.3.23 would leave group ff12:401b:8001::ffff:ffff on SL 2`
	if len(faults) != 2 || faults[0] != (fault.Fault{Code: fault.GroupSL, Text: want}) || strings.Contains(faults[1].Text, "IPoIB") {
		t.Errorf("got %v", faults)
	}
	if keys := after.KeysOf(partition.Port{Type: ib.Adapter}); len(keys) != 3 {
		t.Errorf("the members are lost: %v", keys)
	}
}
