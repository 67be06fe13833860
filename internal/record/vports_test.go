package record_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/record"
	"weft/internal/sim"
	"weft/internal/snapshot"
	"weft/test/expect"
)

const guestGUID, vnodeGUID ib.GUID = 0xfa163e5ec2e70000, 0xfa163eabcdef0000

// withGuests has six functions on H3, more than are probed, as another manager left them.
func withGuests(t testing.TB, traits sim.VPortTraits) *sim.Network {
	network := build(t, generate(t, "fattree:2x4"))
	bringUp(t, network, "")
	v := sim.Virtualization{VPortTraits: traits, Enabled: true, Top: 300, VPorts: []sim.VPort{{PKeys: []ib.PKey{0xffff, 0x8009}}}}
	for i, index := range []ib.VPortIndex{1, 2, 7, 8, 129, 256} {
		function := sim.VPort{
			Index: index, GUID: guestGUID + ib.GUID(index), NodeGUID: vnodeGUID + ib.GUID(index), Description: fmt.Sprint("acme-", index, " mlx5_0"),
			State: ib.StateInit + ib.PortState(i%3), Shared: i%2 == 1, PKeys: slices.Concat([]ib.PKey{0x8005}, make([]ib.PKey, 20*i), []ib.PKey{0x7fff}),
		}
		if !function.Shared {
			function.LID = 100 + ib.LID(i)
		}
		v.VPorts = append(v.VPorts, function)
	}
	expect.NoError(t, network.Virtualize("H3", 1, v))
	return network
}

func vportsOf(t *testing.T, network *sim.Network) []sim.VPortState {
	node, err := network.InspectNode("H3")
	expect.NoError(t, err)
	return node.Ports[1].Virtual.VPorts
}

func TestACopyHasTheSameVPorts(t *testing.T) {
	for seed := range uint64(24) {
		traits := sim.DrawVPortTraits(rand.New(rand.NewPCG(seed, 0)))
		traits.LowIndex, traits.LowIndexRefuses, traits.BreaksVPort0 = seed%4 == 1, seed%4 == 2, seed%3 == 0
		synctest.Test(t, func(t *testing.T) {
			network := withGuests(t, traits)
			if seed%5 == 0 {
				expect.NoError(t, network.EnableVirtualization("H3", 1, false))
			}
			s := take(t, network, 0)
			restored := restore(t, textOf(t, s))
			again := take(t, restored, 0)
			again.Taken = s.Taken
			if diff := cmp.Diff(textOf(t, s), textOf(t, again)); diff != "" {
				t.Errorf("seed %d: the snapshot of the copy differs:\n%s", seed, diff)
			}
			// No Get shows a function that is Down, or the reregistrations.
			want := slices.DeleteFunc(vportsOf(t, network), func(vp sim.VPortState) bool { return vp.State == ib.StateDown })
			want[0].Reregisters = 0
			if diff := cmp.Diff(want, vportsOf(t, restored)); diff != "" {
				t.Errorf("seed %d: the copy's vports differ:\n%s", seed, diff)
			}
			if violations := network.Violations(); len(violations) > 0 {
				t.Errorf("seed %d: %v", seed, violations)
			}
		})
	}
}

func TestASnapshotShowsWhereTheIndexGoes(t *testing.T) {
	for _, isLow := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			network := withGuests(t, sim.VPortTraits{LowIndex: isLow})
			s, host := take(t, network, 0), vportsOf(t, network)[0].GUID
			record.Anonymise(s)
			var high, low mad.VPortInfo
			at := slices.IndexFunc(s.Devices, func(d snapshot.Device) bool { return d.Get(1, 7<<16, &high) && d.Get(1, 7, &low) })
			if at < 0 {
				t.Fatal("no device has both answers")
			}
			node, _ := s.Devices[at].NodeInfo(1)
			if node.PortGUID == host || (high.GUID == node.PortGUID) != isLow || (low.GUID == node.PortGUID) == isLow {
				t.Errorf("port %v shows %v for the high index, and %v for the low", node.PortGUID, high.GUID, low.GUID)
			}
		})
	}
}

func TestAPortThatTakesNeitherIndexRepeatsItsAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := withGuests(t, sim.VPortTraits{})
		network.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Attr == mad.AttrVPortInfo && e.SMP.Modifier != 0 {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		s := take(t, network, 0)
		again := take(t, restore(t, textOf(t, s)), 0)
		again.Taken = s.Taken
		if diff := cmp.Diff(textOf(t, s), textOf(t, again)); diff != "" || !strings.Contains(textOf(t, s), "ffb1 10000 - 1c -") {
			t.Errorf("the refusal is missing, or the snapshot of the copy differs:\n%s", diff)
		}
	})
}

func TestAnonymisingCoversVPorts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := take(t, withGuests(t, sim.VPortTraits{}), 0)
		plain := textOf(t, s)
		record.Anonymise(s)
		text := textOf(t, s)
		for _, secret := range []string{guestGUID.String()[2:14], vnodeGUID.String()[2:14], hex.EncodeToString([]byte("acme"))} {
			if !strings.Contains(plain, secret) || strings.Contains(text, secret) {
				t.Errorf("%s is not in the snapshot, or also in the anonymised one", secret)
			}
		}
		if strings.Contains(text, "0002c903") || strings.Count(text, "\n") != strings.Count(plain, "\n")+1 {
			t.Error("the anonymised snapshot has a GUID, or lacks answers")
		}
	})
}
