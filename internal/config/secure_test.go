package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/smp/mkey"
	"weft/test/expect"
)

func TestSecureKeepsTheSitesOptionsAndMakesFreshSecrets(t *testing.T) {
	t.Chdir(t.TempDir())
	const site = "# Ours\nm_key 0x5ec2e7 # since May\nm_key_protection_level 0\nsa_rate_threshold 0\nsa_etm_max_num_mcgs 77\nar_mode 0\nm_key 0x5ec2e7\nlmc 2"
	expect.NoError(t, os.WriteFile("site.conf", []byte(site), 0o644))
	expect.NoError(t, os.Symlink("site.conf", "link"))
	seen := map[uint64]bool{0: true, 1: true, 0x5ec2e7: true}
	for _, request := range []config.Securing{{Target: "new.conf", Source: "site.conf"}, {Target: "link", Replace: true}, {Target: "site.conf", Replace: true}} {
		_, err := config.Secure(request)
		expect.NoError(t, err)
		c, warnings, err := config.Load(request.Target, nil)
		expect.NoError(t, err)
		for _, secret := range []uint64{uint64(c.Keys.Key), uint64(c.Election.Key), uint64(c.SA.Key)} {
			if seen[secret] {
				t.Errorf("%s has a secret that is not new", request.Target)
			}
			seen[secret] = true
		}
		text, _ := os.ReadFile(request.Target)
		for _, want := range []string{"# Ours\n", " # since May\n", "\nar_mode 0\n", "\nlmc 2\n", "\nsa_etm_max_num_mcgs 77\n", "\nsa_rate_threshold 10000\n", "\nsa_enhanced_trust_model TRUE\n"} {
			if strings.Count(string(text), want) != 1 || strings.Contains(string(text), "0x5ec2e7") {
				t.Errorf("%s lacks %q, or has the old key:\n%s", request.Target, want, text)
			}
		}
		info, _ := os.Stat(request.Target)
		if lock := c.MKeySettings(); !c.Keys.PerPort || lock.Level != mkey.LevelHidden || lock.Lease != 600 || info.Mode() != 0o600 || len(warnings.Without(fault.DefaultPartitions)) > 0 {
			t.Errorf("%s has %+v, mode %v and the warnings %v", request.Target, c.Keys, info.Mode(), warnings)
		}
	}
	if files, _ := filepath.Glob("*"); len(files) != 3 {
		t.Errorf("the files are %v", files)
	}
	if _, err := os.Readlink("link"); err != nil {
		t.Error(err)
	}
}

func TestSecureLowersNoLevel(t *testing.T) {
	for _, site := range []string{"m_key_per_port TRUE", "m_key 5\nm_key_protection_level 2"} {
		path := filepath.Join(t.TempDir(), "opensm.conf")
		expect.NoError(t, os.WriteFile(path, []byte(site), 0o600))
		if got, err := config.Secure(config.Securing{Target: path, Replace: true}); got.Level != mkey.LevelSilent || err != nil {
			t.Errorf("%q: level %d, %v", site, got.Level, err)
		}
	}
}

func TestSecureWritesNothingWhenItFails(t *testing.T) {
	t.Chdir(t.TempDir())
	const bad = "lmc many\n"
	expect.NoError(t, os.WriteFile("bad.conf", []byte(bad), 0o644))
	expect.NoError(t, os.Symlink("nowhere", "dangling"))
	for want, request := range map[string]config.Securing{
		"bad.conf exists":      {Target: "bad.conf", Source: os.DevNull},
		"bad.conf:1: lmc":      {Target: "bad.conf", Replace: true},
		"the present options":  {Target: "new.conf", Source: "missing.conf"},
		"not a regular file":   {Target: ".", Replace: true},
		"cannot write no/such": {Target: "no/such", Source: os.DevNull},
		"dangling: file exist": {Target: "dangling", Source: os.DevNull},
	} {
		if _, err := config.Secure(request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", request, err, want)
		}
	}
	text, _ := os.ReadFile("bad.conf")
	if files, _ := filepath.Glob("*"); len(files) != 2 || string(text) != bad {
		t.Errorf("the files are %v, and bad.conf has %q", files, text)
	}
}

func TestOnlyAShortSecretIsWarnedOf(t *testing.T) {
	for text, want := range map[string]bool{"m_key 0x10": false, "m_key_per_port TRUE": false, "m_key 0x10\nm_key_per_port TRUE": true} {
		path := filepath.Join(t.TempDir(), "opensm.conf")
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, warnings, err := config.Load(path, nil)
		if got := len(warnings.Without(fault.SecretKnown)) < len(warnings); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, warnings, err)
		}
	}
}
