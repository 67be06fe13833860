package config

import (
	"fmt"
	"strings"

	"weft/internal/ib"
	"weft/internal/policy/qos"
)

// fastestOriginalRate is 300 Gb/s, the last rate code from before HDR and 2x links.
const fastestOriginalRate ib.Rate = 18

// policyOptions concern partitions, QoS and the SA.
var policyOptions = []Option{
	{
		Name: "partition_config_file", Flag: "Pconfig", Short: "P", Help: "read partitions from `FILE`",
		file: func(c *Config) *policyFile { return &c.sources.partitions },
	},
	{
		Name: "allow_both_pkeys", Flag: "allow_both_pkeys", Short: "W", IsSwitch: true,
		Help: "let a port be both a full and a limited member of a partition",
		set:  boolean(func(c *Config) *bool { return &c.sources.allowBoth }),
	},
	{
		Name: "part_enforce", Flag: "part_enforce", Short: "Z", Help: "`WHICH` packets of hosts the switches check: both, in, out or off",
		set: custom(enforcementKind, "both", setEnforcement),
	},
	{
		Name: "no_partition_enforcement", Flag: "no_part_enforce", Short: "N", IsSwitch: true, Help: "the same as -Z off",
		set: boolean(func(c *Config) *bool { return &c.sources.noEnforcement }),
	},
	{
		Name: "qos", Flag: "qos", Short: "Q", IsSwitch: true, Help: "manage virtual lanes and service levels",
		set: boolean(func(c *Config) *bool { return &c.Policy.QoS }),
	},
	{
		Name: "qos_policy_file", Flag: "qos_policy_file", Short: "Y", Help: "read the QoS policy from `FILE`",
		file: func(c *Config) *policyFile { return &c.sources.qosPolicy },
	},
	{
		Name: "prefix_routes_file", Flag: "prefix_routes_file", Help: "read the routers for other subnets from `FILE`",
		file: func(c *Config) *policyFile { return &c.sources.prefixRoutes },
	},
	{
		Name: "consolidate_ipv6_snm_req", Flag: "consolidate_ipv6_snm_req", IsSwitch: true, Help: "give IPv6 solicited-node groups one MLID",
		set: boolean(func(c *Config) *bool { return &c.SA.ConsolidateIPv6 }),
	},
	{
		Name: "sa_db_file", Flag: "sadb_file", Short: "S", Help: "restore groups, services, subscriptions and alias GUIDs from `FILE`",
		set: text(func(c *Config) *string { return &c.SAFile }),
	},
	{
		Name: "dump_files_dir", Flag: "dump_files_dir", Help: "`FOLDER` for the dump files", Default: "$OSM_TMP_DIR, or /var/log",
		stock: "/var/log/", set: text(func(c *Config) *string { return &c.DumpDir }),
	},
	{
		Name: "sa_db_dump", Help: "keep the registrations in opensm-sa.dump",
		set: boolean(func(c *Config) *bool { return &c.DumpSA }),
	},
	{
		Name: "sa_key", Help: "the key of the SA's trusted clients; the default counts only where there is no partition but the default one",
		set: secret(func(c *Config) *ib.SMKey { return &c.SA.Key }),
	},
	{
		Name: "max_rate_enum", IsExtra: true, Help: "the code of the fastest rate that an answer gives; 63 is no limit",
		set: custom("2 to 63", "63", setMaxRate),
	},
	{
		Name: "use_original_extended_sa_rates_only", Help: "give no rate that came with HDR or 2x links",
		set: boolean(func(c *Config) *bool { return &c.sources.originalRatesOnly }),
	},
	{
		Name: "guest_host_guids", IsExtra: true, Help: "ports that get the partitions of their alias GUIDs and vports, besides the full members of the default partition",
		set: guids(func(c *Config) *[]ib.GUID { return &c.Policy.GuestHosts }),
	},
	{
		Name: "sm_assigned_guid", Help: "the byte that marks the alias GUIDs that the SA assigns",
		set: number(0, 255, func(c *Config) *uint8 { return &c.SA.AssignedGUIDByte }),
	},
	{
		Name: "disable_multicast", Help: "refuse every join",
		set: boolean(func(c *Config) *bool { return &c.SA.DisableMulticast }),
	},
	{
		Name: "ipoib_mcgroup_creation_validation", Help: "hold a new IP group to its broadcast group's parameters",
		set: boolean(func(c *Config) *bool { return &c.SA.ValidateIPoIBGroups }),
	},
	{
		Name: "mcgroup_join_validation", Help: "hold a join to its group's parameters",
		set: boolean(func(c *Config) *bool { return &c.SA.ValidateJoins }),
	},
	{
		Name: "drop_event_subscriptions", Help: "end the subscriptions of a port that has gone",
		set: boolean(func(c *Config) *bool { return &c.SA.DropSubscriptions }),
	},
}

