package config

import (
	"cmp"
	"os"
)

// LogFlags has a bit for each kind of thing that OpenSM logs.
type LogFlags uint8

// LogRouting asks for the dump files.
const LogRouting LogFlags = 0x40

func defaultDumpDir() string { return cmp.Or(os.Getenv("OSM_TMP_DIR"), "/var/log") }

var logOptions = []Option{
	{
		Name: "log_flags", Flag: "D", Short: "D", Help: "with bit 0x40 of `FLAGS` set, write the routes' dump files",
		set: number(0, 255, func(c *Config) *LogFlags { return &c.LogFlags }),
	},
}
