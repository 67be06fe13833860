package mkey

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// Settings is the protection of one port.
type Settings struct {
	Key   ib.MKey
	Level uint8
	// Lease is in seconds, and zero for one that never runs out.
	Lease uint16
}

// SettingsOf is what an end port's PortInfo shows.
func SettingsOf(info *mad.PortInfo) Settings {
	return Settings{Key: info.MKey, Level: info.MKeyProtection, Lease: info.MKeyLeasePeriod}
}

// Satisfies reports whether a port with l needs no Set. Without a key, a lease means nothing.
func (l Settings) Satisfies(want Settings) bool {
	return l.Key == want.Key && l.Level == want.Level && (l.Lease == want.Lease || l.Key == 0)
}
