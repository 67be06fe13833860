package config

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/plan"
)

// Addressing is held, but for the parts that a file or flag names. With reassign_lids, no LMC is kept.
func (c *Config) Addressing(held plan.Addressing) plan.Addressing {
	if c.gives("subnet_prefix") || c.Policy.Prefix != ib.DefaultPrefix {
		held.Prefix = c.Policy.Prefix
	}
	if c.gives("lmc") || c.Policy.LMC != 0 || c.ReassignLIDs {
		held.LMC = c.Policy.LMC
	}
	if c.gives("lmc_esp0") || c.Policy.LMCOnEnhancedPort0 || c.ReassignLIDs {
		held.LMCOnEnhancedPort0 = c.Policy.LMCOnEnhancedPort0
	}
	return held
}

func (c *Config) gives(option string) bool {
	return slices.ContainsFunc(c.sources.given, func(s Setting) bool { return s.Option.Name == option })
}
