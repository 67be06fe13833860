package config

import (
	"math"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp/mkey"
)

// shortestLease, in seconds, leaves room for renewals that are a second apart.
const shortestLease = 3

// Keys are the options of M_Key protection.
type Keys = mkey.Options

func defaultKeys() Keys { return Keys{Lookup: true} }

var keyOptions = []Option{
	{
		Name: "m_key", Help: "the key that ports demand of a manager",
		set: secret(func(c *Config) *ib.MKey { return &c.Keys.Key }),
	},
	{
		Name: "m_key_per_port", IsExtra: true, Help: "give each port a key of its own, derived from m_key; level 0 then counts as 2, and m_key_lookup as TRUE",
		set: boolean(func(c *Config) *bool { return &c.Keys.PerPort }),
	},
	{
		Name: "m_key_protection_level", Help: "what a port shows without the key: 0 all, 1 all but the key, 2 and 3 nothing",
		set: number(0, 3, func(c *Config) *uint8 { return &c.Keys.Level }),
	},
	{
		Name: "m_key_lease_period", Help: "seconds that protection outlasts a silent manager; 0 is for ever",
		set: number(0, math.MaxUint16, func(c *Config) *uint16 { return &c.Keys.Lease }),
	},
	{
		Name: "m_key_lookup", Help: "try the keys that were stored for each port",
		set: boolean(func(c *Config) *bool { return &c.Keys.Lookup }),
	},
}

// MKeySettings is what every end port is to hold, but that with m_key_per_port its key is the secret.
// As in OpenSM, a protected port's lease outlasts the sweep interval.
func (c *Config) MKeySettings() mkey.Settings {
	lock := c.Keys.Settings
	switch {
	case c.Keys.PerPort && lock.Level == 0:
		// At level 0 any host could read every key.
		lock.Level = mkey.LevelSilent
	case !c.Keys.PerPort && lock.Key == 0:
		return mkey.Settings{}
	}
	if lock.Level != 0 && lock.Lease != 0 {
		lock.Lease = max(lock.Lease, shortestLease, uint16(min(c.SweepInterval/time.Second+1, math.MaxUint16)))
	}
	return lock
}

// shortestSecret has 48 bits. A random one is shorter once in 65,536 times.
const shortestSecret ib.MKey = 1 << 48

func (c *Config) warnOfShortSecret(warnings *fault.List) {
	if secret := c.Keys.Secret(); secret != 0 && secret < shortestSecret {
		warnings.Add(fault.SecretKnown, "m_key is so short that a host can find it from its own port's key, and then has all the others; weft secure makes a random one")
	}
}
