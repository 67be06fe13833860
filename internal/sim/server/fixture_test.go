package server

import (
	"crypto/rand"
	"errors"
	"net"
	"testing"
	"time"

	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/internal/transport/simwire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T) *Server {
	t.Helper()
	return serveWith(t, sim.Options{})
}

func serveWith(t *testing.T, options sim.Options) *Server {
	t.Helper()
	topology, err := shape.Generate("fattree:2x4")
	check(t, err)
	topology.Nodes[0].Ports[1].GUID = 0xabc000
	network, err := sim.New(topology, options)
	check(t, err)
	t.Cleanup(network.Close)
	s, err := Listen(network, "weft-"+rand.Text()[:12])
	check(t, err)
	t.Cleanup(func() {
		if err := s.Close(); err != nil && !errors.Is(err, net.ErrClosed) {
			t.Error(err)
		}
	})
	return s
}

func tryOpen(s *Server, host string, role transport.Role) (transport.Port, error) {
	return ibsim.Open(ibsim.Options{SocketName: string(s.Name()), Host: host, Role: role})
}

func open(t *testing.T, s *Server, host string, role transport.Role) transport.Port {
	t.Helper()
	p, err := tryOpen(s, host, role)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

func directedGet(route mad.Route, attr mad.AttrID, tid mad.TID) transport.Packet {
	smp := mad.NewDirectedSMP(route, mad.MethodGet, attr, 0)
	smp.TID = tid
	return transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&smp)}
}

func receive(t *testing.T, p transport.Port) (transport.Packet, mad.SMP) {
	t.Helper()
	packet, err := p.Receive()
	check(t, err)
	var smp mad.SMP
	check(t, mad.Decode(&smp, packet.MAD))
	return packet, smp
}

// wantServed fails unless a new client can attach, and read its switch.
func wantServed(t *testing.T, s *Server) {
	t.Helper()
	p := open(t, s, "H1", transport.Client)
	check(t, p.Send(directedGet("\x01", mad.AttrNodeInfo, 1)))
	if packet, smp := receive(t, p); packet.Undelivered || smp.Method != mad.MethodGetResp || smp.Status != mad.StatusOK {
		t.Fatalf("got %+v, undelivered %v", smp.Header, packet.Undelivered)
	}
	check(t, p.Close())
}

// rawClient speaks the protocol by hand, so that it can misbehave.
type rawClient struct {
	t             *testing.T
	server        *Server
	id            simwire.ClientID
	slot          simwire.Slot
	control, data *net.UnixConn
}

func dialRaw(t *testing.T, s *Server, id simwire.ClientID) *rawClient {
	t.Helper()
	control, err := net.DialUnix(simwire.Network, s.name.ClientControl(id), s.name.Control())
	check(t, err)
	check(t, control.SetDeadline(time.Now().Add(time.Minute)))
	data, err := net.ListenUnixgram(simwire.Network, s.name.ClientData(id))
	check(t, err)
	c := &rawClient{t: t, server: s, id: id, control: control, data: data}
	t.Cleanup(c.kill)
	return c
}

func connectRaw(t *testing.T, s *Server, id simwire.ClientID) *rawClient {
	t.Helper()
	c := dialRaw(t, s, id)
	reply := c.call(simwire.OpConnect, simwire.Connect{ID: id}.Payload())
	if reply.Op != simwire.OpConnect {
		t.Fatalf("client %d was refused", id)
	}
	c.slot = simwire.Slot(reply.Payload.Connect().ID)
	return c
}

func (c *rawClient) ask(op simwire.Op, payload simwire.Payload) {
	c.t.Helper()
	_, err := c.control.Write((&simwire.Control{Slot: c.slot, Op: op, Payload: payload}).Marshal())
	check(c.t, err)
}

func (c *rawClient) call(op simwire.Op, payload simwire.Payload) simwire.Control {
	c.t.Helper()
	c.ask(op, payload)
	b := make([]byte, simwire.ControlSize)
	_, err := c.control.Read(b)
	check(c.t, err)
	reply, err := simwire.ParseControl(b)
	check(c.t, err)
	return reply
}

func (c *rawClient) write(datagram []byte) {
	c.t.Helper()
	_, err := c.data.WriteToUnix(datagram, c.server.name.Data(c.slot))
	check(c.t, err)
}

func (c *rawClient) send(p transport.Packet) {
	c.t.Helper()
	var b [simwire.DataSize]byte
	(&simwire.Data{DLID: p.Peer.LID, DQP: p.Peer.QP, MAD: p.MAD}).Encode(&b)
	c.write(b[:])
}

func (c *rawClient) kill() {
	_ = c.control.Close()
	_ = c.data.Close()
}
