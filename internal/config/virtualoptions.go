package config

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strings"
)

// Virtualization are the options for virtual ports, under the names of NVIDIA's manager.
type Virtualization struct {
	Mode VirtualMode
	// MaxPorts is how many physical ports a partial sweep takes for their vports, or 0 for no limit.
	MaxPorts uint32
	// DumpFile is empty for the usual one.
	DumpFile string
}

// VirtualMode is virt_enabled.
type VirtualMode uint8

// The modes. The first three have NVIDIA's numbers.
const (
	IgnoreVPorts VirtualMode = iota
	DisableVPorts
	EnableVPorts
	// ServeVPorts serves the ports on which virtualization is on, and turns it on or off nowhere.
	ServeVPorts
)

// Serves reports whether vports get LIDs and keys.
func (v Virtualization) Serves() bool { return v.Mode == ServeVPorts || v.Mode == EnableVPorts }

func defaultVirtualization() Virtualization { return Virtualization{Mode: ServeVPorts, MaxPorts: 64} }

// VPortsDump is the path of the file that lists them.
func (c *Config) VPortsDump() string {
	if filepath.IsAbs(c.Virtual.DumpFile) {
		return c.Virtual.DumpFile
	}
	return filepath.Join(c.DumpDir, cmp.Or(c.Virtual.DumpFile, "opensm-virtualization.dump"))
}

func setVirtualMode(c *Config, value string) error {
	if strings.EqualFold(value, "auto") {
		c.Virtual.Mode = ServeVPorts
		return nil
	}
	n, err := parseNumber(value, 0, uint64(EnableVPorts))
	if err != nil {
		return fmt.Errorf("expected auto, 0, 1 or 2, not %.40q", value)
	}
	c.Virtual.Mode = VirtualMode(n)
	return nil
}

var virtualOptions = []Option{
	{
		Name: "virt_enabled", IsExtra: true, Help: "auto serves the ports on which virtualization is on; 2 turns it on, 1 turns it off, and 0 ignores it",
		set: custom("auto, or 0 to 2", "auto", setVirtualMode),
	},
	{
		Name: "virt_max_ports_in_process", IsExtra: true, Help: "how many physical ports are looked at, or switched over, at once between full sweeps; 0 is no limit",
		set: number(0, math.MaxUint32, func(c *Config) *uint32 { return &c.Virtual.MaxPorts }),
	},
	{
		Name: "virt_default_hop_limit", IsExtra: true, Help: "the hop limit of a path to or from a vport; below 2, hosts send no GRH, and shared LIDs do not work",
		set: number(0, math.MaxUint8, func(c *Config) *uint8 { return &c.SA.VPortHopLimit }),
	},
	{
		Name: "enable_virt_rec_ext", IsExtra: true, Help: "give each vport with a LID of its own a NodeRecord and a PortInfoRecord",
		set: boolean(func(c *Config) *bool { return &c.SA.VPortRecords }),
	},
	{
		Name: "virt_dump_file", IsExtra: true, Help: "the file that lists the vports", Default: "opensm-virtualization.dump in dump_files_dir",
		set: text(func(c *Config) *string { return &c.Virtual.DumpFile }),
	},
}
