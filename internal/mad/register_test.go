package mad_test

import (
	"testing"

	"weft/internal/mad"
)

// at is a payload with some bytes at their offsets in a register, as mstflint's database gives those.
func at(fields map[int]string) []byte {
	const blockWord = 4
	wire := make([]byte, mad.Size-mad.VendorDataOffset)
	for offset, value := range fields {
		copy(wire[blockWord+offset:], value)
	}
	return wire
}

func TestModuleInfoIsWhereTheRegisterDatabaseSays(t *testing.T) {
	const page = 8
	var m mad.ModuleInfo
	err := mad.Decode(&m, at(map[int]string{
		1: "\x11\x40", 4: "\x20\x00\x00\x03", page: "\x0c", page + 4: "\x13\x19\x08", page + 0x14: "V", page + 0x24: "P", page + 0x37: "R", page + 0x3c: "S",
		page + 0x4c: "\x30\x80\x80\x20", page + 0x50: "\x00\x01\x00\x02", page + 0x6e: "\x00\x08", page + 0x80: "\x50\x00\xf6\x00", page + 0x88: "\x00\x05", page + 0x8e: "\x00\x07",
	}))
	if err != nil || m.Port != 0x11 || m.Numbering != mad.IBNumbering || !m.Microwatts || m.Page != mad.ModulePage ||
		m.Type != mad.CableActive || !m.IsCopper() || m.Form != mad.FormOSFP || m.Metres() != 2.5 ||
		m.Vendor[0] != 'V' || m.Part[0] != 'P' || m.Revision[3] != 'R' || m.Serial[0] != 'S' ||
		m.Temperature != 0x3080 || m.Voltage != 0x8020 || m.RxPower != [8]uint16{1, 2} || m.TxPower[7] != 8 ||
		m.TemperatureAlarm != (mad.Alarm{High: 0x5000, Low: 0xf600}) || m.RxAlarm.High != 5 || m.TxAlarm.Low != 7 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestPhyStatisticsAreWhereTheRegisterDatabaseSays(t *testing.T) {
	const set = 8
	var s mad.PhyStatistics
	err := mad.Decode(&s, at(map[int]string{
		3: "\x16\x80", set + 7: "\x01", set + 0x0f: "\x02", set + 0x17: "\x03", set + 0x1f: "\x04",
		set + 0x60: "\x00\x05\x07\x03", set + 0x66: "\x0f\x01", set + 0x6a: "\xff\x0f", set + 0x83: "\x05",
	}))
	if err != nil || s.Group != mad.PhysicalStatistics || !s.Clear || s.Milliseconds != 1 || s.Bits != 2 || s.SymbolErrors != 3 || s.CorrectedBits != 4 ||
		s.Raw.Rate() != 3e-7 || s.Effective.Rate() != 1e-15 || s.Symbol.Rate() != 0 || s.EffectiveErrors != 5 {
		t.Errorf("got %+v, %v", s, err)
	}
}
