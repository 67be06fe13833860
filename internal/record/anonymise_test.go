package record_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/record"
	"weft/internal/route/jobs"
	"weft/internal/sim"
	"weft/internal/snapshot"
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
		network := build(t, topology, sim.Options{})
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
