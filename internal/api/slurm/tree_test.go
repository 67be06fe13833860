package slurm_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"weft/internal/api/slurm"
	"weft/test/expect"

	"go.yaml.in/yaml/v2"
)

// railed has units of four machines, each with a rail on each of its unit's four leaves. Two units share three spines, and all share two cores.
func railed(units int) *slurm.Fabric {
	f := &slurm.Fabric{Switches: map[string]string{"c0": "core0", "c1": "core1"}}
	for unit := range units {
		for rail := range 4 {
			leaf := fmt.Sprintf("l%d.%d", unit, rail)
			f.Switches[leaf] = fmt.Sprintf("MF0;u%d-leaf%d:MQM8700/U1", unit, rail)
			for host := range 4 {
				f.Adapters = append(f.Adapters, slurm.Adapter{Description: fmt.Sprintf("gpu%02d mlx5_%d", 4*unit+host, rail), Switch: leaf})
			}
			for number := range 3 {
				spine := fmt.Sprintf("s%d.%d", unit/2, number)
				f.Switches[spine] = fmt.Sprintf("pod%d-spine%d", unit/2, number)
				f.Cables = append(f.Cables, [2]string{leaf, spine}, [2]string{spine, fmt.Sprint("c", rail%2)})
			}
		}
	}
	return f
}

func text(write func(io.Writer)) string {
	var b strings.Builder
	write(&b)
	_, body, _ := strings.Cut(b.String(), "\n")
	return body
}

func TestRailsAndSpinesAreMergedDespiteDamage(t *testing.T) {
	const want = `SwitchName=u0-leaf0 Nodes=gpu[00-03]
SwitchName=u1-leaf0 Nodes=gpu[04-07]
SwitchName=pod0-spine0 Switches=u0-leaf0,u1-leaf0
SwitchName=u2-leaf0 Nodes=gpu[08-11]
SwitchName=u3-leaf0 Nodes=gpu[12-15]
SwitchName=pod1-spine0 Switches=u2-leaf0,u3-leaf0
SwitchName=core0 Switches=pod0-spine0,pod1-spine0
`
	f := railed(4)
	f.Adapters[0].Switch = "l3.0"
	f.Adapters, f.Cables = slices.Delete(f.Adapters, 20, 21), f.Cables[2:]
	tree := slurm.NewTree(f)
	if got := text(tree.WriteTree); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := text(tree.WriteBlocks); !strings.HasPrefix(got, "BlockName=u0-leaf0 Nodes=gpu[00-03]\n") || !strings.HasSuffix(got, "Nodes=gpu[12-15]\nBlockSizes=4,8,16\n") {
		t.Errorf("got\n%s", got)
	}
	var topologies []struct {
		Topology string
		Tree     struct{ Switches []map[string]string }
		Block    struct {
			Sizes  []int `yaml:"block_sizes"`
			Blocks []map[string]string
		}
	}
	expect.NoError(t, yaml.Unmarshal([]byte(text(tree.WriteYAML)), &topologies))
	if len(topologies) != 2 || topologies[0].Tree.Switches[6]["children"] != "pod0-spine0,pod1-spine0" ||
		!slices.Equal(topologies[1].Block.Sizes, []int{4, 8, 16}) || topologies[1].Block.Blocks[3]["nodes"] != "gpu[12-15]" {
		t.Errorf("got %+v", topologies)
	}
}

func TestAnyFabricGivesOneTreeWithEachHostOnce(t *testing.T) {
	for seed := range uint64(500) {
		random, f := rand.New(rand.NewPCG(seed, 1)), &slurm.Fabric{Switches: map[string]string{}}
		switches, hosts := 1+random.IntN(12), map[string]int{}
		some := func() string { return fmt.Sprint(random.IntN(switches)) }
		for i := range switches {
			f.Switches[fmt.Sprint(i)] = []string{"root", "a", "a-2", "", "b c", fmt.Sprint("s", i)}[random.IntN(6)]
		}
		for range random.IntN(20) {
			f.Cables = append(f.Cables, [2]string{some(), some()})
		}
		for range 1 + random.IntN(20) {
			name := fmt.Sprint("n", random.IntN(10))
			f.Adapters, hosts[name] = append(f.Adapters, slurm.Adapter{Description: name, Switch: some()}), 1
		}
		names := map[string]bool{}
		var visit func(*slurm.Branch)
		visit = func(b *slurm.Branch) {
			if b.Below == nil {
				hosts[b.Name]--
				return
			}
			for _, below := range b.Below {
				if visit(below); (below.Below == nil) != (b.Below[0].Below == nil) {
					t.Fatalf("seed %d: %s has both hosts and switches", seed, b.Name)
				}
			}
			if names[b.Name] || b.Name == "" {
				t.Fatalf("seed %d: two switches are called %q", seed, b.Name)
			}
			names[b.Name] = true
		}
		visit(slurm.NewTree(f).Root)
		if counts := slices.Collect(maps.Values(hosts)); slices.Min(counts) != 0 || slices.Max(counts) != 0 {
			t.Fatalf("seed %d: hosts are missing or doubled: %v", seed, hosts)
		}
	}
}
