package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAWatcherTakesNoneOfTheMastersFiles(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "opensm.conf")
	const text = "m_key 0x55\nlog_file /master.log\naccum_log_file FALSE\ndaemon TRUE\npartition_config_file /missing\nperfmgr_sweep_time_s 7\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, warnings, err := LoadWatch(path, nil)
	if err != nil || warnings != nil || c.Keys.Key != 0x55 || c.Perf.Interval != 7*time.Second || c.LogFile != "" || c.Process != Default().Process {
		t.Errorf("%+v, %v, %v", c, warnings, err)
	}
	if _, _, err := LoadWatch(path+".missing", nil); err == nil {
		t.Error("a file that was named may be missing")
	}
}
