package record_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/inventory"
	"weft/internal/mad"
	"weft/internal/record"
	"weft/internal/route/jobs"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/smp"
	"weft/internal/snapshot"
	"weft/internal/subnet"
	"weft/internal/transport"
	"weft/internal/watch"
	"weft/test/expect"
)

func TestAnonymisingLeavesNoNameAndTheSameRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology, random := generate(t, "fattree:3x4,cut=10"), rand.New(rand.NewPCG(1, 2))
		secrets := []string{"acme", "secret", "MF0"}
		for i := range topology.Nodes {
			node := &topology.Nodes[i]
			node.GUID, node.SystemImageGUID = ib.GUID(random.Uint64()), ib.GUID(random.Uint64())
			for number := range node.Ports {
				if node.Ports[number].GUID = node.GUID; node.Type != ib.Switch {
					node.Ports[number].GUID += ib.GUID(number)
				}
			}
			// A port's GUID differs from its node's only at the end.
			secrets = append(secrets, node.GUID.String()[2:14], node.SystemImageGUID.String()[2:14])
			if node.Description = fmt.Sprintf("acme-%d %s", i/2, []string{"mlx5_0", "secret"}[i%2]); node.Type == ib.Switch {
				node.Description = fmt.Sprintf("MF0;%v:acme/U1", node.GUID)
			}
		}
		network := build(t, topology)
		bringUp(t, network, "")
		s := take(t, network, 0)
		s.Devices[1].Answers[snapshot.SMP(0, 0xff77, 0)] = snapshot.NewAnswer([]byte("an attribute with a secret"))
		plain := textOf(t, s)
		record.Anonymise(s)
		text := textOf(t, s)
		for _, secret := range secrets {
			if !strings.Contains(plain, secret) && !strings.Contains(plain, hex.EncodeToString([]byte(secret))) {
				t.Errorf("%s was never there", secret)
			}
			if strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret))) {
				t.Errorf("the file has %s", secret)
			}
		}
		var tables [2][][]ib.PortNum
		for i, file := range []string{plain, text} {
			restored := restore(t, file)
			bringUp(t, restored, "reassign_lids TRUE\nlmc 1")
			for _, node := range restored.Inspect() {
				tables[i] = append(tables[i], node.LFT)
			}
		}
		if diff := cmp.Diff(tables[0], tables[1]); diff != "" {
			t.Errorf("the anonymised fabric is routed otherwise:\n%s", diff)
		}
	})
}

// anonymous is what becomes of adapters' descriptions.
func anonymous(descriptions []string) (replaced []string) {
	s := new(snapshot.Snapshot)
	for _, text := range descriptions {
		d, description := snapshot.NewDevice(ib.Adapter, 1), mad.Describe(text)
		d.Answers[snapshot.SMP(1, mad.AttrNodeInfo, 0)] = snapshot.Answer{}
		d.Answers[snapshot.SMP(1, mad.AttrNodeDescription, 0)] = snapshot.NewAnswer(description[:])
		s.Devices = append(s.Devices, d)
	}
	record.Anonymise(s)
	for i := range s.Devices {
		_, description := s.Devices[i].Identity()
		replaced = append(replaced, description.String())
	}
	return replaced
}

