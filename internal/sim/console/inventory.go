package console

import (
	"math"
	"strconv"
	"strings"

	"weft/internal/sim"
)

func (c *Console) nvidia() error {
	c.say("%d nodes are now NVIDIA's", c.network.MakeNVIDIA())
	return nil
}

func (c *Console) firmware(args *arguments) action {
	const expected = "a version such as 28.39.1002"
	var firmware sim.Firmware
	node, version := args.node(), args.word(expected)
	parts := strings.Split(version, ".")
	for i, part := range parts {
		// In decimal, whatever zeros lead.
		number, err := strconv.ParseUint(part, 10, 16)
		if err != nil || len(parts) != len(firmware.Version) {
			args.fail("expected %s, not %q", expected, version)
			break
		}
		firmware.Version[i] = uint32(number)
	}
	if args.more() {
		firmware.PSID = args.word("a PSID")
	}
	return func() error { return c.network.SetFirmware(node, firmware) }
}

func (c *Console) cable(args *arguments) action {
	t := args.port()
	changes := []func(*sim.Cable){args.cableSetting()}
	for args.more() {
		changes = append(changes, args.cableSetting())
	}
	return func() error {
		return c.network.ChangeCable(t.node, t.port, func(cable *sim.Cable) {
			for _, change := range changes {
				change(cable)
			}
		})
	}
}

func (a *arguments) cableSetting() func(*sim.Cable) {
	const expected = "vendor, part, serial, type, length, temperature, rx or tx, with = and a value"
	word := a.word(expected)
	name, value, hasValue := strings.Cut(word, "=")
	switch name = strings.ToLower(name); {
	case !hasValue:
	case name == "vendor":
		return func(c *sim.Cable) { c.Vendor = value }
	case name == "part":
		return func(c *sim.Cable) { c.Part = value }
	case name == "serial":
		return func(c *sim.Cable) { c.Serial = value }
	case name == "type":
		optical := strings.EqualFold(value, "optical")
		if !optical && !strings.EqualFold(value, "copper") {
			a.fail("expected the type optical or copper, not %q", value)
		}
		return func(c *sim.Cable) { c.Optical = optical }
	case name == "length":
		metres := a.decimal(value, "a length in metres")
		return func(c *sim.Cable) { c.Metres = metres }
	case name == "temperature":
		celsius := a.decimal(value, "a temperature in °C")
		return func(c *sim.Cable) { c.Temperature = celsius }
	case name == "rx":
		lanes := a.powers(value)
		return func(c *sim.Cable) { c.RxPower = lanes }
	case name == "tx":
		lanes := a.powers(value)
		return func(c *sim.Cable) { c.TxPower = lanes }
	}
	a.fail("expected %s, not %q", expected, word)
	return nil
}

func (a *arguments) decimal(text, what string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) {
		a.fail("expected %s, not %q", what, text)
	}
	return value
}

// powers is one for all lanes, or one for each with commas between.
func (a *arguments) powers(text string) (lanes [4]float64) {
	values := strings.Split(text, ",")
	if len(values) != 1 && len(values) != len(lanes) {
		a.fail("expected one power or %d, not %q", len(lanes), text)
	}
	for lane := range lanes {
		lanes[lane] = a.decimal(values[lane%len(values)], "a power in dBm")
	}
	return lanes
}

func (c *Console) bitErrors(args *arguments) action {
	const expected = "a bit error rate such as 1e-8"
	t := args.port()
	rates := [3]float64{args.amount(expected)}
	for i := 1; i < len(rates) && args.more(); i++ {
		rates[i] = args.amount(expected)
	}
	return func() error {
		return c.network.ChangeCable(t.node, t.port, func(cable *sim.Cable) {
			cable.RawBER, cable.EffectiveBER, cable.SymbolBER = rates[0], rates[1], rates[2]
		})
	}
}
