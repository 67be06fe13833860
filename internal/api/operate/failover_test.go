package operate_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/store/etcd"
	"weft/internal/topofile/shape"
	"weft/test/expect"
	"weft/test/rig"
)

func (s *site) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("never so: %s", what)
		}
	}
}

// Each manager has a folder of its own, so all that the next one knows is from etcd.
func TestIsolationAndCopiesOutlastAFailoverThroughEtcd(t *testing.T) {
	address, err := etcd.ParseAddress("etcd://"+rig.StartEtcd(t, "http").Address, func(string) string { return "" })
	expect.NoError(t, err)
	topology, err := shape.Load("fattree:2x4")
	expect.NoError(t, err)
	network, err := sim.New(topology, sim.Options{})
	expect.NoError(t, err)
	t.Cleanup(network.Close)
	s := &site{Network: network, t: t, dir: t.TempDir(), files: map[string]string{"": "sminfo_polling_timeout 100"}, wait: func() {}}
	s.prepare = func(o *sm.Options) {
		folder := store.Dir(t.TempDir())
		shared := etcd.Open(t.Context(), address, folder, slog.New(slog.DiscardHandler))
		t.Cleanup(shared.Close)
		o.Store, o.Intents, o.SharedKeys = folder, shared, shared
	}
	failOver := func(to string) *operate.Backend {
		stopMaster := s.stop
		next := s.manageOn(to)
		s.until("it stands by", func() bool { return next.Status().State == "standby" })
		stopMaster()
		s.until("it has taken over", func() bool { return next.Status().Up })
		return next
	}

	b := s.manageOn("H0")
	s.until("the subnet is up", func() bool { return b.Status().Up })
	s.must(errOf(b.AddToPartition(t.Context(), 5, s.isolating("H2", "H3", "H5"))))
	s.claim(s.portGUID("H5"))
	s.until("the copy is stored", func() bool { return len(b.Manager.Intent().Copies) == 1 })
	s.must(s.Unlink("H5", 1))
	for _, c := range [][2]string{{"H6", "H2"}, {"H7", "H3"}} {
		b = failOver(c[0])
		if text := alarms(b); s.copyIsActive() || !strings.Contains(text, "weft accept") || strings.Contains(text, "partitions-kept") {
			t.Errorf("under %s, the copy is active: %v; the alarms are %s", c[0], s.copyIsActive(), text)
		}
		s.wantKeys(c[1], 0x7fff, 0x8005)
		s.must(errOf(b.RemoveFromPartition(t.Context(), 5, []ib.GUID{s.portGUID(c[1])})))
		s.wantKeys(c[1], 0xffff)
	}
	s.wantKeys("H2", 0xffff)
	if s.must(errOf(b.Accept(t.Context(), copyAt))); !slices.Contains(s.node("H1").Ports[1].PKeys, 0x8005) {
		t.Error("the accepted port lacks the GUID's key")
	}
}
