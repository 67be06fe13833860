package api_test

import (
	"testing"
	"time"

	"weft/internal/api"
)

func TestSinceIsAnAgeOrATime(t *testing.T) {
	now := time.Date(2026, 12, 8, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, hours := range map[string]int{"12h": 12, "7d": 168, "1d12h": 36, "120m": 2, "2026-12-08": 12, "2026-12-08 08:00": 4, "2026-12-08T08:00": 4, "2026-12-08T08:00:00": 4, "2026-12-08T08:00:00Z": 3} {
		if got, err := api.ParseSince(text, now); err != nil || now.Sub(got) != time.Duration(hours)*time.Hour {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "7", "d", "-1h", "1.5d", "99999999d", "yesterday", "01/02/2026"} {
		if got, err := api.ParseSince(text, now); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
}

func FuzzSinceIsReadOrRefused(f *testing.F) {
	f.Add("16383d2562047h")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := api.ParseSince(text, time.Unix(1<<31, 0)); err != nil && !got.IsZero() {
			t.Error(got, err)
		}
	})
}
