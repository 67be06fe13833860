package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/route/engine"
	"weft/internal/route/inputs"
	"weft/internal/transport"
	"weft/test/rig"
)

const everyOption = `# A comment
guid 0x0002c90300000011
log_file /var/log/my weft.log
lmc 2
sm_priority 14 # the main one
reassign_lids TRUE
sweep_interval 0
transaction_timeout 500
transaction_retries 7
max_wire_smps 8
routing_engine auto,no_fallback
sweep_on_trap FALSE
subnet_prefix 0xfec0000000000001
lmc_esp0 TRUE
sm_sl 3
max_op_vls 2
force_link_width 19
subnet_timeout 17
packet_life_time 0x14
head_of_queue_lifetime 0x0f
leaf_head_of_queue_lifetime 0x0e
vl_stall_count 0x06
leaf_vl_stall_count 0x05
local_phy_errors_threshold 0x04
overrun_errors_threshold 0x03
`

var ignorePolicy = []cmp.Option{
	cmpopts.IgnoreFields(Config{}, "sources", "SA", "Election", "Keys", "Health", "Perf", "Congestion", "PartitionFile", "DumpDir", "Process"),
	cmpopts.IgnoreFields(plan.Policy{}, "Partitions", "Lanes"),
}

// load reads an options file with a partition file of its own, whatever this machine has.
func load(t *testing.T, text string, flags ...Setting) (Config, fault.List, error) {
	t.Helper()
	return Load(rig.File(t, text), append([]Setting{flag("partition_config_file", rig.File(t, "Default=0x7fff:ALL=full;"))}, flags...))
}

func flag(name, value string) Setting {
	return Setting{&Options[slices.IndexFunc(Options, func(o Option) bool { return o.Name == name })], value}
}

func TestEveryOptionInEveryWayOfSaving(t *testing.T) {
	for _, option := range managerOptions {
		if !strings.Contains(everyOption, "\n"+option.Name+" ") {
			t.Errorf("%s is not tested", option.Name)
		}
	}
	want := Config{
		Virtual: defaultVirtualization(),
		History: History{MiB: 256, Days: 90},
		GUID:    0x0002c90300000011, LogFile: "/var/log/my weft.log", Priority: 14, ReassignLIDs: true, PartitionText: "Default=0x7fff:ALL=full;",
		Limits: transport.Limits{InFlight: 8, Timeout: 500 * time.Millisecond, Retries: 7},
		Policy: plan.Policy{
			Prefix: 0xfec0000000000001, LMC: 2, LMCOnEnhancedPort0: true, ManagerSL: 3, MaxVLs: ib.VLs2, Widths: 19,
			Speeds: plan.DefaultPolicy().Speeds, Maps: plan.DefaultPolicy().Maps,
			Routing:       &engine.Options{Engines: []string{"auto"}, NoFallback: true, Hints: inputs.Hints{NueVLs: 1}},
			SubnetTimeout: 17, SwitchLifeTime: 20, EnforceInbound: true, EnforceOutbound: true, PhyErrorLimit: 4, OverrunErrorLimit: 3,
			InterSwitch: plan.StallPolicy{HOQLife: 15, VLStallCount: 6}, Leaf: plan.StallPolicy{HOQLife: 14, VLStallCount: 5},
		},
	}
	for _, text := range []string{
		everyOption,
		"\ufeff" + strings.ReplaceAll(everyOption, "\n", "\r\n"),
		"# c\xe2ble\n" + everyOption,
		"\xff\xfe" + strings.Join(strings.Split(everyOption, ""), "\x00") + "\x00",
		strings.ReplaceAll(everyOption, "\n", " \t\n\t"),
		strings.Replace(strings.TrimSpace(everyOption), "lmc 2", "lmc\t\"2\"", 1),
	} {
		got, warnings, err := load(t, text)
		if diff := cmp.Diff(want, got, ignorePolicy...); diff != "" || warnings != nil || err != nil {
			t.Errorf("%v %v\n%s", warnings, err, diff)
		}
	}
}

