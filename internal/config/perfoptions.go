package config

import "time"

var perfOptions = []Option{
	{
		Name: "perfmgr", Flag: "perfmgr", IsSwitch: true, Help: "read the ports' counters",
		set: boolean(func(c *Config) *bool { return &c.Perf.On }),
	},
	{
		Name: "perfmgr_sweep_time_s", Flag: "perfmgr_sweep_time_s", Help: "`SECONDS` between readings of the counters (default 180)",
		set: duration(1, time.Second, func(c *Config) *time.Duration { return &c.Perf.Interval }),
	},
	{Name: "perfmgr_max_outstanding_queries", set: number(1, 1<<31-1, func(c *Config) *int { return &c.Perf.InFlight })},
	{Name: "perfmgr_redir", set: boolean(func(c *Config) *bool { return &c.Perf.Redirect })},
	{Name: "perfmgr_ignore_cas", set: boolean(func(c *Config) *bool { return &c.Perf.IgnoreAdapters })},
	{Name: "perfmgr_rm_nodes", set: boolean(func(c *Config) *bool { return &c.Perf.HideAbsent })},
	{Name: "perfmgr_query_cpi", set: boolean(func(c *Config) *bool { return &c.Perf.AskCapabilities })},
	{Name: "perfmgr_log_errors", set: boolean(func(c *Config) *bool { return &c.Perf.AlertOnErrors })},
	{Name: "perfmgr_error_threshold", set: number(1, 1<<32-1, func(c *Config) *uint64 { return &c.Perf.ErrorThreshold })},
	{Name: "perfmgr_xmit_wait_log", set: boolean(func(c *Config) *bool { return &c.Perf.AlertOnWait })},
	{Name: "perfmgr_xmit_wait_threshold", set: number(0, 1<<32-1, func(c *Config) *uint64 { return &c.Perf.WaitThreshold })},
}
