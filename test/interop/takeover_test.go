package interop_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/topofile/shape"
	"weft/test/rig"
)

var takeovers = flag.Int("takeovers", 12, "how many seeds TestATakeoverFromOpenSMChangesNothingThatWorks tries")

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomHardware gives adapters and switch ports different limits.
func randomHardware(r *rand.Rand) sim.Options {
	return sim.Options{Customize: func(p *sim.Profile) {
		p.EnhancedPort0 = r.IntN(2) == 0
		for i := range p.Ports {
			p.Ports[i].NeighborMTU = pick(r, ib.MTU2048, ib.MTU4096)
			if p.Type == ib.Adapter {
				p.Ports[i].MTUCap, p.Ports[i].VLCap = pick(r, ib.MTU1024, ib.MTU2048, ib.MTU4096), pick(r, ib.VLs2, ib.VLs4, ib.VLs8)
			}
		}
	}}
}

func randomPartitions(r *rand.Rand, hosts []ib.GUID) string {
	text := "Default=0x7fff,ipoib:" + pick(r, "ALL=full", "ALL=limited,SELF=full") + ";\n"
	for _, key := range r.Perm(0x300)[:r.IntN(4)] {
		var members []string
		for _, i := range r.Perm(len(hosts))[:1+r.IntN(len(hosts))] {
			members = append(members, hosts[i].String()+pick(r, "=full", "=limited", "=both"))
		}
		text += fmt.Sprintf("p%d=%#x%s: %s;\n", key, key+1, pick(r, "", ",ipoib", ",indx0"), strings.Join(members, ","))
	}
	return text
}

func randomOptions(r *rand.Rand) string {
	var text string
	for _, choices := range [][]string{
		{"max_op_vls 1", "max_op_vls 2", "max_op_vls 3"}, {"lmc 1", "lmc 2", "lmc 3"}, {"lmc_esp0 TRUE"},
		{"subnet_prefix 0xfe80000000000005", "subnet_prefix 0xfec0000000000000"}, {"qos TRUE"}, {"allow_both_pkeys TRUE"},
		{"routing_engine updn", "routing_engine ftree", "routing_engine dnup", "routing_engine sssp", "routing_engine dfsssp"},
	} {
		if r.IntN(3) > 0 {
			text += pick(r, choices...) + "\n"
		}
	}
	return text
}

// inService is what a port's traffic depends on.
type inService struct {
	State   ib.PortState
	Bounces int
	MTU     ib.MTU
	VLs     ib.VLs
	Prefix  ib.Prefix
	LIDs    ib.LIDRange
	PKeys   []ib.PKey
}

// portsInService leaves out the membership in the default partition of the managers' hosts, which goes with the role.
func portsInService(network *sim.Network, managers ...string) (ports map[string]inService, allActive bool) {
	ports, allActive = map[string]inService{}, true
	for _, node := range network.Inspect() {
		isSwitch := node.NodeInfo.Type == ib.Switch
		for num, p := range node.Ports {
			state := inService{State: p.Info.State, Bounces: p.Bounces, MTU: p.Info.NeighborMTU, VLs: p.Info.OperationalVLs}
			switch {
			case num == 0 && isSwitch:
				state = inService{}
			case p.Peer.Node == "":
				continue
			default:
				allActive = allActive && state.State == ib.StateActive
			}
			if isSwitch == (num == 0) {
				state.Prefix, state.LIDs, state.PKeys = p.Info.Prefix, ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC}, p.PKeys
			}
			if slices.Contains(managers, node.ID) {
				state.PKeys = slices.DeleteFunc(state.PKeys, func(key ib.PKey) bool { return !key.IsValid() || key.SamePartition(ib.DefaultPKey) })
			}
			ports[fmt.Sprint(node.ID, "/", num)] = state
		}
	}
	return ports, allActive
}

func TestATakeoverFromOpenSMChangesNothingThatWorks(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*takeovers) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			topology, err := shape.Load(pick(r, "fattree:2x4", "fattree:3x4"))
			if err != nil {
				t.Fatal(err)
			}
			model := rig.NewModel(t, topology, randomHardware(r))
			var hosts []ib.GUID
			for _, node := range model.Inspect() {
				if node.NodeInfo.Type == ib.Adapter {
					hosts = append(hosts, node.Ports[1].GUID)
				}
			}
			options, partitions := randomOptions(r), randomPartitions(r, hosts)
			files := []string{"-F", rig.File(t, options+"partition_config_file "+rig.File(t, partitions))}
			withFiles, inPlace := seed%2 == 0, seed%4 < 2
			t.Logf("with the files: %v; on OpenSM's port: %v\n%s%s", withFiles, inPlace, options, partitions)

			old := model.On("H0")
			opensm := old.OpenSM(append(files, "-s", "1")...)
			opensm.WaitUntil("every link is Active", func() bool {
				_, allActive := portsInService(model.Network)
				return allActive && strings.Contains(opensm.Log(), "SUBNET UP")
			})
			host, managers := model.On("H5"), []string{"H0", "H5"}
			if inPlace {
				opensm.Kill()
				if host, managers = model.On("H0"), nil; withFiles {
					host = old
				}
			}
			before, _ := portsInService(model.Network, managers...)
			if !withFiles {
				files = nil
			}
			weft := host.Weft(append(files, "-p", "15")...)
			weft.WaitLog("SUBNET UP")
			host.Command("sweep")
			after, _ := portsInService(model.Network, managers...)
			if diff := cmp.Diff(before, after); diff != "" {
				t.Errorf("the takeover has changed:\n%s\n%s", diff, weft.Tail())
			}

			for code, found := range map[string]bool{
				"addressing-kept": regexp.MustCompile(`lmc \d|subnet_prefix`).MatchString(options),
				"partitions-kept": strings.Count(partitions, ";") > 1 || strings.Contains(partitions, "ALL=limited"),
			} {
				if said := strings.Contains(weft.Log(), "code="+code); said != (found && !withFiles) {
					t.Errorf("the log has %s: %v\n%s", code, said, weft.Tail())
				}
			}
		})
	}
}
