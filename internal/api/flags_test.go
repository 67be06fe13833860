package api_test

import (
	"testing"

	"weft/internal/api"
	"weft/internal/policy/intent"
)

func TestMTUsAndRatesAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]int{"4096": 4096, "4k": 4096, "2K": 2048, "2KB": 2048, "256": 256, "5": 0, "4": 0, "4092": 0, "": 0} {
		if got, err := api.ParseMTU(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("the MTU %q is %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]float64{
		"100": 100, "EDR": 100, "fdr": 56, "SDR": 10, "NDR": 400, "XDR": 800, "2.5": 2.5, "200G": 200, "400 Gb/s": 400, "16": 0, "2,5": 0, "NaN": 0, "": 0,
	} {
		if got, err := api.ParseRate(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("the rate %q is %g, %v; want %g", text, got, err, want)
		}
	}
}

func FuzzParseFlags(f *testing.F) {
	f.Add("4k")
	f.Add("100Gb/s")
	f.Fuzz(func(t *testing.T, text string) {
		mtu, _ := api.ParseMTU(text)
		gbps, _ := api.ParseRate(text)
		if _, err := intent.FlagsOf(mtu, gbps, 0); err != nil {
			t.Errorf("%q gives what cannot be stored: %v", text, err)
		}
	})
}
