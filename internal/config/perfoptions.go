package config

import (
	"strconv"
	"strings"
	"time"
)

var perfOptions = []Option{
	{
		Name: "perfmgr", Flag: "perfmgr", IsSwitch: true, Help: "clear the ports' counters as they fill up; FALSE reads none",
		Default: "read, and never clear", stock: "FALSE", set: valueType{kind: booleanKind, show: showPerfmgr, parse: setPerfmgr},
	},
	{
		Name: "perfmgr_sweep_time_s", Flag: "perfmgr_sweep_time_s", Help: "`SECONDS` between readings of the counters",
		Default: "5 to 180, by the fabric's size; 180 with perfmgr TRUE", stock: "180",
		set: duration(1, time.Second, func(c *Config) *time.Duration { return &c.Perf.Interval }),
	},
	{
		Name: "perfmgr_max_outstanding_queries", Help: "requests for counters on the wire at once; more than 64 means 64",
		set: number(1, 1<<31-1, func(c *Config) *int { return &c.Perf.InFlight }),
	},
	{
		Name: "perfmgr_redir", Help: "follow a device's redirection",
		set: boolean(func(c *Config) *bool { return &c.Perf.Redirect }),
	},
	{
		Name: "perfmgr_ignore_cas", Help: "leave adapters' counters alone",
		set: boolean(func(c *Config) *bool { return &c.Perf.IgnoreAdapters }),
	},
	{
		Name: "perfmgr_rm_nodes", Help: "leave nodes that have gone out of listings",
		set: boolean(func(c *Config) *bool { return &c.Perf.HideAbsent }),
	},
	{
		Name: "perfmgr_query_cpi", Help: "ask devices which counters they have",
		set: boolean(func(c *Config) *bool { return &c.Perf.AskCapabilities }),
	},
	{
		Name: "perfmgr_log_errors", Help: "report a port that passes perfmgr_error_threshold",
		set: boolean(func(c *Config) *bool { return &c.Perf.AlertOnErrors }),
	},
	{
		Name: "perfmgr_error_threshold", IsExtra: true, Help: "new errors of all kinds in one reading",
		set: number(1, 1<<32-1, func(c *Config) *uint64 { return &c.Perf.ErrorThreshold }),
	},
	{
		Name: "perfmgr_xmit_wait_log", Help: "report a port that passes perfmgr_xmit_wait_threshold",
		set: boolean(func(c *Config) *bool { return &c.Perf.AlertOnWait }),
	},
	{
		Name: "perfmgr_xmit_wait_threshold", Help: "the rise of PortXmitWait in one reading",
		set: number(0, 1<<32-1, func(c *Config) *uint64 { return &c.Perf.WaitThreshold }),
	},
}

func showPerfmgr(c *Config) string {
	if c.Perf.On && !c.Perf.Clears {
		return unset
	}
	return strings.ToUpper(strconv.FormatBool(c.Perf.On))
}

func setPerfmgr(c *Config, value string) error {
	if c.Perf.On, c.Perf.Clears = true, false; value == unset {
		return nil
	}
	err := boolean(func(c *Config) *bool { return &c.Perf.On }).parse(c, value)
	c.Perf.Clears = c.Perf.On
	return err
}
