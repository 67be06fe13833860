package intent_test

import (
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/policy/intent"
)

const sampleWithDisabled = `{"version": 4, "drains": [],
"partitions": [{"pkey": "0x0005", "ipoib": true, "mtu": 4096, "gbps": 2.5, "sl": 3}],
"disabled": [{"node": "0x20", "port": 7, "name": "leaf", "reason": "errors", "since": "2026-12-01T08:00:00Z",
	"peer": {"node": "0x10", "port": 1, "name": "host", "guid": "0x11"}}]}`

func TestDisabledPortsAndFlagsAreRead(t *testing.T) {
	s := must(intent.Parse([]byte(sampleWithDisabled)))
	d := s.Disabled[intent.Place{Node: 0x20, Port: 7}]
	if d.Reason != "errors" || d.PeerGUID != 0x11 || s.Partitions[5].Flags != (intent.Flags{MTU: ib.MTU4096, Rate: ib.SlowestRate, SL: 3}) {
		t.Errorf("got %+v", s)
	}
	plain := must(s.Enable(s.DisabledPorts()...).Set(5, intent.Partition{IPoIB: true}))
	if !strings.Contains(roundTrip(t, s), `"version": 4`) || !strings.Contains(roundTrip(t, plain), `"version": 1`) {
		t.Error("a state is not in the oldest version that holds it")
	}
	for _, c := range [][3]string{
		{`"version": 4`, `"version": 3`, "need version 4"},
		{`"port": 7`, `"port": 0`, "a port from 1"},
		{`"port": 1,`, ``, `the peer's "port"`},
		{`4096`, `5`, "no MTU"},
		{`2.5`, `-1e99`, "no InfiniBand rate"},
		{`"sl": 3`, `"sl": 259`, "no SL"},
		{`"errors"`, `"\u001b"`, "printable"},
	} {
		if _, err := intent.Parse([]byte(strings.Replace(sampleWithDisabled, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v, want %q", c[1], err, c[2])
		}
	}
}
