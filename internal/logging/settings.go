// Package logging shapes the daemon's log: its file, level, prefix and format, and the part that syslog gets.
package logging

import "log/slog"

// Flags has a bit for each kind of thing that OpenSM logs.
type Flags uint8

// The bits that weft tells apart.
const (
	Errors  Flags = 0x01
	Info    Flags = 0x02
	Verbose Flags = 0x04
	// Routing asks for the dump files.
	Routing Flags = 0x40
	// tracing is OpenSM's debug, function and frame bits.
	tracing Flags = 0x38
)

// Level is that of the most talkative bit.
func (f Flags) Level() slog.Level {
	switch {
	case f&(Verbose|tracing) != 0:
		return slog.LevelDebug
	case f&(Info|Routing) != 0:
		return slog.LevelInfo
	case f&Errors != 0:
		return slog.LevelWarn
	default:
		return slog.LevelError
	}
}

// Settings say what is logged, and how.
type Settings struct {
	Flags Flags
	// SyslogFlags add to what syslog always gets.
	SyslogFlags Flags
	Prefix      string
	// MaxMiB is zero for no limit.
	MaxMiB uint32
	JSON   bool
}
