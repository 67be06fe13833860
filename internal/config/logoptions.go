package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"weft/internal/logging"
)

// The values of Process.Syslog that are no path.
const (
	SyslogAuto = "auto"
	SyslogOff  = "off"
)

// Process is how the daemon lives on its host.
type Process struct {
	Log logging.Settings
	// AppendLog is false to empty the log's file at start.
	AppendLog bool
	// Syslog is SyslogAuto, SyslogOff, or the path of a socket.
	Syslog     string
	Background bool
	PIDFile    string
}

func defaultProcess() Process {
	return Process{Log: logging.Settings{Flags: logging.Errors | logging.Info}, AppendLog: true, Syslog: SyslogAuto}
}

const dumpDirVariable = "OSM_TMP_DIR"

func defaultDumpDir() string { return cmp.Or(os.Getenv(dumpDirVariable), "/var/log") }

// DumpsSA reports whether registrations are kept in DumpDir, as they also are with a verbose log.
func (c *Config) DumpsSA() bool { return c.DumpSA || c.Process.Log.Flags&logging.Verbose != 0 }

var logOptions = []Option{
	{
		Name: "log_file", Flag: "log_file", Short: "f", Help: "write the log to `FILE`, or to stdout or stderr", Default: "standard error",
		stock: "/var/log/opensm.log", set: text(func(c *Config) *string { return &c.LogFile }),
	},
	{
		Name: "log_flags", Flag: "D", Short: "D", Help: "what to log, as a sum of `FLAGS`: 0x01 warnings, 0x02 changes, 0x04 details, 0x40 dump files",
		set: number(0, 255, func(c *Config) *logging.Flags { return &c.Process.Log.Flags }),
	},
	{
		Flag: "verbose", Short: "v", IsSwitch: true, Help: "set one more bit of the log flags, each time that it is given",
		set: whenOn(func(c *Config) { c.Process.Log.Flags = c.Process.Log.Flags<<1 | 1 }),
	},
	{
		Flag: "V", Short: "V", IsSwitch: true, Help: "the same as -D 0xff",
		set: whenOn(func(c *Config) {
			c.Process.Log.Flags = 0xff
			c.imply("force_log_flush")
		}),
	},
	{
		Flag: "debug", Short: "d", Help: "a debugging `NUMBER`: 0 ignores other managers, 3 turns multicast off, and the others change nothing",
		set: custom("0 to 255", unset, setDebug),
	},
	{
		Name: "log_max_size", Flag: "log_limit", Short: "L", Help: "empty the log's file when it reaches this many `MIB`; 0 is no limit",
		set: number(0, 1<<32-1, func(c *Config) *uint32 { return &c.Process.Log.MaxMiB }),
	},
	{
		Name: "accum_log_file", Flag: "erase_log_file", Short: "e", IsSwitch: true, IsNegative: true,
		Help: "keep what the log's file holds at start; the flag empties it",
		set:  boolean(func(c *Config) *bool { return &c.Process.AppendLog }),
	},
	{
		Name: "log_prefix", Flag: "log_prefix", Help: "put `TEXT` before each message, in the log and in syslog",
		set: text(func(c *Config) *string { return &c.Process.Log.Prefix }),
	},
	{
		Name: "log_json", Flag: "log_json", IsSwitch: true, IsExtra: true, Help: "write each line of the log as a JSON object",
		set: boolean(func(c *Config) *bool { return &c.Process.Log.JSON }),
	},
	{
		Name: "syslog", Flag: "syslog", IsExtra: true, Help: "`WHERE` the main events also go: a syslog socket, off, or auto for /dev/log if the log is a file",
		set: custom("auto, off or a path", SyslogAuto, setSyslog),
	},
	{
		Name: "syslog_log_flags", IsExtra: true, Help: "what else goes to syslog, in the bits of log_flags",
		set: number(0, 255, func(c *Config) *logging.Flags { return &c.Process.Log.SyslogFlags }),
	},
	{
		Name: "daemon", Flag: "daemon", Short: "B", IsSwitch: true, Help: "go into the background, and log to /var/log/opensm.log unless a file is named",
		set: boolean(func(c *Config) *bool { return &c.Process.Background }),
	},
	{
		Flag: "pidfile", Short: "J", Help: "keep the process ID in `FILE` while running",
		set: text(func(c *Config) *string { return &c.Process.PIDFile }),
	},
	{
		Name: "force_log_flush", Help: "write each line of the log at once",
		Standing: Needless, Why: "the log is never buffered",
		set: boolean(nowhere(false)),
	},
	{
		Name: "fsync_high_avail_files", Help: "sync the state files to disk",
		Standing: Needless, Why: "state files are always synced before they replace the old ones",
		set: boolean(nowhere(true)),
	},
	{
		Name: "per_module_logging_file", Help: "log flags for each of OpenSM's source files",
		Standing: Unsupported, Why: "the log has one level; filter it by the codes of its warnings",
		set: text(nowhere("/etc/opensm/per-module-logging.conf")),
	},
	{
		Name: "event_db_dump_file", Help: "where OpenSM's console dumps the port counters",
		Standing: Unsupported, Why: "use 'weft counters --json' or /metrics",
		set: text(nowhere("")),
	},
}

// whenOn is for a switch that works on what the file and earlier flags have set.
func whenOn(change func(*Config)) valueType {
	return custom("TRUE or FALSE", "FALSE", func(c *Config, value string) error {
		var on bool
		err := boolean(func(*Config) *bool { return &on }).parse(c, value)
		if on {
			change(c)
		}
		return err
	})
}

// setDebug lets pass the numbers that tune OpenSM's threads and buffers, and those that it ignores too.
func setDebug(c *Config, value string) error {
	if value == unset {
		return nil
	}
	n, err := parseNumber(value, 0, 255)
	switch {
	case err != nil:
	case n == 0:
		c.Election.IgnoreOthers = true
	case n == 1:
		c.imply("single_thread")
	case n == 2:
		c.imply("force_log_flush")
	case n == 3:
		c.SA.DisableMulticast = true
	}
	return err
}

// imply records a needless option that a flag turns on, as OpenSM may be the one to read what -c writes.
func (c *Config) imply(name string) {
	c.sources.given = append(c.sources.given, Setting{&Option{Name: name}, "TRUE"})
}

func setSyslog(c *Config, value string) error {
	switch word := strings.ToLower(value); {
	case word == SyslogAuto || word == SyslogOff:
		c.Process.Syslog = word
	case filepath.IsAbs(value):
		c.Process.Syslog = value
	default:
		return fmt.Errorf("expected auto, off, or the full path of a socket such as /dev/log, not %.40q", value)
	}
	return nil
}
