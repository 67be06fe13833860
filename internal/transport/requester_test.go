package transport_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/mad"
	"weft/internal/transport"
)

// echoPort answers after a millisecond, but never a probe, whose times it notes.
type echoPort struct {
	transport.Port
	answers chan transport.Packet
	probed  []time.Time
}

func (p *echoPort) Send(packet transport.Packet) error {
	var smp mad.SMP
	if err := mad.Decode(&smp, packet.MAD); err != nil || smp.Attr == mad.AttrNodeInfo {
		p.probed = append(p.probed, time.Now())
		return err
	}
	smp.Answer(mad.StatusOK)
	time.AfterFunc(time.Millisecond, func() { p.answers <- transport.Packet{MAD: mad.Marshal(&smp)} })
	return nil
}

func (p *echoPort) Receive() (transport.Packet, error) {
	if packet, open := <-p.answers; open {
		return packet, nil
	}
	return transport.Packet{}, transport.ErrClosed
}

type get struct {
	device string
	attr   mad.AttrID
	then   func()
}

func (g *get) Device() string   { return g.device }
func (g *get) IsProbe() bool    { return g.attr == mad.AttrNodeInfo }
func (*get) Accept([]byte) bool { return true }
func (g *get) Finish(error)     { g.then() }

func (g *get) Encode(buf []byte, tid uint32) transport.Address {
	smp := mad.NewDirectedSMP("", mad.MethodGet, g.attr, 0)
	smp.TID = mad.TID(tid)
	mad.Encode(&smp, buf)
	return transport.Directed()
}

func TestASleepingOwnerWakesWhenALostProbeGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port := &echoPort{answers: make(chan transport.Packet)}
		defer close(port.answers)
		mux := transport.NewMux(port)
		r := mux.NewRequester(transport.Limits{InFlight: 4, Timeout: time.Second})
		go func() { _ = mux.Serve(nil) }()
		probeFour := func() {
			for i := range 4 {
				r.Submit(&get{fmt.Sprint(i), mad.AttrNodeInfo, func() {}})
			}
		}
		// The first four halve the allowance. The next are sent in the owner's place.
		var began time.Time
		for range 2 {
			port.probed, began = nil, time.Now().Add(time.Millisecond)
			r.Submit(&get{"switch", mad.AttrPortInfo, probeFour})
			if err := r.Wait(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		later := began.Add(time.Second / 2)
		if want := []time.Time{began, began, later, later}; !slices.EqualFunc(port.probed, want, time.Time.Equal) {
			t.Errorf("probed at %v, want %v", port.probed, want)
		}
	})
}
