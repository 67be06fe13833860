package config

import (
	"strings"
	"testing"
)

func TestReservedSpeedCodesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"force_link_speed 8":      `expected 0 to 7 or 15, not "8"`,
		"force_link_speed_ext 16": `expected 0 to 15 or 30 or 31, not "16"`,
		"force_link_speed_ext2 2": `expected 0 to 1 or 7, not "2"`,
		"force_link_width 33":     `expected 0 to 31 or 255, not "33"`,
		"fdr10 3":                 `expected 0 to 2 or 255, not "3"`,
		"use_mfttop 1":            `expected TRUE or FALSE`,
		"max_wire_smps2 many":     `expected a number`,
	} {
		if _, _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestDebugLevel0IgnoresOtherManagers(t *testing.T) {
	for value, want := range map[string]bool{"0": true, "1": false} {
		var c Config
		if err := setDebug(&c, value); err != nil || c.Election.IgnoreOthers != want {
			t.Errorf("-d %s: %v, %v", value, c.Election.IgnoreOthers, err)
		}
	}
}
