package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"weft/test/expect"
	"weft/test/rig"
)

const ownSMKey = "sm_key 0x5eed5eed5eed5eed\n"

func comparableOf(t *testing.T, options string, flags ...Setting) map[string]string {
	t.Helper()
	c, _, err := load(t, options, flags...)
	expect.NoError(t, err)
	return c.Comparable()
}

func differing(a, b map[string]string) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { return a[name] == b[name] }), " ")
}

func TestEachDifferenceOfPolicyIsNamedAlone(t *testing.T) {
	qos := func(text string) string { return "qos TRUE\nqos_policy_file " + rig.File(t, text) + "\n" }
	const policy = "qos-ulps\ndefault : 0\nend-qos-ulps\n"
	named := map[string]bool{"partitions": true}
	for _, c := range [][3]string{
		{"", "sm_priority 3\nsweep_interval 5\n" + ownSMKey, ""},
		{"", "routing_engine auto", ""},
		{"", "routing_engine updn", "routing_engine"},
		{"routing_engine updn", "routing_engine updn,no_fallback", "routing_engine"},
		{"", "lmc 1", "lmc"},
		{"", "lmc_esp0 TRUE", "lmc_esp0"},
		{"", "subnet_prefix 0xfec0000000000001", "subnet_prefix"},
		{"", "max_op_vls 2", "max_op_vls"},
		{"", "part_enforce in", "part_enforce"},
		{"", "part_enforce out", "part_enforce"},
		{"", qos(policy), "qos"},
		{qos(policy), qos(strings.Replace(policy, "0", "1", 1)), "qos"},
		{qos(policy), qos("# Ours\r\n" + strings.Replace(policy, " : ", ":", 1)), ""},
		{qos(policy), qos(policy) + "qos_high_limit 7", "qos"},
		{qos(policy), qos(policy) + "qos_ca_vlarb_low 0:9", "qos"},
		{qos(policy), qos(policy) + "qos_swe_sl2vl 1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", "qos"},
		{"", "m_key 7", "m_key"},
		{ownSMKey + "m_key 7", ownSMKey + "m_key 8", "m_key"},
		{"m_key 7", "m_key 7\nm_key_protection_level 2", "m_key_protection_level"},
		{"m_key 7", "m_key 7\nm_key_per_port TRUE", "m_key_per_port"},
		{"", "sa_key 7", "sa_key"},
		{ownSMKey + "sa_key 7", ownSMKey + "sa_key 8", "sa_key"},
	} {
		if got := differing(comparableOf(t, c[0]), comparableOf(t, c[1])); got != c[2] {
			t.Errorf("%q and %q differ in %q, want %q", c[0], c[1], got, c[2])
		}
		named[c[2]] = true
	}
	for name := range comparableOf(t, "") {
		if !named[name] {
			t.Errorf("%s is not tested", name)
		}
	}
}

func TestPartitionFilesAreComparedWithoutTheirLayout(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff# Ours\r\nDefault = 0x7fff :\r\n\tALL=full ; # all\r\n": "",
		"Default=0x7fff:ALL=limited;":                                  "partitions",
		"Default=0x7fff:ALL=full;\nblue=5:0x11;":                       "partitions",
	} {
		if got := differing(comparableOf(t, ""), comparableOf(t, "", flag("partition_config_file", rig.File(t, text)))); got != want {
			t.Errorf("%q differs in %q, want %q", text, got, want)
		}
	}
}

func TestNoKeyCanBeWorkedOutFromWhatIsCompared(t *testing.T) {
	const keys = "m_key 0x1122334455667788\nsa_key 0x2233445566778899\n"
	for _, open := range []string{"", "sm_key 0\n", "sm_key 1\n", "sm_key 0x0100000000000000\n"} {
		if got := differing(comparableOf(t, open+keys), comparableOf(t, open+"m_key 7\nsa_key 8")); got != "" {
			t.Errorf("with %q, any host can try guesses at %s", open, got)
		}
	}
	own := comparableOf(t, ownSMKey+keys)
	if got := differing(own, comparableOf(t, "sm_key 2\n"+keys)); got != "m_key sa_key" {
		t.Errorf("only %q depends on the sm_key", got)
	}
	for _, key := range []uint64{0x1122334455667788, 0x2233445566778899, 0x5eed5eed5eed5eed} {
		for _, form := range []string{"%d", "%x"} {
			if start := fmt.Sprintf(form, key)[:8]; strings.Contains(fmt.Sprint(own), start) {
				t.Errorf("%v shows %s", own, start)
			}
		}
	}
}
