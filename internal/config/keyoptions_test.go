package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/config"
	"weft/internal/smp/mkey"
)

func loadKeyOptions(t *testing.T, text string) (config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "opensm.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, _, err := config.Load(path, nil)
	return c, err
}

func TestLock(t *testing.T) {
	const locked = "m_key 0xff00000000000001\nm_key_protection_level 2\n"
	for text, lease := range map[string]uint16{
		"": 0, "m_key_lease_period 600": 600, "m_key_lease_period 10": 11,
		"m_key_lease_period 1\nsweep_interval 0": 3, "m_key_lease_period 5\nsweep_interval 100000": 65535,
	} {
		c, err := loadKeyOptions(t, locked+text)
		if want := (mkey.Settings{Key: 0xff00000000000001, Level: 2, Lease: lease}); err != nil || c.MKeySettings() != want {
			t.Errorf("%q gives %+v, %v", text, c.MKeySettings(), err)
		}
	}
}

func TestBadMKeyIsNotQuoted(t *testing.T) {
	if _, err := loadKeyOptions(t, "m_key 0x5ec2e7z"); err == nil || strings.Contains(err.Error(), "5ec2e7") {
		t.Errorf("got %v", err)
	}
}

func TestAMistypedKeyIsNotShown(t *testing.T) {
	for _, line := range []string{"m_key=0x5ec2e7", "sm_key = 0x5ec2e7", "sa_key:0x5ec2e7", "m_key0x5ec2e7",
		"smkey0x5ec2e7", "m_key_0x5ec2e7", "m_key=fade5ec2e7", "lmc 0m_key 0x5ec2e7"} {
		path := filepath.Join(t.TempDir(), "opensm.conf")
		if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := config.Load(path, nil); err == nil || strings.Contains(err.Error(), "5ec2e7") || strings.Contains(err.Error(), "fade") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAWrittenKeyIsPrivate(t *testing.T) {
	for line, want := range map[string]os.FileMode{
		"m_key 7": 0o600, "key_mgr_seed 0xf000000000000007": 0o600, "mkey 7": 0o600, "key_mgr_seed 0x0": 0o644, "lmc 1": 0o644,
	} {
		for _, target := range []string{"old", "link"} {
			t.Chdir(t.TempDir())
			if err := errors.Join(os.WriteFile("in", []byte(line), 0o600), os.WriteFile("old", nil, 0o600), os.Chmod("old", 0o644),
				os.Symlink("old", "link"), config.Create(target, "in", nil)); err != nil {
				t.Fatal(err)
			}
			if info, err := os.Stat("old"); err != nil || info.Mode() != want {
				t.Errorf("%s, written to %s: got %v, want mode %v", line, target, info.Mode(), want)
			}
		}
	}
}