func setEnforcement(c *Config, value string) error {
	both := strings.EqualFold(value, "both")
	c.Policy.EnforceInbound, c.Policy.EnforceOutbound = both || strings.EqualFold(value, "in"), both || strings.EqualFold(value, "out")
	if !c.Policy.EnforceInbound && !c.Policy.EnforceOutbound && !strings.EqualFold(value, "off") {
		return fmt.Errorf("expected both, in, out or off, not %.40q", value)
	}
	return nil
}

// setMaxRate takes a code beyond those that are defined, as OpenSM's default of 63 is, for no limit.
func setMaxRate(c *Config, value string) error {
	code, err := parseNumber(value, uint64(ib.SlowestRate), 63)
	if c.SA.MaxRate = ib.Rate(code); !c.SA.MaxRate.IsValid() {
		c.SA.MaxRate = 0
	}
	return err
}

// vlOptions are five options for all ports, and the same for each kind of port.
func vlOptions() []Option {
	var options []Option
	for _, kind := range []struct {
		prefix, ports string
		tables        func(*Config) *qos.Tables
	}{
		{"qos_", "all ports", func(c *Config) *qos.Tables { return &c.sources.general }},
		{"qos_ca_", "adapters", func(c *Config) *qos.Tables { return &c.sources.lanes.Adapter }},
		{"qos_rtr_", "routers", func(c *Config) *qos.Tables { return &c.sources.lanes.Router }},
		{"qos_sw0_", "switches' port 0", func(c *Config) *qos.Tables { return &c.sources.lanes.Port0 }},
		{"qos_swe_", "switches' other ports", func(c *Config) *qos.Tables { return &c.sources.lanes.SwitchPort }},
	} {
		// An option that has its value for "not set" stays so.
		add := func(name, help, form, notSet string, set func(*qos.Tables, string) error) {
			options = append(options, Option{Name: kind.prefix + name, Help: help + ", for " + kind.ports, set: custom(form, notSet, func(c *Config, value string) error {
				if value == notSet {
					return nil
				}
				c.sources.lanesGiven = true
				return set(kind.tables(c), value)
			})})
		}
		add("max_vls", "the most data VLs", "0 to 15", "0", func(t *qos.Tables, value string) error {
			n, err := parseNumber(value, 0, 15)
			t.MaxVLs = uint8(n)
			return err
		})
		limit := &options[len(options)-1]
		limit.Standing, limit.Why = Needless, "OpenSM does not act on it either, and max_op_vls limits the VLs"
		add("high_limit", "the high-priority limit, in units of 4 KiB", "-1 to 255", "-1", func(t *qos.Tables, value string) error {
			n, err := parseNumber(value, 0, 255)
			t.HighLimit = int(n)
			return err
		})
		add("vlarb_low", "the low-priority arbitration table", "VL:weight,…", unset, func(t *qos.Tables, value string) (err error) {
			t.Low, err = qos.ParseArbitration(value)
			return err
		})
		add("vlarb_high", "the high-priority arbitration table", "VL:weight,…", unset, func(t *qos.Tables, value string) (err error) {
			t.High, err = qos.ParseArbitration(value)
			return err
		})
		add("sl2vl", "the VL of each service level", "VL,…", unset, func(t *qos.Tables, value string) (err error) {
			t.SLToVL, err = qos.ParseSLToVL(value)
			return err
		})
	}
	return options
}
