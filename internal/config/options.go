package config

import (
	"errors"
	"slices"
	"time"

	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/transport"
)

// Standing is what weft does about an option.
type Standing uint8

// The standings.
const (
	Honoured Standing = iota
	// Needless is for a means to an end that weft reaches anyway.
	Needless
	Unsupported
)

func (s Standing) String() string { return [...]string{"honoured", "needless", "unsupported"}[s] }

// Option is one setting, under the names that OpenSM gives it.
type Option struct {
	// Name is the option's name in opensm.conf, if it has one.
	Name string
	// Flag and Short are its names on the command line, if it has any.
	Flag, Short string
	// Help is one phrase, without the default. A word in back quotes names the flag's argument.
	Help string
	// IsSwitch marks a flag that takes no argument. It stands for TRUE, or for FALSE if it IsNegative.
	IsSwitch, IsNegative bool
	Standing             Standing
	// Why is the reason that the option is needless, or what to use instead of an unsupported one.
	Why string
	// Repeats marks an option whose lines add up, instead of the last one counting.
	Repeats bool
	// IsExtra marks a name that OpenSM 3.3.23 does not know.
	IsExtra bool
	// An option has one of these two.
	set  valueType
	file func(*Config) *policyFile
}

func (o *Option) apply(c *Config, value string, fromFlag bool) error {
	if o.file == nil {
		return o.set.parse(c, value)
	}
	file := o.file(c)
	if file.path, file.fromFlag = value, fromFlag; value == unset {
		file.path = ""
	}
	if value == "" {
		return errors.New("expected the name of a file")
	}
	return nil
}

// The widths of the fields that these values go into.
const (
	maxTimeCode   = 31
	maxStallCount = 7
	maxErrorLimit = 15
)

// Options lists what weft acts on.
var Options = slices.Concat(
	managerOptions, linkOptions, routingOptions, spreadOptions, policyOptions, laneOptions(), congestionOptions,
	electionOptions, keyOptions, healthOptions, nameOptions, logOptions, perfOptions,
)

var managerOptions = []Option{
	{
		Name: "guid", Flag: "guid", Short: "g", Help: "manage the local port with this `GUID` (default: the first usable port)",
		set: guid(func(c *Config) *ib.GUID { return &c.GUID }),
	},
	{
		Name: "log_file", Flag: "log_file", Short: "f", Help: "append the log to `FILE`, or write it to stdout (default: standard error)",
		set: text(func(c *Config) *string { return &c.LogFile }),
	},
	{
		Name: "lmc", Flag: "lmc", Short: "l", Help: "give each adapter port 2^`LMC` LIDs, 0 to 7 (default 0)",
		set: number(0, ib.MaxLMC, func(c *Config) *ib.LMC { return &c.Policy.LMC }),
	},
	{
		Name: "sm_priority", Flag: "priority", Short: "p", Help: "this manager's `PRIORITY`, 0 to 15 (default 0)",
		set: number(0, 15, func(c *Config) *uint8 { return &c.Priority }),
	},
	{
		Name: "reassign_lids", Flag: "reassign_lids", Short: "r", IsSwitch: true,
		Help: "give every port a new LID at start, which disrupts traffic",
		set:  boolean(func(c *Config) *bool { return &c.ReassignLIDs }),
	},
	{
		Name: "sweep_interval", Flag: "sweep", Short: "s", Help: "`SECONDS` between sweeps; 0 sweeps on traps only (default 10)",
		set: duration(0, time.Second, func(c *Config) *time.Duration { return &c.SweepInterval }),
	},
	{
		Name: "transaction_timeout", Flag: "timeout", Short: "t", Help: "`MILLISECONDS` to wait for a device's answer (default 200)",
		set: duration(1, time.Millisecond, func(c *Config) *time.Duration { return &c.Limits.Timeout }),
	},
	{
		Name: "transaction_retries", Flag: "retries", Help: "`TIMES` to repeat a request that is not answered, up to 100 (default 3)",
		set: number(0, transport.MaxRetries, func(c *Config) *int { return &c.Limits.Retries }),
	},
	{
		Name: "max_wire_smps", Flag: "maxsmps", Short: "n", Help: "`NUMBER` of requests on the wire at once; 0, or more than 128, means 128 (default 32)",
		set: number(0, 1<<31-1, func(c *Config) *int { return &c.Limits.InFlight }),
	},
	{Name: "sweep_on_trap", set: boolean(func(c *Config) *bool { return &c.SweepOnTrap })},
	{Name: "subnet_prefix", set: number(0, 1<<64-1, func(c *Config) *ib.Prefix { return &c.Policy.Prefix })},
	{Name: "lmc_esp0", set: boolean(func(c *Config) *bool { return &c.Policy.LMCOnEnhancedPort0 })},
	{Name: "sm_sl", set: number(0, 15, func(c *Config) *ib.SL { return &c.Policy.ManagerSL })},
	{Name: "max_op_vls", set: number(ib.VLs1, 255, func(c *Config) *ib.VLs { return &c.Policy.MaxVLs })},
	{Name: "force_link_width", set: number(0, plan.AllWidths, func(c *Config) *ib.Width { return &c.Policy.Widths })},
	{Name: "subnet_timeout", set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.SubnetTimeout })},
	{Name: "packet_life_time", set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.SwitchLifeTime })},
	{Name: "head_of_queue_lifetime", set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.Trunk.HOQLife })},
	{Name: "leaf_head_of_queue_lifetime", set: number(0, maxTimeCode, func(c *Config) *uint8 { return &c.Policy.Leaf.HOQLife })},
	{Name: "vl_stall_count", set: number(0, maxStallCount, func(c *Config) *uint8 { return &c.Policy.Trunk.VLStallCount })},
	{Name: "leaf_vl_stall_count", set: number(0, maxStallCount, func(c *Config) *uint8 { return &c.Policy.Leaf.VLStallCount })},
	{Name: "local_phy_errors_threshold", set: number(0, maxErrorLimit, func(c *Config) *uint8 { return &c.Policy.PhyErrorLimit })},
	{Name: "overrun_errors_threshold", set: number(0, maxErrorLimit, func(c *Config) *uint8 { return &c.Policy.OverrunErrorLimit })},
}
