package config

import (
	"fmt"
	"strconv"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
)

// nvidiaFDR10 is in NVIDIA's files, where other options decide. OpenSM takes it for its default.
const nvidiaFDR10 = 255

// everyWidth is the sum of them all. The codes above it are reserved.
const everyWidth = ib.Width1x | ib.Width2x | ib.Width4x | ib.Width8x | ib.Width12x

// linkOptions decide what is written to ports and switches.
var linkOptions = []Option{
	{
		Name: "force_link_speed", Help: "speeds to enable: a sum of 1 (SDR), 2 (DDR) and 4 (QDR); 15 is all, and 0 no change",
		set: numberOr(7, []mad.BaseSpeeds{mad.AllBaseSpeeds}, func(c *Config) *mad.BaseSpeeds { return &c.Policy.Speeds.Base }),
	},
	{
		Name: "force_link_speed_ext", Help: "extended speeds to enable: a sum of 1 (FDR), 2 (EDR), 4 (HDR) and 8 (NDR); 30 is none, 31 all, and 0 no change",
		set: numberOr(15, []mad.ExtSpeeds{mad.NoExtSpeeds, mad.AllExtSpeeds}, func(c *Config) *mad.ExtSpeeds { return &c.Policy.Speeds.Extended }),
	},
	{
		Name: "force_link_speed_ext2", IsExtra: true, Help: "speeds beyond NDR to enable: 1 is XDR, 7 all, and 0 no change",
		set: numberOr(mad.SpeedXDR, []mad.Ext2Speeds{mad.AllExt2Speeds}, func(c *Config) *mad.Ext2Speeds { return &c.Policy.Speeds.Extended2 }),
	},
	{
		Name: "fdr10", Help: "on ports that support FDR10, 1 enables it and 2 disables it; 0 sends no Mellanox ExtendedPortInfo",
		set: fdr10Value(),
	},
	{
		Name: "use_mfttop", Help: "limit each MFT to the groups in use, with MulticastFDBTop",
		set: opposite(func(c *Config) *bool { return &c.Policy.WithoutMulticastTop }),
	},
	{
		Name: "use_optimized_slvl", Help: "write a switch port's SL to VL map for all inputs in one request, where the switch can",
		set: boolean(func(c *Config) *bool { return &c.Policy.Maps.Wildcard }),
	},
	{
		Name: "long_transaction_timeout", Help: "milliseconds to wait for the answer to such a write of a map for all inputs",
		set: duration(0, time.Millisecond, func(c *Config) *time.Duration { return &c.Policy.Maps.WildcardTimeout }),
	},
	{
		Name: "suppress_sl2vl_mad_status_errors", Help: "go on without a warning when a device refuses an SL to VL map",
		set: boolean(func(c *Config) *bool { return &c.Policy.Maps.ExcuseRefusals }),
	},
	{
		Name: "keep_pkey_indexes", Help: "leave each P_Key at the index that it has in a port's table",
		set: opposite(func(c *Config) *bool { return &c.Policy.PackPKeys }),
	},
}

// numberOr is a number from 0 to most, or one of some above that have a meaning of their own.
func numberOr[T ~uint8](most T, special []T, field func(*Config) *T) valueType {
	value := number(0, most, field)
	plain := value.parse
	for _, n := range special {
		value.kind += " or " + strconv.Itoa(int(n))
	}
	value.parse = func(c *Config, text string) error {
		for _, n := range special {
			if number(n, n, field).parse(c, text) == nil {
				return nil
			}
		}
		if plain(c, text) != nil {
			return fmt.Errorf("expected %s, not %.40q", value.kind, text)
		}
		return nil
	}
	return value
}

func fdr10Value() valueType {
	value := numberOr(plan.DisableFDR10, []plan.FDR10Policy{nvidiaFDR10}, func(c *Config) *plan.FDR10Policy { return &c.Policy.Speeds.FDR10 })
	parse := value.parse
	value.parse = func(c *Config, text string) error {
		err := parse(c, text)
		if c.Policy.Speeds.FDR10 == nvidiaFDR10 {
			c.Policy.Speeds.FDR10 = plan.EnableFDR10
		}
		return err
	}
	return value
}

// opposite is a boolean whose field says that it is FALSE.
func opposite(field func(*Config) *bool) valueType {
	value := boolean(field)
	parse := value.parse
	value.show = func(c *Config) string { return boolean(nowhere(!*field(c))).show(c) }
	value.parse = func(c *Config, text string) error {
		err := parse(c, text)
		*field(c) = !*field(c)
		return err
	}
	return value
}
