package inventory

import (
	"encoding/json"
	"slices"
	"testing"

	"weft/internal/fabric"
	"weft/internal/mad"
)

func TestPowerIsBelievedOnlyWhereItFitsTheLink(t *testing.T) {
	linked, microwatts := &fabric.Node{}, mad.Alarm{High: 3162, Low: 50}
	for name, c := range map[string]struct {
		lanes []uint16
		alarm mad.Alarm
		end   End
		want  []float64
	}{
		"µW":                           {[]uint16{1000, 10}, microwatts, End{Peer: linked}, []float64{0, -20}},
		"whole dBm":                    {[]uint16{0, 0xfffe}, mad.Alarm{High: 5, Low: 0xfff3}, End{Peer: linked}, []float64{0, -2}},
		"no limit to tell the unit by": {[]uint16{2, 2}, mad.Alarm{}, End{Peer: linked}, nil},
		"no sensor":                    {[]uint16{0, 0}, microwatts, End{Peer: linked, isNarrow: true}, nil},
		"a dark lane in use":           {[]uint16{1000, 0}, microwatts, End{Peer: linked}, nil},
		"a dark lane of a narrow link": {[]uint16{1000, 0}, microwatts, End{Peer: linked, isNarrow: true}, []float64{0, dark}},
		"no link":                      {[]uint16{0, 0}, microwatts, End{}, []float64{dark, dark}},
		"µW against limits in dBm":     {[]uint16{1000, 900}, mad.Alarm{High: 5, Low: 0xfff3}, End{Peer: linked}, nil},
	} {
		if got := powerOf(c.lanes, c.alarm, &c.end).Values; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOldFirmwareHasItsRatesWorkedOut(t *testing.T) {
	ber, err := berOf(&mad.PhyStatistics{Milliseconds: 1, Bits: 1 << 40, CorrectedBits: 7, SymbolErrors: 1})
	if err != nil || ber.Raw != 1.0/(1<<37) || ber.Effective != 1.0/(1<<40) || ber.HasSymbol {
		t.Errorf("got %+v, %v", ber, err)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(mad.Marshal(&mad.ModuleInfo{Type: mad.CableActive, Part: [16]byte{'P'}, RxPower: [8]uint16{1, 2, 3, 4}, RxAlarm: mad.Alarm{High: 900}}))
	f.Add(mad.Marshal(&mad.PhyStatistics{Bits: 9, Raw: mad.NoBitErrors}))
	f.Add(mad.Marshal(&mad.GeneralInfo{Version: [3]uint32{1, 2, 3}}))
	f.Fuzz(func(t *testing.T, wire []byte) {
		wire = append(slices.Clone(wire), make([]byte, mad.Size)...)
		var info mad.GeneralInfo
		var module mad.ModuleInfo
		var statistics mad.PhyStatistics
		for _, format := range []mad.Format{&info, &module, &statistics} {
			if err := mad.Decode(format, wire); err != nil {
				t.Fatal(err)
			}
		}
		d := Device{Ends: []End{{Peer: &fabric.Node{}, lanes: 4}}}
		end := &d.Ends[0]
		d.Firmware, _ = firmwareOf(&info)
		end.Module, _ = moduleOf(&module, end)
		end.BER, _ = berOf(&statistics)
		// JSON has no infinity or NaN.
		if _, err := json.Marshal([]any{d.Firmware, end.Module, end.BER}); err != nil {
			t.Error(err)
		}
		for _, o := range Outliers([]Device{d}) {
			if !o.OverLimit {
				t.Errorf("one end alone differs from its like: %s", o.Text)
			}
		}
	})
}
