package config

import (
	"strings"
	"testing"
	"time"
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

func TestTheLongestWaitForTheSAIsInMilliseconds(t *testing.T) {
	if c, _, err := load(t, "max_msg_fifo_timeout 1500"); err != nil || c.SA.MaxWait != 1500*time.Millisecond {
		t.Error(c.SA.MaxWait, err)
	}
}
