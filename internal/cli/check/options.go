package check

import (
	"fmt"

	"weft/internal/config"
	"weft/internal/ib"
)

func (r *report) files() {
	r.line(0, "Files read")
	files := r.Config.FilesRead()
	for _, file := range files {
		r.line(1, "%-32s %s", file.Path, file.For)
	}
	if files == nil {
		r.line(1, "none")
	}
}

// options explains the options that a site has set, and those whose values are codes.
func (r *report) options() {
	p := &r.Config.Policy
	r.heading("Options that are not at their defaults")
	changed := r.Config.Changed()
	for _, s := range changed {
		says := s.Option.Meaning()
		if s.Option.Standing != config.Honoured {
			says = s.Option.Standing.String() + ": " + s.Option.Why
		}
		r.line(1, "%-32s %s", s.Option.Name+" "+s.Value, says)
	}
	if changed == nil {
		r.line(1, "none")
	}
	r.heading("Codes")
	option := func(name string, value uint8, format string, args ...any) {
		r.line(1, "%-32s %s", fmt.Sprintf("%s %d", name, value), fmt.Sprintf(format, args...))
	}
	option("lmc", uint8(p.LMC), "each adapter port has %s", count(p.LMC.Count(), "LID"))
	option("max_op_vls", uint8(p.MaxVLs), "a link has up to %s", count(min(p.MaxVLs, ib.VLs15).Count(), "data VL"))
	option("subnet_timeout", p.SubnetTimeout, "hosts allow a packet %s to arrive", duration(p.SubnetTimeout))
	option("packet_life_time", p.SwitchLifeTime, "a switch holds a packet %s", lifetime(p.SwitchLifeTime))
	option("head_of_queue_lifetime", p.InterSwitch.HOQLife, "a packet waits for the next switch %s", lifetime(p.InterSwitch.HOQLife))
	option("leaf_head_of_queue_lifetime", p.Leaf.HOQLife, "a packet waits for a host %s", lifetime(p.Leaf.HOQLife))
}
