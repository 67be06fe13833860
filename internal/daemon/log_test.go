package daemon

import (
	"testing"

	"weft/internal/config"
)

// The defaults are the machine's own file and socket, which no test may write to.
func TestWhereTheLogGoes(t *testing.T) {
	for i, c := range []struct{ got, want string }{
		{logName("", true), "/var/log/opensm.log"},
		{logName("", false), ""},
		{logName("mine", true), "mine"},
		{syslogSocket(config.Default().Process.Syslog, true), "/dev/log"},
		{syslogSocket(config.Default().Process.Syslog, false), ""},
		{syslogSocket(config.SyslogOff, true), ""},
		{syslogSocket("/run/mine", false), "/run/mine"},
		{syslogTag("/usr/sbin/opensm"), "OpenSM"},
		{syslogTag("/usr/bin/weft"), "weft"},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %q, want %q", i, c.got, c.want)
		}
	}
}
