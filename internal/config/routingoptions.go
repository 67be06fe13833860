package config

import (
	"weft/internal/ib"
	"weft/internal/route/engine"
)

var routingOptions = []Option{
	{
		Name: "routing_engine", Flag: "routing_engine", Short: "R", Help: "routing `ENGINES` to try, separated by commas", Default: "auto",
		set: list(func(c *Config) *[]string { return &c.sources.routing.names }),
	},
	routingFile(engine.RootFile, "root_guid_file", "a", "read the root switches of updn and ftree from `FILE`"),
	routingFile(engine.ComputeFile, "cn_guid_file", "u", "read the compute nodes of ftree, sssp and dfsssp from `FILE`"),
	routingFile(engine.IOFile, "io_guid_file", "G", "read the I/O nodes of ftree, sssp and dfsssp from `FILE`"),
	routingFile(engine.IDsFile, "ids_guid_file", "m", "read the numbers by which updn orders switches of one rank from `FILE`"),
	routingFile(engine.OrderFile, "guid_routing_order_file", "X", "read the ports that minhop, updn, dnup and dor route first from `FILE`"),
	routingFile(engine.WeightsFile, "hop_weights_file", "w", "read the costs of switch ports for minhop and dor from `FILE`"),
	routingFile(engine.IgnoreFile, "ignore_guids", "i", "read the switch ports whose load minhop, updn, dnup and dor do not count from `FILE`"),
	routingFile(engine.SearchFile, "port_search_ordering_file", "O", "read the order in which minhop, updn, dnup, dor and lash try ports from `FILE`"),
	routingFile(engine.TablesFile, "lfts_file", "U", "read the LFTs of the engine named file from `FILE`"),
	routingFile(engine.MatrixFile, "lid_matrix_file", "M", "read the hop counts of the engine named file from `FILE`"),
	routingFile(engine.TorusFile, "torus_config", "", "read the shape for torus-2QoS from `FILE`"),
	{
		Name: "dimn_ports_file", Flag: "dimn_ports_file", Default: "none", isAlias: true, Help: "the same as -O `FILE`",
		file: func(c *Config) *policyFile { return c.sources.routing.files[engine.SearchFile] },
	},
	{
		Name: "connect_roots", Flag: "connect_roots", Short: "z", IsSwitch: true,
		Help: "let updn, dnup and ftree join hosts that the ranks keep apart",
		set:  boolean(func(c *Config) *bool { return &c.sources.routing.hints.ConnectRoots }),
	},
	{
		Name: "max_reverse_hops", Flag: "max_reverse_hops", Short: "H", Help: "`TIMES` that ftree lets a route of an I/O node climb after descending",
		set: number(0, 1<<16-1, func(c *Config) *int { return &c.sources.routing.hints.MaxReverseHops }),
	},
	{
		Name: "lash_start_vl", Flag: "lash_start_vl", Help: "the lowest `LANE` that lash uses",
		set: number(0, ib.DataVLs-1, func(c *Config) *int { return &c.sources.routing.hints.FirstVL }),
	},
	{
		Name: "nue_max_num_vls", Flag: "nue_max_num_vls", Help: "the most `LANES` that nue uses; 0 is all that the links have",
		set: custom("0 to 255", "1", func(c *Config, value string) error {
			lanes, err := parseNumber(value, 0, 255)
			if c.sources.routing.hints.NueVLs = int(lanes); lanes == 0 {
				c.sources.routing.hints.NueVLs = ib.DataVLs
			}
			return err
		}),
	},
}

func routingFile(input engine.Input, flag, short, help string) Option {
	return Option{
		Name: string(input), Flag: flag, Short: short, Help: help,
		file: func(c *Config) *policyFile { return c.sources.routing.files[input] },
	}
}
