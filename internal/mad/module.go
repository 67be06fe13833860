package mad

// ModulePage is the PDDR page that ModuleInfo is.
const ModulePage = 3

// CableType is what is plugged into a port.
type CableType uint8

// The types. Those from 5 to LastCableType are twisted pairs and co-packaged optics.
const (
	CableUnidentified CableType = 0
	// CableActive is copper or optical, as its Technology says.
	CableActive      CableType = 1
	CableTransceiver CableType = 2
	CablePassive     CableType = 3
	CableUnplugged   CableType = 4
	LastCableType    CableType = 8
)

// FormFactor is a module's kind of plug.
type FormFactor uint8

// The form factors that weft or its simulator acts on.
const (
	FormQSFP28     FormFactor = 0
	FormBackplane  FormFactor = 4
	FormSFPDD      FormFactor = 5
	FormQSFPDD     FormFactor = 6
	FormQSFPCMIS   FormFactor = 7
	FormOSFP       FormFactor = 8
	FormChipToChip FormFactor = 9
	FormDSFP       FormFactor = 10
)

// IsCMIS reports whether the module's memory follows CMIS, and not SFF-8636.
func (f FormFactor) IsCMIS() bool { return f >= FormSFPDD && f <= FormOSFP || f == FormDSFP }

// Alarm is a module's own limits for one of its readings, in the same unit.
type Alarm struct{ High, Low uint16 }

// ModuleInfo is the register PDDR with its module page.
type ModuleInfo struct {
	PortIndex
	// Microwatts asks for power in µW. Older firmware ignores it, and gives whole dBm with a sign.
	Microwatts bool
	Page       uint8

	Technology uint8
	Type       CableType
	// Length is in metres, but for a CMIS module: see Metres.
	Length uint8
	Form   FormFactor
	// The texts are ASCII, padded with spaces or zeros.
	Vendor, Part, Serial [16]byte
	Revision             [4]byte
	Firmware             uint32
	// Temperature is in 1/256 °C with a sign, and Voltage in 100 µV.
	Temperature, Voltage uint16
	RxPower, TxPower     [8]uint16

	TemperatureAlarm, VoltageAlarm, RxAlarm, TxAlarm Alarm

	unused [5]uint32
	signal [12]byte
	bias   [16]byte
}

// Register implements Register.
func (*ModuleInfo) Register() RegisterID { return RegisterPDDR }

// Metres is the cable's length, or zero if the module does not say.
func (m *ModuleInfo) Metres() float64 {
	if !m.Form.IsCMIS() {
		return float64(m.Length)
	}
	return float64(m.Length&0x3f) * [...]float64{1, 10, 100, 1000}[m.Length>>6] / 10
}

// IsCopper reports whether the transmitter's technology is one of the copper ones.
func (m *ModuleInfo) IsCopper() bool {
	technology := m.Technology
	if !m.Form.IsCMIS() {
		technology >>= 4
	}
	return technology >= 0x0a && technology <= 0x0f || technology >= 0x12 && technology <= 0x14
}

func (m *ModuleInfo) layout(c cursor) cursor {
	c = m.fields(c)
	field(&c, &m.unused[0], 8)
	flag(&c, &m.Microwatts)
	field(&c, &m.unused[1], 21)
	field(&c, &m.Page, 8)

	field(&c, &m.Technology, 8)
	field(&c, &m.unused[2], 24)
	field(&c, &m.Type, 4)
	field(&c, &m.unused[3], 4)
	field(&c, &m.Length, 8)
	field(&c, &m.Form, 8)
	field(&c, &m.unused[4], 8)
	octets(&c, m.signal[:])
	octets(&c, m.Vendor[:])
	octets(&c, m.Part[:])
	octets(&c, m.Revision[:])
	field(&c, &m.Firmware, 32)
	octets(&c, m.Serial[:])
	field(&c, &m.Temperature, 16)
	field(&c, &m.Voltage, 16)
	array(&c, m.RxPower[:], 16)
	array(&c, m.TxPower[:], 16)
	octets(&c, m.bias[:])
	for _, alarm := range [...]*Alarm{&m.TemperatureAlarm, &m.VoltageAlarm, &m.RxAlarm, &m.TxAlarm} {
		field(&c, &alarm.High, 16)
		field(&c, &alarm.Low, 16)
	}
	return c
}
