package config

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"weft/internal/congestion"
	"weft/internal/mad"
	"weft/test/rig"
)

const congestionText = `cc_sw_cong_setting_victim_mask 0X10A
cc_sw_cong_setting_credit_mask 10
cc_sw_cong_setting_credit_starvation_return_delay 3:0x3fff
cc_ca_cong_setting_ccti_timer 15	65535
cc_ca_cong_setting_ccti_timer 2 9
cc_ca_cong_setting_ccti_timer 2 7
cc_cct 1:1
cc_cct 0:0, 2:0x10,
`

func TestCongestionValuesSurviveATemplate(t *testing.T) {
	want := congestion.DefaultRules()
	want.Switch = mad.SwitchCongestion{
		Victims: mad.PortSet{30: 0x01, 31: 0x0a}, Starved: mad.PortSet{31: 0x10}, StarvationDelay: mad.Delay{Shift: 3, Multiplier: 16383},
	}
	want.Adapter.Levels[2].Timer, want.Adapter.Levels[15].Timer = 7, 65535
	want.Delays = []mad.Delay{{}, {Shift: 2, Multiplier: 16}}
	original, written := rig.File(t, congestionText), filepath.Join(t.TempDir(), "written")
	if err := Create(written, original, nil); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{original, written} {
		if got, _, err := readOptions(Default(), site{file: path}, nil); err != nil || !reflect.DeepEqual(got.Congestion, want) {
			t.Errorf("%s: %v\ngot  %+v\nwant %+v", path, err, got.Congestion, want)
		}
	}
}

func TestBadCongestionValues(t *testing.T) {
	for text, want := range map[string]string{
		"cc_sw_cong_setting_victim_mask 0x":                          "1 to 64 hexadecimal digits",
		"cc_sw_cong_setting_victim_mask 0xfg":                        "1 to 64 hexadecimal digits",
		"cc_sw_cong_setting_credit_mask 1" + strings.Repeat("0", 65): "1 to 64 hexadecimal digits",
		"cc_sw_cong_setting_threshold 16":                            "from 0 to 15",
		"cc_sw_cong_setting_credit_starvation_return_delay 4:1":      "up to 3:16383",
		"cc_ca_cong_setting_ccti_min 1":                              "a service level and a number",
		"cc_ca_cong_setting_ccti_min 16 1":                           "the service level: expected a number from 0 to 15",
		"cc_ca_cong_setting_ccti_increase 0 256":                     "from 0 to 255",
		"cc_cct 0:1,0:16384":                                         "entry 2: expected SHIFT:MULTIPLIER",
		"cc_cct 7":                                                   "entry 1: expected SHIFT:MULTIPLIER",
		"cc_cct " + strings.Repeat("0:1,", 129):                      "up to 128 entries, not 129",
		"cc_key 0x5ec2e7z":                                           "up to 64 bits",
		"cc_key0x5ec2e7":                                             "a space and its value",
	} {
		if _, _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "5ec2e7") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// FuzzCongestionValues holds that whatever is accepted reaches the wire whole.
func FuzzCongestionValues(f *testing.F) {
	for _, value := range []string{"0x1f", "3:16383", "15 255", "0:0,1:2,", unset, ""} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, option := range congestionOptions {
			var c Config
			if option.set.parse(&c, value) != nil {
				continue
			}
			got, want := c.Congestion, &c.Congestion
			got.Delays = nil
			var block mad.CongestionBlock
			for _, d := range want.Delays {
				_ = mad.Decode(&block, mad.Marshal(&mad.CongestionBlock{Delays: [64]mad.Delay{d}})) // The size is its own.
				got.Delays = append(got.Delays, block.Delays[0])
			}
			if mad.Decode(&got.Switch, mad.Marshal(&want.Switch)) != nil || mad.Decode(&got.Adapter, mad.Marshal(&want.Adapter)) != nil ||
				!reflect.DeepEqual(&got, want) || len(want.Delays) > congestion.MaxDelays {
				t.Errorf("%s %q is %+v, and on the wire %+v", option.Name, value, want, got)
			}
		}
	})
}
