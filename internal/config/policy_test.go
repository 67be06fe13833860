package config

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sa"
	"weft/internal/sa/registry"
	"weft/test/rig"
)

func codes(faults fault.List) []fault.Code {
	var all []fault.Code
	for _, f := range faults {
		all = append(all, f.Code)
	}
	return all
}

func TestSAOptions(t *testing.T) {
	c, warnings, err := load(t, `sa_key 0x1234
max_rate_enum 22
sm_assigned_guid 0x07
consolidate_ipv6_snm_req TRUE
disable_multicast TRUE
ipoib_mcgroup_creation_validation FALSE
mcgroup_join_validation FALSE
drop_event_subscriptions TRUE
enable_quirks TRUE
max_msg_fifo_timeout 1500
virt_default_hop_limit 3
enable_virt_rec_ext FALSE
sa_check_sgid_spoofing FALSE
sa_rate_threshold 1000
sa_enhanced_trust_model TRUE
sa_etm_allow_untrusted_proxy_requests FALSE
sa_etm_allow_untrusted_guidinfo_rec FALSE
sa_etm_allow_guidinfo_rec_by_vf FALSE
sa_etm_max_num_mcgs 128
sa_etm_max_num_srvcs 32
sa_etm_max_num_event_subs 16
sa_db_file /a/opensm-sa.dump
sa_db_dump TRUE
dump_files_dir /a
prefix_routes_file `+rig.File(t, "0xfec0000000000001 0x99\n"))
	want := sa.Rules{
		Key: 0x1234, MaxRate: 22, AssignedGUIDByte: 7, ConsolidateIPv6: true, DisableMulticast: true, DropSubscriptions: true,
		PrefixRoutes: []sa.PrefixRoute{{Prefix: 0xfec0000000000001, Router: 0x99}}, Quirks: true, MaxWait: 1500 * time.Millisecond,
		VPortHopLimit: 3, MaxRequests: 1000, Trust: sa.TrustModel{On: true, Limits: registry.Limits{Joins: 128, Services: 32, Subscriptions: 16}},
	}
	if diff := cmp.Diff(want, c.SA); diff != "" || warnings != nil || err != nil || c.SAFile != "/a/opensm-sa.dump" || !c.DumpSA || c.DumpDir != "/a" {
		t.Errorf("%v %v %+v\n%s", warnings, err, c, diff)
	}
	for text, want := range map[string]ib.Rate{
		"max_rate_enum 63":                                           0,
		"use_original_extended_sa_rates_only TRUE":                   18,
		"use_original_extended_sa_rates_only TRUE\nmax_rate_enum 20": 20,
	} {
		if c, _, err := load(t, text); err != nil || c.SA.MaxRate != want {
			t.Errorf("%q gives the rate code %d: %v", text, c.SA.MaxRate, err)
		}
	}
	if _, _, err := load(t, "sa_key 0xsecret"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a bad key gives: %v", err)
	}
}

func TestEnforcement(t *testing.T) {
	for text, want := range map[string][2]bool{
		"": {true, true}, "part_enforce in": {true, false}, "part_enforce out": {false, true}, "part_enforce off": {},
		"no_partition_enforcement TRUE\npart_enforce both": {},
	} {
		if c, _, err := load(t, text); err != nil || [2]bool{c.Policy.EnforceInbound, c.Policy.EnforceOutbound} != want {
			t.Errorf("%q: %v, %v, %v", text, c.Policy.EnforceInbound, c.Policy.EnforceOutbound, err)
		}
	}
	if _, _, err := load(t, "part_enforce of"); err == nil {
		t.Error("a misspelt value turns enforcement off")
	}
}

func TestAKindOfPortFallsBackToTheGeneralTables(t *testing.T) {
	c, _, err := load(t, "qos TRUE\nqos_high_limit 9\nqos_ca_high_limit 3\nqos_swe_high_limit -1\nqos_sw0_vlarb_low 1:200\nqos_rtr_sl2vl (null)")
	lanes := c.Policy.Lanes
	if err != nil || lanes.Adapter.HighLimit != 3 || lanes.SwitchPort.HighLimit != 9 ||
		lanes.Port0.Low[0].Weight != 200 || lanes.Adapter.Low[1].Weight != 4 || lanes.Router.SLToVL[15] != 7 {
		t.Errorf("%+v %v", lanes, err)
	}
}

func TestAnEmptyPartitionFileGivesTheDefaultAndOneMessage(t *testing.T) {
	for _, text := range []string{"", "\n\n", "# Default=0x7fff : ALL=limited;\n"} {
		c, warnings, err := load(t, "", flag("partition_config_file", rig.File(t, text)))
		if err != nil || !slices.Equal(codes(warnings), []fault.Code{fault.PartitionFile}) {
			t.Fatal(warnings, err)
		}
		if p := c.Policy.Partitions; !p.IsOpen() || len(p.Partitions[0].Groups) != 1 || !p.Partitions[0].Groups[0].Broadcast {
			t.Errorf("%+v", p)
		}
	}
}

func TestAStockFileMayBeMissing(t *testing.T) {
	texts := []string{""}
	for _, folder := range stockFolders {
		texts = append(texts, templateOf(folder)+"routing_engine auto")
	}
	for _, text := range texts {
		c, warnings, err := Load(rig.File(t, text), nil)
		if err != nil || !c.Policy.Partitions.IsOpen() || !slices.Equal(codes(warnings), []fault.Code{fault.DefaultPartitions}) {
			t.Error(warnings, err)
		}
	}
	for _, path := range []string{"/etc/opensm/partition.conf", "/etc/rdma/old/partitions.conf"} {
		if _, _, err := Load(rig.File(t, "partition_config_file "+rooted(path)), nil); err == nil {
			t.Errorf("%s may be missing", path)
		}
	}
}

func TestQoSSettingsWithQoSOffAreReported(t *testing.T) {
	for _, settings := range [][]Setting{
		{flag("qos_sl2vl", "0,1")},
		{flag("qos_policy_file", rig.File(t, "qos-ulps\ndefault : 1\nend-qos-ulps\n"))},
		{flag("partition_config_file", rig.File(t, "a=1,ipoib,sl=2:ALL=full;"))},
	} {
		if c, warnings, err := load(t, "", settings...); err != nil || c.Policy.QoSPolicy != nil || !slices.Equal(codes(warnings), []fault.Code{fault.QoSOff}) {
			t.Errorf("%s: %v %v", settings[0].Option.Name, warnings, err)
		}
	}
}

func TestCheckReload(t *testing.T) {
	running, _, err := load(t, "")
	if err != nil {
		t.Fatal(err)
	}
	for want, settings := range map[string][]Setting{
		"":                       {flag("qos", "TRUE"), flag("sweep_interval", "1")},
		"is gone or empty":       {flag("partition_config_file", rig.File(t, ""))},
		"of lmc needs a restart": {flag("lmc", "1")},
	} {
		next, _, err := load(t, "", settings...)
		if err != nil {
			t.Fatal(err)
		}
		if err := running.CheckReload(&next, running.Policy.Addressing()); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