func TestNamesThatNameNobodyStay(t *testing.T) {
	got := anonymous([]string{
		"luna-0007 mlx5_1", "luna-0112 rail-b", "Mellanox Technologies Aggregation Node", "MT4123 ConnectX6   Mellanox Technologies", "acme Mellanox Technologies", "",
	})
	want := []string{
		"host-a0001 mlx5_1", "host-a02 mlx5_1-2", "Mellanox Technologies Aggregation Node", "MT4123 ConnectX6   Mellanox Technologies", "localhost", "",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnonymousHostsKeepTheirOrderRailsAndFamilies(t *testing.T) {
	name := rapid.StringMatching(`(gpu|gpu-|login|r[0-9]n|[0-9]x)0?[0-9]{0,2}(\.dc)?( mlx5_1?[01]| HCA-[12]| a| zz)?`)
	numbers := regexp.MustCompile(`\d+`)
	structure := func(descriptions []string) (rails [][]int, families []int) {
		var hosts []jobs.Host
		var forms []string
		for i, text := range descriptions {
			host, _, _ := strings.Cut(text, " ")
			hosts, forms = append(hosts, jobs.Host{End: i, Description: text}), append(forms, numbers.ReplaceAllString(host, "#"))
			families = append(families, slices.Index(forms, forms[i]))
		}
		for _, machine := range jobs.Machines(hosts) {
			rails = append(rails, machine.Rails)
		}
		return rails, families
	}
	rapid.Check(t, func(t *rapid.T) {
		descriptions := rapid.SliceOfN(name, 1, 30).Draw(t, "descriptions")
		rails, families := structure(descriptions)
		gotRails, gotFamilies := structure(anonymous(descriptions))
		if !cmp.Equal(rails, gotRails) || !cmp.Equal(families, gotFamilies) {
			t.Fatalf("%q became %q", descriptions, anonymous(descriptions))
		}
	})
}

func TestAllThatAWatcherAsksIsKeptAndAnonymised(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := generate(t, "fattree:2x4")
		for i := range topology.Nodes {
			node := &topology.Nodes[i]
			if node.VendorID, node.DeviceID = 0x2c9, 0x101b; node.Type == ib.Switch {
				node.DeviceID = 0xd2f0
			}
		}
		network := build(t, topology)
		go func() { _ = newManager(t, network, "H5", "", false).Run(t.Context()) }()
		synctest.Wait()
		live, s := look(t, network)
		plain := textOf(t, s)
		restored, err := sim.Restore(s, sim.Options{}, sim.Restoring{Managers: true, Still: true})
		expect.NoError(t, err)
		defer restored.Close()
		if saved, _ := look(t, restored); !slices.Equal(saved, live) || len(live) < 32 {
			t.Errorf("the fabric shows\n%q\nand its snapshot\n%q", live, saved)
		}
		_, s = look(t, network)
		record.Anonymise(s)
		text := textOf(t, s)
		for _, fact := range live {
			if serial, found := strings.CutPrefix(fact, "serial "); found {
				if inHex := hex.EncodeToString([]byte(serial)); !strings.Contains(plain, inHex) || strings.Contains(text, inHex) {
					t.Errorf("the serial number %q is not in the snapshot, or also in the anonymised one", serial)
				}
			}
		}
		if strings.Contains(text, "0002c903") || strings.Count(text, "\n") != strings.Count(plain, "\n")+1 {
			t.Error("the anonymised snapshot has a GUID, or lacks answers")
		}
	})
}

// look is what a watcher finds of groups, counters and cables, and a snapshot of that.
func look(t *testing.T, network *sim.Network) (facts []string, s *snapshot.Snapshot) {
	port, err := network.Attach("", 0, transport.Client)
	expect.NoError(t, err)
	recorder := record.NewRecorder(port)
	m := sm.New(sm.Options{Port: recorder, Config: config.Default(), Log: slog.New(slog.DiscardHandler), Watching: true, Observing: &watch.Rules{}})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { _ = m.Run(ctx) }()
	synctest.Wait()
	facts = append(facts, fmt.Sprint("group ", m.Seen().Observed.Broadcasts[ib.DefaultPKey.Partition()].MLID))
	_, err = m.ProbeCounters(ctx)
	expect.NoError(t, err)
	devices, err := m.Inventory(ctx, inventory.Scope{Cables: true})
	expect.NoError(t, err)
	for _, d := range devices {
		for _, p := range d.Ends {
			facts = append(facts, "serial "+p.Module.Serial)
		}
	}
	expect.NoError(t, m.Ask(ctx, func(ctx context.Context, client *smp.Client, _ *subnet.View) (err error) {
		s, err = recorder.Take(ctx, client)
		return err
	}))
	return facts, s
}
