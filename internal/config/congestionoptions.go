package config

import (
	"math"

	"weft/internal/ib"
	"weft/internal/mad"
)

// maxCongestionThreshold is the most eager.
const maxCongestionThreshold = 15

var congestionOptions = []Option{
	{
		Name: "congestion_control", Flag: "congestion_control", IsSwitch: true, Help: "give switches and adapters the cc_ settings",
		set: boolean(func(c *Config) *bool { return &c.Congestion.On }),
	},
	{
		Name: "cc_key", Flag: "cc_key", Help: "the `KEY` that the devices' congestion-control agents ask for",
		set: secret(func(c *Config) *ib.CCKey { return &c.Congestion.Key }),
	},
	{
		Name: "cc_max_outstanding_mads", Help: "congestion-control requests on the wire at once; 0 means 1, and more than 64 means 64",
		set: number(0, math.MaxUint32, func(c *Config) *uint32 { return &c.Congestion.InFlight }),
	},
	{
		Name: "cc_sw_cong_setting_control_map",
		Help: "the sum of what switches are to take: 1 victim mask, 2 credit mask, 4 threshold and packet size, 8 credit starvation, 16 marking rate",
		set:  number(0, math.MaxUint32, func(c *Config) *uint32 { return &c.Congestion.Switch.ControlMap }),
	},
	{
		Name: "cc_sw_cong_setting_victim_mask", Help: "switch ports that mark packets even when the congestion began elsewhere",
		set: portSet(func(c *Config) *mad.PortSet { return &c.Congestion.Switch.Victims }),
	},
	{
		Name: "cc_sw_cong_setting_credit_mask", Help: "switch ports that hold back credits when congested",
		set: portSet(func(c *Config) *mad.PortSet { return &c.Congestion.Switch.Starved }),
	},
	{
		Name: "cc_sw_cong_setting_threshold", Help: "how readily a switch marks packets, from never to most",
		set: number(0, maxCongestionThreshold, func(c *Config) *uint8 { return &c.Congestion.Switch.Threshold }),
	},
	{
		Name: "cc_sw_cong_setting_packet_size", Help: "the size, in credits, of the smallest packet that is marked",
		set: number(0, math.MaxUint8, func(c *Config) *uint8 { return &c.Congestion.Switch.PacketSize }),
	},
	{
		Name: "cc_sw_cong_setting_credit_starvation_threshold", Help: "how readily a switch holds back credits, from never to most",
		set: number(0, maxCongestionThreshold, func(c *Config) *uint8 { return &c.Congestion.Switch.StarvationThreshold }),
	},
	{
		Name: "cc_sw_cong_setting_credit_starvation_return_delay", Help: "how long a switch holds back credits",
		set: delay(func(c *Config) *mad.Delay { return &c.Congestion.Switch.StarvationDelay }),
	},
	{
		Name: "cc_sw_cong_setting_marking_rate", Help: "how many packets pass, on average, between two that are marked",
		set: number(0, math.MaxUint16, func(c *Config) *uint16 { return &c.Congestion.Switch.MarkingRate }),
	},
	{
		Name: "cc_ca_cong_setting_port_control", Help: "0 has an adapter slow each queue pair down by itself, and 1 a whole service level",
		set: number(0, math.MaxUint16, func(c *Config) *uint16 { return &c.Congestion.Adapter.PortControl }),
	},
	{
		Name: "cc_ca_cong_setting_control_map", Help: "a bit for each service level whose settings adapters are to take",
		set: number(0, math.MaxUint16, func(c *Config) *uint16 { return &c.Congestion.Adapter.ControlMap }),
	},
	{
		Name: "cc_ca_cong_setting_ccti_timer", Repeats: true, Help: "a service level's time between steps back in cc_cct",
		set: perLevel(func(r *mad.Reaction) *uint16 { return &r.Timer }),
	},
	{
		Name: "cc_ca_cong_setting_ccti_increase", Repeats: true, Help: "a service level's steps forward in cc_cct for each notice of congestion",
		set: perLevel(func(r *mad.Reaction) *uint8 { return &r.Increase }),
	},
	{
		Name: "cc_ca_cong_setting_trigger_threshold", Repeats: true, Help: "the place in cc_cct at which an adapter logs a service level's congestion",
		set: perLevel(func(r *mad.Reaction) *uint8 { return &r.Trigger }),
	},
	{
		Name: "cc_ca_cong_setting_ccti_min", Repeats: true, Help: "the place in cc_cct below which a service level does not step back",
		set: perLevel(func(r *mad.Reaction) *uint8 { return &r.Min }),
	},
	{
		Name: "cc_cct", Help: "the adapters' table of delays between packets",
		set: delays(func(c *Config) *[]mad.Delay { return &c.Congestion.Delays }),
	},
}
