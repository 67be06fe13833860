package config

// Health are the options for links and ports that misbehave.
type Health struct {
	// DisableBabbling disables the link of a port that will not stop reporting errors.
	DisableBabbling bool
	// AvoidThrottled keeps routes off links that run below what both ends enable.
	AvoidThrottled bool
}

func defaultHealth() Health { return Health{} }

var healthOptions = []Option{
	{
		Name: "babbling_port_policy", Help: "disable the link of a port that will not stop sending error traps",
		set: boolean(func(c *Config) *bool { return &c.Health.DisableBabbling }),
	},
	{
		Name: "avoid_throttled_links", Help: "keep routes off links that run below what both ends enable",
		set: boolean(func(c *Config) *bool { return &c.Health.AvoidThrottled }),
	},
}
