package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weft/internal/fault"
	"weft/test/rig"
)

func TestEachOptionIsDeclaredOnceAndInFull(t *testing.T) {
	seen, vendor := map[string]bool{}, vendorOptions()
	for _, o := range Options {
		if o.Help == "" || (o.Why == "") != (o.Standing == Honoured) || vendor[o.Name] != nil {
			t.Errorf("%s%s lacks its help or its reason, or is listed as NVIDIA's too", o.Name, o.Flag)
		}
		for _, name := range []string{o.Name, "--" + o.Flag, "-" + o.Short} {
			if seen[name] && strings.Trim(name, "-") != "" {
				t.Errorf("%s is declared twice", name)
			}
			seen[name] = true
		}
	}
}

var allFields = cmp.Exporter(func(reflect.Type) bool { return true })

// plain is a configuration without the record of where it came from.
func plain(c Config) Config {
	c.sources = sources{}
	return c
}

func TestTheTemplateHoldsTheDefaults(t *testing.T) {
	want, _, err := load(t, "")
	text, templateErr := new(Default()).template()
	got, warnings, loadErr := load(t, text)
	want.Policy.Partitions, want.PartitionFile = got.Policy.Partitions, got.PartitionFile
	if diff := cmp.Diff(plain(want), plain(got), allFields); err != nil || templateErr != nil || loadErr != nil || warnings != nil || diff != "" {
		t.Error(err, templateErr, loadErr, warnings, diff)
	}
}

func TestSitesFilesLoadHoweverTheyAreSaved(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(rig.Samples(t), "config", "*.conf"))
	if err != nil || len(paths) == 0 {
		t.Fatal(paths, err)
	}
	file := filepath.Join(t.TempDir(), "file")
	for _, path := range paths {
		read := func(text string) (Config, fault.List) {
			options, flags := file, []Setting(nil)
			if strings.HasPrefix(filepath.Base(path), "partitions") {
				options, flags = os.DevNull, []Setting{flag("partition_config_file", file)}
			}
			writeErr := os.WriteFile(file, []byte(text), 0o600)
			c, warnings, err := Load(options, flags)
			if err != nil || writeErr != nil || slices.ContainsFunc(warnings, func(f fault.Fault) bool { return f.Code == fault.MisspeltOption }) {
				t.Fatal(path, err, writeErr, warnings)
			}
			return plain(c), warnings
		}
		data, _ := os.ReadFile(path)
		text := string(data)
		want, wantWarnings := read(text)
		forms := map[string]string{
			"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "a byte-order mark": "\ufeff" + text, "tabs": strings.ReplaceAll(text, " ", "\t"),
			"trailing blanks": strings.ReplaceAll(text, "\n", " \t\n"), "no final newline": strings.TrimSpace(text),
		}
		if c, _ := read(text); c.PartitionFile != file {
			if err := Create(file, file, nil); err != nil {
				t.Fatal(err)
			}
			data, _ = os.ReadFile(file)
			forms["-c"] = string(data)
		}
		for form, text := range forms {
			got, warnings := read(text)
			if diff := cmp.Diff(want, got, allFields, cmpopts.IgnoreFields(Config{}, "PartitionText")) + cmp.Diff(wantWarnings, warnings); diff != "" {
				t.Errorf("%s with %s:\n%s", path, form, diff)
			}
		}
	}
}

func TestLargeAndBinaryFilesAreRefused(t *testing.T) {
	for path, want := range map[string]string{
		"/dev/zero": "larger than the limit of 1 MiB", rig.File(t, strings.Repeat("#\n", maxFileSize/2+1)): "larger than the limit of 1 MiB",
		rig.File(t, "\x7fELF\x02\x01\x01\x00"): "not a text file", t.TempDir(): "is a directory",
	} {
		if _, _, err := Load(path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
}

func TestOnlyWhatIsSwitchedOnIsSaidToBeLacking(t *testing.T) {
	for text, want := range map[string]string{
		"sharp_enabled 1\nar_mode 0x0\nm_key_per_port FALSE\nhm_num_traps 60\nhm_ca_noisy_action report\nconsole off\nnew_file (null)": "",
		"tenants_policy_enabled TRUE\ntenants_policy_enabled FALSE\noverride_create_mcg_sl 0xFF\nforce_heavy_sweep_window -1":          "",
		"sharp_enabled 2\noverride_create_mcg_sl 0":            "switched on, and weft lacks them: sharp_enabled, override_create_mcg_sl",
		"event_plugin_name ufm":                                "event_plugin_name (use weft events, the HTTP API or the metrics)",
		"guid 0x11,0x12":                                       "more than one port in guid (run a manager on each)",
		"ar_mode 3\nvs_key_enable 2\nsome_future_key_check on": "ar_mode; these would have protected the fabric, and weft lacks them: vs_key_enable, some_future_key_check",
		"LMC 2":                   "did you mean lmc?",
		"lcm 2":                   "did you mean lmc?",
		"mkey 7":                  "did you mean m_key?",
		"priority 2":              "did you mean sm_priority?",
		"sweep-intervall 0":       "did you mean sweep_interval?",
		"m_key_per_prot FALSE":    "did you mean m_key_per_port?",
		"routing_engines ftree":   "did you mean routing_engine?",
		"nothing_like_any_name 1": "lacks them: nothing_like_any_name",
	} {
		_, warnings, err := load(t, text)
		if err != nil || want == "" && warnings != nil || want != "" && (len(warnings) != 1 || !strings.HasSuffix(warnings[0].Text, want)) {
			t.Errorf("%q: got %v and %v, want %s", text, warnings, err, want)
		}
	}
}
