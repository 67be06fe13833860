package config

var spreadOptions = []Option{
	{
		Name: "port_shifting", Flag: "port-shifting", IsSwitch: true,
		Help: "let minhop, updn, dnup and dor start each round of a switch's ports one port further on",
		set:  boolean(func(c *Config) *bool { return &c.sources.routing.hints.Spread.Shift }),
	},
	{
		Name: "scatter_ports", Flag: "scatter-ports",
		Help: "let minhop, updn, dnup and dor choose among equal ports at random, from this `SEED`; 0 is off",
		set:  number(0, 1<<32-1, func(c *Config) *uint32 { return &c.sources.routing.hints.Spread.Seed }),
	},
	{
		Name: "guid_routing_order_no_scatter", Flag: "guid_routing_order_no_scatter", IsSwitch: true,
		Help: "do not scatter the routes to the ports of guid_routing_order_file",
		set:  boolean(func(c *Config) *bool { return &c.sources.routing.hints.Spread.SpareListed }),
	},
	{
		Name: "port_profile_switch_nodes",
		Help: "let minhop, updn, dnup and dor balance the routes to switches as they do those to hosts",
		set:  boolean(func(c *Config) *bool { return &c.sources.routing.hints.Spread.CountSwitches }),
	},
	{
		Name: "do_mesh_analysis", Flag: "do_mesh_analysis", IsSwitch: true,
		Help: "let lash find the dimensions of a mesh or torus however it is cabled, to need fewer VLs",
		set:  boolean(func(c *Config) *bool { return &c.sources.routing.hints.FindMesh }),
	},
	{
		Name: "quasi_ftree_indexing", Help: "let ftree number the switches from each root, not from one leaf",
		Standing: Needless, Why: "ftree always orders the leaves by descending from each root",
		set: boolean(nowhere(false)),
	},
	{
		Name: "nue_include_switches", Help: "let nue keep the routes to switches free of credit loops too",
		Standing: Needless, Why: "nue always keeps the routes to switches free of credit loops",
		set: boolean(nowhere(false)),
	},
	{
		Name: "use_ucast_cache", Flag: "ucast_cache", Short: "A", IsSwitch: true, Help: "keep the routes when hosts go and return",
		Standing: Needless, Why: "a host that goes and returns never moves a route, and auto repairs its routes in place",
		set: boolean(nowhere(false)),
	},
}
