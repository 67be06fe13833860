package daemon

import (
	"errors"
	"path/filepath"

	"weft/internal/config"
	"weft/internal/logging"
	"weft/internal/proc"
)

const (
	backgroundLog = "/var/log/opensm.log"
	systemSyslog  = "/dev/log"
)

func (d *daemon) openLog(cfg *config.Config) (err error) {
	if d.out, err = logging.Open(logName(cfg.LogFile, proc.IsDetached()), d.Stdout, d.Stderr); err != nil {
		return err
	}
	if !cfg.Process.AppendLog {
		if err := d.out.Empty(); err != nil {
			return errors.Join(err, d.out.Close())
		}
	}
	if proc.IsDetached() {
		d.out.TakeCrashes()
	}
	d.log = logging.New(d.out, cfg.Process.Log)
	return nil
}

func logName(configured string, detached bool) string {
	if configured == "" && detached {
		return backgroundLog
	}
	return configured
}

// syslogSocket is empty for none. Unasked, syslog gets nothing of a simulated fabric, nor of a log that the journal may have already.
func syslogSocket(configured string, isRealAndInFile bool) string {
	switch {
	case configured == config.SyslogAuto && isRealAndInFile:
		return systemSyslog
	case configured == config.SyslogAuto || configured == config.SyslogOff:
		return ""
	default:
		return configured
	}
}

// syslogTag keeps a site's filters working where weft is installed under OpenSM's name.
func syslogTag(program string) string {
	if filepath.Base(program) == "opensm" {
		return "OpenSM"
	}
	return "weft"
}
