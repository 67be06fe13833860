package config

import (
	"fmt"
	"strings"

	"weft/internal/plan"
)

// CheckReload says why a running manager cannot go from c to next, if it cannot. inForce is what its ports hold.
func (c *Config) CheckReload(next *Config, inForce plan.Addressing) error {
	// An editor that is halfway through saving must not open the whole fabric.
	if c.PartitionFile != "" && next.PartitionFile == "" {
		return fmt.Errorf("%s is gone or empty; to make every port a full member, write Default=0x7fff,ipoib:ALL=full; in it", c.PartitionFile)
	}
	if err := c.CheckFilesKept(next); err != nil {
		return err
	}
	var fixed []string
	asked := next.Addressing(inForce)
	for _, option := range []struct {
		name    string
		changed bool
	}{
		{"guid", c.GUID != next.GUID},
		{"log_file", c.LogFile != next.LogFile},
		{"log_json", c.Process.Log.JSON != next.Process.Log.JSON},
		{"syslog", c.Process.Syslog != next.Process.Syslog},
		{"lmc", asked.LMC != inForce.LMC},
		{"lmc_esp0", asked.LMCOnEnhancedPort0 != inForce.LMCOnEnhancedPort0},
		{"subnet_prefix", asked.Prefix != inForce.Prefix},
		{"transaction_timeout", c.Limits.Timeout != next.Limits.Timeout},
		{"transaction_retries", c.Limits.Retries != next.Limits.Retries},
		{"max_wire_smps", c.Limits.InFlight != next.Limits.InFlight},
	} {
		if option.changed {
			fixed = append(fixed, option.name)
		}
	}
	if len(fixed) > 0 {
		return fmt.Errorf("a change of %s needs a restart", strings.Join(fixed, ", "))
	}
	return nil
}
