package sim

import (
	"errors"
	"fmt"
	"math"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Cable is what one end of a cable says about itself.
type Cable struct {
	Vendor, Part, Serial string
	// Optical is false for passive copper, which has no sensors.
	Optical bool
	Metres  float64
	// Temperature is in °C, and the powers of the lanes in dBm.
	Temperature      float64
	RxPower, TxPower [4]float64
	// WholeDBm makes the port ignore a request for power in µW, as older firmware does.
	WholeDBm bool
	// The bit error rates are before correction, after it, and after retransmission.
	RawBER, EffectiveBER, SymbolBER float64
}

func (c *Cable) check() error {
	within := func(low, high float64, values ...float64) bool {
		for _, value := range values {
			if !(value >= low && value <= high) {
				return false
			}
		}
		return true
	}
	switch most := len(mad.ModuleInfo{}.Part); {
	case max(len(c.Vendor), len(c.Part), len(c.Serial)) > most:
		return fmt.Errorf("a vendor, part or serial has at most %d bytes", most)
	case !within(0, 255, c.Metres):
		return fmt.Errorf("a length is from 0 to 255 m, not %g", c.Metres)
	case !within(-127, 127, c.Temperature):
		return fmt.Errorf("a temperature is from -127 to 127 °C, not %g", c.Temperature)
	case !within(-40, 18, append(c.RxPower[:], c.TxPower[:]...)...):
		return errors.New("a power is from -40 to 18 dBm")
	case !within(0, 0.5, c.RawBER, c.EffectiveBER, c.SymbolBER):
		return errors.New("a bit error rate is from 0 to 0.5")
	}
	return nil
}

// ChangeCable has change edit what a port says about its cable, which stays with the port. It must not call the Network.
func (n *Network) ChangeCable(node string, number ib.PortNum, change func(*Cable)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, err := n.findPort(node, number)
	switch {
	case err != nil:
		return err
	case !p.node.chip().isRecent():
		return fmt.Errorf("%q has no registers to show a cable in: only NVIDIA's chips from EDR on do", p.node.ID)
	case p.peer == nil:
		return fmt.Errorf("%v has no cable", p)
	}
	cable := p.cable()
	change(&cable)
	if err := cable.check(); err != nil {
		return err
	}
	if p.node.vendor.cables == nil {
		p.node.vendor.cables = map[ib.PortNum]Cable{}
	}
	p.node.vendor.cables[p.number] = cable
	return nil
}

// cable is what was set, or else what the seed makes of a healthy one: copper to a host, and optical between switches.
func (p *port) cable() Cable {
	if cable, set := p.node.vendor.cables[p.number]; set {
		return cable
	}
	own := scramble(p.node.salt + uint64(p.number))
	shared := scramble(own + scramble(p.peer.node.salt+uint64(p.peer.number)))
	// around is bell-shaped, and within three deviations.
	around := func(mean, deviation float64) float64 {
		own = scramble(own)
		return mean + deviation*(float64(own&0xffff+own>>16&0xffff+own>>32&0xffff)/0x8000-3)
	}
	speed := min(p.profile().Speed, p.peer.profile().Speed)
	c := Cable{Vendor: "Mellanox", Serial: fmt.Sprintf("MT23%02dSM%06d", 1+shared%52, shared>>8%1e6), Metres: float64(1 + shared>>40%2)}
	kind := "DAC"
	if c.Optical = p.node.isSwitch() && p.peer.node.isSwitch(); c.Optical {
		kind, c.Metres, c.Temperature = "AOC", 10*c.Metres, around(48, 3)
		for lane := range c.RxPower {
			c.RxPower[lane], c.TxPower[lane] = around(0, 0.6), around(1, 0.4)
		}
	}
	c.Part = fmt.Sprintf("SIM-%v-%s%02.0f", speed, kind, c.Metres)
	if speed >= ib.HDR {
		c.RawBER = math.Pow(10, around(-9, 0.5))
	}
	return c
}
