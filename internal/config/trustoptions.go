package config

import "math"

// trustOptions have the names of NVIDIA's manager.
var trustOptions = []Option{
	{
		Name: "sa_enhanced_trust_model", IsExtra: true, Help: "drop the requests without sa_key that a host has no need of, such as for tables; the sa_etm_ options count only with it",
		set: boolean(func(c *Config) *bool { return &c.SA.Trust.On }),
	},
	{
		Name: "sa_etm_allow_untrusted_proxy_requests", IsExtra: true, Help: "let a port without sa_key join groups and register services for another",
		set: boolean(func(c *Config) *bool { return &c.SA.Trust.AllowProxies }),
	},
	{
		Name: "sa_etm_allow_untrusted_guidinfo_rec", IsExtra: true, Help: "let a port without sa_key change its alias GUIDs",
		set: boolean(func(c *Config) *bool { return &c.SA.Trust.AllowAliases }),
	},
	{
		Name: "sa_etm_allow_guidinfo_rec_by_vf", IsExtra: true, Help: "let a virtual function change alias GUIDs; FALSE holds with sa_key too",
		set: boolean(func(c *Config) *bool { return &c.SA.Trust.AllowAliasesByVF }),
	},
	{
		Name: "sa_etm_max_num_mcgs", IsExtra: true, Help: "the multicast memberships of each port or vport; 0 leaves weft's own limit",
		set: number(0, math.MaxUint32, func(c *Config) *uint32 { return &c.SA.Trust.Limits.Joins }),
	},
	{
		Name: "sa_etm_max_num_srvcs", IsExtra: true, Help: "the services of each port or vport; 0 leaves weft's own limit",
		set: number(0, math.MaxUint32, func(c *Config) *uint32 { return &c.SA.Trust.Limits.Services }),
	},
	{
		Name: "sa_etm_max_num_event_subs", IsExtra: true, Help: "the subscriptions of each port or vport; 0 leaves weft's own limit",
		set: number(0, math.MaxUint32, func(c *Config) *uint32 { return &c.SA.Trust.Limits.Subscriptions }),
	},
	{
		Name: "sa_rate_threshold", IsExtra: true, Help: "the requests without sa_key that each port or vport may send in 100 ms; 0 is no limit",
		set: number(0, math.MaxUint32, func(c *Config) *uint32 { return &c.SA.MaxRequests }),
	},
	{
		Name: "sa_check_sgid_spoofing", IsExtra: true, Help: "drop a request whose GRH has a source GID that is not of its LID",
		set: boolean(func(c *Config) *bool { return &c.SA.CheckSGID }),
	},
}
