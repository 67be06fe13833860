package config

import "time"

// History bounds what is kept of events, and of the links' records.
type History struct{ MiB, Days uint32 }

// Age is Days.
func (h History) Age() time.Duration { return time.Duration(h.Days) * 24 * time.Hour }

var historyOptions = []Option{
	{
		Name: "history_max_mib", IsExtra: true, Help: "the most that stored events take, in MiB; the oldest go first",
		set: number(8, 1024, func(c *Config) *uint32 { return &c.History.MiB }),
	},
	{
		Name: "history_max_days", IsExtra: true, Help: "how many days events, and each link's losses and errors, are kept",
		set: number(1, 3650, func(c *Config) *uint32 { return &c.History.Days }),
	},
}