func TestACaseThatOpenSMReadsOtherwise(t *testing.T) {
	for text, want := range map[string]string{
		"lmc_esp0 true":    "for TRUE, but OpenSM takes it for FALSE; write TRUE",
		"part_enforce OFF": "for off, but OpenSM takes it for both; write off",
		"lmc_esp0 false":   "", "part_enforce Both": "",
	} {
		c, warnings, err := load(t, text)
		if err != nil || (want == "") != (warnings == nil) || want != "" && !strings.HasSuffix(warnings[0].Text, want) {
			t.Errorf("%s: %v %v", text, warnings, err)
		}
		written, _ := c.template()
		if again, warnings, err := load(t, written); err != nil || warnings != nil || again.Policy.LMCOnEnhancedPort0 != (text == "lmc_esp0 true") {
			t.Errorf("%s, as -c writes it: %v %v", text, warnings, err)
		}
	}
}

func TestAnUnsupportedOptionThatAsksForNothing(t *testing.T) {
	for text, want := range map[string]int{
		"per_module_logging_file /usr/local/etc/opensm/per-module-logging.conf": 0, "per_module_logging_file (null)": 0, "event_plugin_name": 0,
		"per_module_logging_file /etc/opensm/mine.conf": 1,
	} {
		if _, warnings, err := load(t, text); err != nil || len(warnings) != want {
			t.Errorf("%s: %v %v", text, warnings, err)
		}
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	c, _, err := Load(rig.File(t, everyOption), []Setting{flag("lmc", "1"), flag("guid", "2c90300000099")})
	if err != nil || c.Policy.LMC != 1 || c.GUID != 0x2c90300000099 || c.Priority != 14 {
		t.Errorf("%+v %v", c, err)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"\nlmc 8":                         `:2: lmc: expected a number from 0 to 7, not "8"`,
		"lmc":                             `:1: lmc: expected a number from 0 to 7, not ""`,
		"sweep_interval -1":               `:1: sweep_interval: expected a number`,
		"transaction_timeout 0":           `expected a number from 1 to`,
		"reassign_lids yes":               `expected TRUE or FALSE, not "yes"`,
		"guid mlx5_0":                     `is not a GUID`,
		"lmc\xa02":                        `:1: this line is not UTF-8`,
		"l\x00m\x00c\x00":                 `UTF-16 without a byte-order mark`,
		"lmc=2":                           `:1: expected an option's name, a space and its value`,
		"qos = TRUE":                      `:1: expected an option's name, a space and its value`,
		"routing_engine warp,no_fallback": `no routing engine "warp"`,
	} {
		if _, _, err := Load(rig.File(t, text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, _, err := Load(filepath.Join(t.TempDir(), "missing"), nil); err == nil {
		t.Error("a named file may be missing")
	}
}

func TestWhatHasNoEffectIsSaid(t *testing.T) {
	_, warnings, err := load(t, "frobnicate 1\nfrobnicate 2\nrouting_engine warp,auto,weave")
	if err != nil || len(warnings) != 2 ||
		warnings[0].Code != fault.IgnoredOptions || !strings.HasSuffix(warnings[0].Text, ": frobnicate") ||
		warnings[1].Code != fault.EngineMissing || !strings.Contains(warnings[1].Text, "engine warp;") {
		t.Error(warnings, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyOption)
	f.Add("lmc '\nlog_file \"\"\n=")
	f.Fuzz(func(t *testing.T, text string) {
		c := Default()
		if err := c.parse("file", text); err == nil && (c.Policy.LMC > ib.MaxLMC || c.Limits.Timeout <= 0 || c.SweepInterval < 0 || c.Policy.MaxVLs == 0) {
			t.Errorf("accepted %+v", c)
		}
	})
}
