package config

// Health are the options for links and ports that misbehave.
type Health struct{}

func defaultHealth() Health { return Health{} }

var healthOptions []Option
