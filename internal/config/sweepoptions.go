package config

import "time"

const windowNeverFills = "a quarter of max_wire_smps is kept from repeats, and devices that were silent are asked last, so they do not hold up the others"

// sweepOptions decide how the manager starts, sweeps, and treats hosts and other managers.
var sweepOptions = []Option{
	{
		Name: "force_heavy_sweep", Help: "discover the whole fabric at every light sweep and after every trap",
		set: boolean(func(c *Config) *bool { return &c.AlwaysSweepFully }),
	},
	{
		Name: "no_clients_rereg", Help: "never tell hosts to register again",
		set: boolean(func(c *Config) *bool { return &c.NoReregister }),
	},
	{
		Name: "ignore_other_sm", Help: "be master whatever other managers there are",
		set: boolean(func(c *Config) *bool { return &c.Election.IgnoreOthers }),
	},
	{
		Name: "honor_guid2lid_file", Flag: "honor_guid2lid", Short: "x", IsSwitch: true,
		Help: "read guid2lid again on taking over, and give its LIDs even to ports in service",
		set:  boolean(func(c *Config) *bool { return &c.Policy.LIDMapFirst }),
	},
	{
		Name: "exit_on_fatal", Flag: "stay_on_fatal", Short: "y", IsSwitch: true, IsNegative: true,
		Help: "refuse to start if guid2lid cannot be read; the flag turns this off",
		set:  opposite(func(c *Config) *bool { return &c.StayOnFatal }),
	},
	{
		Name: "enable_quirks", Help: "prefer an MTU of 1024 on the paths of InfiniHost (Tavor) adapters",
		set: boolean(func(c *Config) *bool { return &c.SA.Quirks }),
	},
	{
		Name: "max_msg_fifo_timeout", Help: "milliseconds that a request may wait for the SA before it is dropped; 0 is no limit",
		set: duration(0, time.Millisecond, func(c *Config) *time.Duration { return &c.SA.MaxWait }),
	},
	{
		Name: "max_wire_smps2", Help: "requests on the wire at once while max_wire_smps of them go unanswered",
		Standing: Needless, Why: windowNeverFills, set: number(0, 1<<32-1, nowhere[uint32](4)),
	},
	{
		Name: "max_smps_timeout", Help: "microseconds without an answer before a request may go beyond max_wire_smps",
		Standing: Needless, Why: windowNeverFills, set: duration(0, time.Microsecond, nowhere(600*time.Millisecond)),
	},
}
