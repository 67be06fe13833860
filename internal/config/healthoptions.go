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
	{Name: "babbling_port_policy", set: boolean(func(c *Config) *bool { return &c.Health.DisableBabbling })},
	{Name: "avoid_throttled_links", set: boolean(func(c *Config) *bool { return &c.Health.AvoidThrottled })},
}
