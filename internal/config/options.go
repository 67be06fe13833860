package config

import (
	"slices"
	"strings"
	"time"

	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/transport"
)

// The widths of the fields that these values go into.
const (
	maxTimeCode   = 31
	maxStallCount = 7
	maxErrorLimit = 15
)

// topics are the sections of the reference page, each with the page that tells more.
var topics = []struct {
	title, page string
	options     []Option
}{
	{"The manager and the subnet", "running.md", managerOptions},
	{"Links", "running.md", linkOptions},
	{"Sweeps and takeovers", "running.md", sweepOptions},
	{"Routing", "engines.md", slices.Concat(routingOptions, spreadOptions)},
	{"Partitions and the SA", "partitions.md", policyOptions},
	{"Virtual ports", "virtual-ports.md", virtualOptions},
	{"The SA's trust model", "security.md#the-sas-trust-model", trustOptions},
	{"VLs", "partitions.md#quality-of-service", vlOptions()},
	{"Congestion control", "partitions.md#congestion-control", congestionOptions},
	{"Failover", "state.md#failover", electionOptions},
	{"M_Keys", "security.md#m_keys", keyOptions},
	{"Link health", "repair.md#link-health", healthOptions},
	{"Counters", "counters.md", perfOptions},
	{"The log and the process", "running.md#the-log-signals-and-systemd", logOptions},
	{"Cabling", "doctor.md#weft-verify", cablingOptions},
	{"History", "counters.md#history", historyOptions},
	{"Names, the console and plugins", "commands.md", slices.Concat(nameOptions, processOptions)},
}

// Options has every option and flag of upstream OpenSM, and a few more.
var Options = func() (all []Option) {
	for _, topic := range topics {
		all = append(all, topic.options...)
	}
	return all
}()

var managerOptions = []Option{
	{
		Name: "guid", Flag: "guid", Short: "g", Help: "manage the local port with this `GUID`", Default: "the first usable port",
		set: valueType{kind: "GUID", show: func(c *Config) string { return c.GUID.String() }, parse: setPort},
	},
	{
		Name: "lmc", Flag: "lmc", Short: "l", Help: "give each adapter port 2^`LMC` LIDs, 0 to 7",
		set: number(0, ib.MaxLMC, func(c *Config) *ib.LMC { return &c.Policy.LMC }),
	},
	{
		Name: "sm_priority", Flag: "priority", Short: "p", Help: "this manager's `PRIORITY`, 0 to 15",
		set: number(0, 15, func(c *Config) *uint8 { return &c.Priority }),
	},
	{
		Name: "reassign_lids", Flag: "reassign_lids", Short: "r", IsSwitch: true,
		Help: "give every port a new LID at start, which disrupts traffic",
		set:  boolean(func(c *Config) *bool { return &c.ReassignLIDs }),
	},
	{
		Name: "sweep_interval", Flag: "sweep", Short: "s", Help: "`SECONDS` between sweeps; 0 sweeps on traps only",
		set: duration(0, time.Second, func(c *Config) *time.Duration { return &c.SweepInterval }),
	},
	{
		Name: "transaction_timeout", Flag: "timeout", Short: "t", Help: "`MILLISECONDS` to wait for a device's answer",
		set: duration(1, time.Millisecond, func(c *Config) *time.Duration { return &c.Limits.Timeout }),
	},
	{
		Name: "transaction_retries", Flag: "retries", Help: "`TIMES` to repeat a request that is not answered, up to 100",
		set: number(0, transport.MaxRetries, func(c *Config) *int { return &c.Limits.Retries }),
	},
	{
		Name: "max_wire_smps", Flag: "maxsmps", Short: "n", Help: "`NUMBER` of requests on the wire at once, or fewer after loss; 0, or more than 128, means 128",
		set: number(0, 1<<31-1, func(c *Config) *int { return &c.Limits.InFlight }),
	},
	{
		Name: "sweep_on_trap", Help: "act on traps 128, 144 and 145",
		set: boolean(func(c *Config) *bool { return &c.SweepOnTrap }),
	},
	{
		Name: "subnet_prefix", Flag: "subnet_prefix", IsHex: true, Help: "the upper half of each GID, as a hexadecimal `PREFIX`",
		set: number(0, 1<<64-1, func(c *Config) *ib.Prefix { return &c.Policy.Prefix }),
	},
	{
		Name: "lmc_esp0", Help: "apply the LMC to switches' enhanced ports 0 too",
		set: boolean(func(c *Config) *bool { return &c.Policy.LMCOnEnhancedPort0 }),
	},
	{
		Name: "sm_sl", Flag: "sm_sl", Help: "the `SL` on which ports reach the manager",
		set: number(0, 15, func(c *Config) *ib.SL { return &c.Policy.ManagerSL }),
	},
	{
		Name: "max_op_vls", Help: "the most VLs on a link: 1, 2, 3, 4 and 5 stand for 1, 2, 4, 8 and 15",
		set: number(ib.VLs1, 255, func(c *Config) *ib.VLs { return &c.Policy.MaxVLs }),
	},
	{
		Name: "force_link_width", Help: "widths to enable from a link's next training: a sum of 1 (1x), 16 (2x), 2 (4x), 4 (8x) and 8 (12x); 255 is all, and 0 no change",
		set: numberOr(everyWidth, []ib.Width{plan.AllWidths}, func(c *Config) *ib.Width { return &c.Policy.Widths }),
	},
	{
		Name: "subnet_timeout", Help: "each path's packet lifetime, as a time code: 4.096 µs × 2^code",
		set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.SubnetTimeout }),
	},
	{
		Name: "packet_life_time", Help: "the time code for a packet's stay in a switch",
		set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.SwitchLifeTime }),
	},
	{
		Name: "head_of_queue_lifetime", Help: "the time code for a packet's wait for the next switch",
		set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.InterSwitch.HOQLife }),
	},
	{
		Name: "leaf_head_of_queue_lifetime", Help: "the time code for a packet's wait for a host",
		set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.Leaf.HOQLife }),
	},
	{
		Name: "vl_stall_count", Help: "drops in a row before a VL to a switch counts as stalled",
		set: number(0, maxStallCount, func(c *Config) *uint8 { return &c.Policy.InterSwitch.VLStallCount }),
	},
	{
		Name: "leaf_vl_stall_count", Help: "drops in a row before a VL to a host counts as stalled",
		set: number(0, maxStallCount, func(c *Config) *uint8 { return &c.Policy.Leaf.VLStallCount }),
	},
	{
		Name: "local_phy_errors_threshold", Help: "physical errors before a port raises a trap",
		set: number(0, maxErrorLimit, func(c *Config) *uint8 { return &c.Policy.PhyErrorLimit }),
	},
	{
		Name: "overrun_errors_threshold", Help: "buffer overruns before a port raises a trap",
		set: number(0, maxErrorLimit, func(c *Config) *uint8 { return &c.Policy.OverrunErrorLimit }),
	},
}

// setPort takes the first of a list, which NVIDIA's manager allows.
func setPort(c *Config, value string) (err error) {
	first, more, _ := strings.Cut(value, ",")
	c.GUID, err = ib.ParseGUID(strings.TrimSpace(first))
	c.sources.morePorts = more != ""
	return err
}
