package config

import (
	"fmt"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/route/engine"
	"weft/test/rig"
)

func TestEnginesAndTheirOptions(t *testing.T) {
	ports := rig.File(t, "\ufeff0x10 2 1\r\n")
	c, warnings, err := load(t, "routing_engine TORUS-2qos, dor,dor,no_fallback\nconnect_roots TRUE\nmax_reverse_hops 2\nlash_start_vl 1\nnue_max_num_vls 0\n"+
		"root_guid_file (null)\ndimn_ports_file "+ports, flag("torus_config", rig.File(t, "torus 5 1 1\nxp_link 0x10 0x20")))
	if err != nil || warnings != nil {
		t.Fatal(err, warnings)
	}
	o := c.Policy.Routing
	got := fmt.Sprint(o.Tried(), o.Hints.ConnectRoots, o.Hints.MaxReverseHops, o.Hints.FirstVL, o.Hints.NueVLs, o.Hints.Search.Entries[0].Values, o.Torus != nil)
	if want := "[torus-2QoS dor] true 2 1 15 [2 1] true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARoutingFileMustBeGoodIfAnEngineHeedsIt(t *testing.T) {
	bad := rig.File(t, "\n\nnonsense\n")
	for _, input := range engine.Inputs {
		name := engine.Takers(input, engine.Names())[0]
		for path, want := range map[string]string{bad: bad + ":", "/no/such/file": "cannot read " + string(input)} {
			if _, _, err := load(t, "routing_engine "+name, flag(string(input), path)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %s: got %v, want %s", input, path, err, want)
			}
			_, warnings, err := load(t, fmt.Sprintf("%s %s", input, path))
			if err != nil || len(warnings) != 1 || warnings[0].Code != fault.IgnoredOptions || !strings.Contains(warnings[0].Text, name) {
				t.Errorf("%s %s with auto: %v, %v", input, path, warnings, err)
			}
		}
	}
}

func TestAnEmptyListIsSaid(t *testing.T) {
	_, warnings, err := load(t, "routing_engine updn\nroot_guid_file "+rig.File(t, "# none yet"))
	if err != nil || len(warnings) != 1 || warnings[0].Code != fault.RoutingFile || !strings.Contains(warnings[0].Text, "lists nothing") {
		t.Error(warnings, err)
	}
}

func TestTuningThatNoEngineHeedsIsSaid(t *testing.T) {
	for line, taker := range map[string]string{
		"port_shifting TRUE": "minhop", "scatter_ports 8": "updn", "port_profile_switch_nodes TRUE": "dor", "do_mesh_analysis TRUE": "lash",
	} {
		if _, warnings, err := load(t, line); err != nil || len(warnings) != 1 || warnings[0].Code != fault.IgnoredOptions || !strings.Contains(warnings[0].Text, taker) {
			t.Errorf("%s with auto: %v, %v", line, warnings, err)
		}
	}
}
