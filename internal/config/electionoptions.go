package config

import (
	"time"

	"weft/internal/ib"
)

var electionOptions = []Option{
	{
		Name: "sm_key", Flag: "smkey", Short: "k", IsHex: true, Help: "the hexadecimal `KEY` that this subnet's managers share",
		set: secret(func(c *Config) *ib.SMKey { return &c.Election.Key }),
	},
	{
		Name: "sm_inactive", Flag: "inactive", Short: "I", IsSwitch: true, Help: "start inactive, until a manager says to stand by",
		set: boolean(func(c *Config) *bool { return &c.Inactive }),
	},
	{
		Name: "allowed_sm_guids", IsExtra: true, Help: "the only other managers that are heeded; 0 allows none",
		set: guids(func(c *Config) *[]ib.GUID { return &c.Election.Allowed }),
	},
	{
		Name: "sminfo_polling_timeout", Default: "each second", stock: "10000", Help: "the time between a standby's polls of the master",
		set: duration(1, time.Millisecond, func(c *Config) *time.Duration { return &c.Election.PollInterval }),
	},
	{
		Name: "polling_retry_number", Help: "polls that a silent master may miss",
		set: number(0, 1<<16, func(c *Config) *int { return &c.Election.PollRetries }),
	},
}
