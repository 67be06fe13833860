package mkey_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp/mkey"
)

const secret ib.MKey = 0x6a1f03c2d94e7b58

// Managers of all releases have to agree. The value is from Python's hashlib and hmac.
func TestTheDerivationStays(t *testing.T) {
	if got := uint64(mkey.Derive(secret, 0x0002c90300001001)); got != 0xf267b1d70ac99832 {
		t.Errorf("got %#x", got)
	}
}

// lockedRing has one switch, with GUID 2, between the manager's port 1 and hosts from GUID 12 on.
func lockedRing(hosts int) *mkey.Ring {
	keys, links := mkey.Keys{}, mkey.Links{{GUID: 1, Port: 1}: {GUID: 2, Port: 1}, {GUID: 2, Port: 2}: {GUID: 12, Port: 1}}
	for guid := range ib.GUID(hosts) {
		keys[guid+1] = mkey.Held{Key: mkey.Derive(secret, guid+1)}
	}
	ring := mkey.NewRing(func() mkey.Options { return mkey.Options{Settings: mkey.Settings{Key: secret}, PerPort: true} }, keys, links)
	ring.StartAt(1)
	ring.RememberConfigured()
	return ring
}

func allChoices(ring *mkey.Ring, route mad.Route) (tried []ib.MKey) {
	for key, more := ring.Choose(route, nil); more; key, more = ring.Choose(route, tried) {
		tried = append(tried, key)
	}
	return tried
}

func TestNoClaimedGUIDBringsAKey(t *testing.T) {
	route := mad.Route("").Then(1).Then(3)
	for _, guid := range []ib.GUID{1, 2, 12, 13, mkey.AnyPort, mkey.Secrets} {
		ring := lockedRing(20)
		ring.Met(route, &mad.NodeInfo{PortGUID: guid, LocalPort: 1, Type: ib.Switch})
		for range 2 {
			// The second route leads on from the claim, as to the real switch's host.
			for _, to := range []mad.Route{route, route.Then(2)} {
				if keys := allChoices(ring, to); len(keys) != 1 || keys[0] != 0 {
					t.Errorf("a claim to be %v brings %d keys to %v", guid, len(keys), to)
				}
			}
			ring.Settle(func(mad.Route) ib.GUID { return 0 })
		}
	}
}

func BenchmarkASilentPortAmong13000(b *testing.B) {
	ring := lockedRing(13000)
	for b.Loop() {
		allChoices(ring, mad.Route("").Then(1).Then(2))
	}
}
