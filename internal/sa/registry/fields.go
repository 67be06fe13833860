package registry

// What each kind of line in a dump starts with.
const (
	aliasHeading        = "GUIDInfo Record:"
	groupHeading        = "MC Group"
	memberHeading       = "mcm_port:"
	subscriptionHeading = "InformInfo Record:"
	serviceHeading      = "Service Record:"

	wellKnown = "(well known)"
)

// wideSize is that of a GID, which is written as two numbers.
const wideSize = 16

// wireField is a field of a dump that holds whole bytes of a record as it is on the wire.
type wireField struct {
	name         string
	offset, size int
	// digits is the least that are written.
	digits int
}

var (
	groupFields = []wireField{
		{"mgid", 0, 16, 0}, {"port_gid", 16, 16, 0}, {"qkey", 32, 4, 8}, {"mlid", 36, 2, 4}, {"mtu", 38, 1, 2},
		{"tclass", 39, 1, 2}, {"pkey", 40, 2, 4}, {"rate", 42, 1, 2}, {"pkt_life", 43, 1, 2},
		{"sl_flow_hop", 44, 4, 8}, {"scope_state", 48, 1, 2},
	}
	informFields = []wireField{
		{"gid", 0, 16, 0}, {"lid_range_begin", 16, 2, 1}, {"lid_range_end", 18, 2, 1}, {"is_generic", 22, 1, 1},
		{"subscribe", 23, 1, 1}, {"trap_type", 24, 2, 1}, {"trap_num", 26, 2, 1}, {"qpn_resp_time_val", 28, 4, 1},
		{"node_type", 33, 3, 6},
	}
	serviceFields     = []wireField{{"id", 0, 8, 16}, {"gid", 8, 16, 0}, {"pkey", 24, 2, 1}, {"lease", 28, 4, 1}, {"key", 32, 16, 0}}
	serviceDataFields = []wireField{{"data8", 112, 16, 0}, {"data16", 128, 16, 0}, {"data32", 144, 16, 0}, {"data64", 160, 16, 0}}
)
