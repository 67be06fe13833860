package api

import "time"

// InventoryFilter chooses what an Inventory holds.
type InventoryFilter struct {
	// Node, if set, keeps to that node or port.
	Node string
	// Firmware leaves the cables unread.
	Firmware bool
	// Outliers lists those in place of the devices. They are found among the whole fabric's.
	Outliers bool
}

// Inventory is what the devices say about themselves and their cables.
type Inventory struct {
	Devices  []Device  `json:"devices"`
	Outliers []Outlier `json:"outliers"`
	// Firmware counts devices, Modules cable ends, and BER those with a link.
	Firmware Coverage `json:"firmware"`
	Modules  Coverage `json:"modules"`
	BER      Coverage `json:"ber"`
	// Pending counts the devices that have not been read yet. The reading goes on: ask again.
	Pending int `json:"pending"`
}

// Coverage says how many of something could be read, and why the rest could not.
type Coverage struct {
	Known   int       `json:"known"`
	Unknown []Unknown `json:"unknown"`
}

// Unknown is one reason, with how often it holds and the first place where it does.
type Unknown struct {
	Reason  string `json:"reason"`
	Count   int    `json:"count"`
	Example End    `json:"example"`
}

// Device is one node's hardware. Of each thing that is left out, a field that ends in "unknown" says why.
type Device struct {
	GUID string `json:"guid"`
	Name string `json:"name"`
	Type string `json:"type"`
	// Model is the chip's name, or else the vendor and device IDs.
	Model           string     `json:"model"`
	Firmware        *Firmware  `json:"firmware,omitempty"`
	FirmwareUnknown string     `json:"firmware_unknown,omitempty"`
	Cables          []CableEnd `json:"cables"`
	// Read is when it was asked, if it was.
	Read *time.Time `json:"read,omitempty"`
}

// Firmware is what a device runs.
type Firmware struct {
	Version       string `json:"version"`
	PSID          string `json:"psid"`
	UptimeSeconds int64  `json:"uptime_seconds"`
}

// CableEnd is a port that has a link or a module. One without a link has no Peer or BER.
type CableEnd struct {
	Port          int     `json:"port"`
	Peer          *End    `json:"peer,omitempty"`
	Module        *Module `json:"module,omitempty"`
	ModuleUnknown string  `json:"module_unknown,omitempty"`
	BER           *BER    `json:"ber,omitempty"`
	BERUnknown    string  `json:"ber_unknown,omitempty"`
}

// Module is a cable's plug, or a transceiver. What it does not measure is left out.
type Module struct {
	// Type is "copper", "active copper", "active optical", "transceiver", "internal" or "other".
	Type        string  `json:"type"`
	Vendor      string  `json:"vendor"`
	Part        string  `json:"part"`
	Revision    string  `json:"revision"`
	Serial      string  `json:"serial"`
	Length      float64 `json:"length_m,omitempty"`
	Temperature *Gauge  `json:"temperature_c,omitempty"`
	Voltage     *Gauge  `json:"voltage_v,omitempty"`
	RxPower     *Gauge  `json:"rx_power_dbm,omitempty"`
	TxPower     *Gauge  `json:"tx_power_dbm,omitempty"`
}

// Gauge is a reading, for power with a value for each lane, and the module's own alarm limits.
type Gauge struct {
	Values []float64 `json:"values"`
	Low    *float64  `json:"low,omitempty"`
	High   *float64  `json:"high,omitempty"`
}

// BER is the bit error rates of what a port has received in so many Seconds.
type BER struct {
	// Raw is before error correction, Effective after it, and Symbol after retransmission too.
	Raw       float64  `json:"raw"`
	Effective float64  `json:"effective"`
	Symbol    *float64 `json:"symbol,omitempty"`
	Seconds   int64    `json:"seconds"`
}

// Outlier is a cable end, or with port 0 a device, that deserves a look.
type Outlier struct {
	End
	Peer *End `json:"peer,omitempty"`
	// Kind is "ber", "raw-ber", "rx-power", "tx-power", "temperature", "voltage" or "firmware".
	Kind string `json:"kind"`
	// OverLimit says that a limit is passed. Otherwise it only differs from its like.
	OverLimit bool   `json:"over_limit"`
	Text      string `json:"text"`
	Part      string `json:"part,omitempty"`
	Serial    string `json:"serial,omitempty"`
}
