package rig

import (
	"testing"

	"weft/internal/sim"
	"weft/internal/sim/server"
	"weft/internal/topofile"
)

// Model is what weft sim runs, inside the test, so that its devices can be customised.
type Model struct {
	*sim.Network
	// SocketName is its IBSIM_SOCKNAME, which no other simulator has.
	SocketName string
	t          testing.TB
}

// NewModel serves a topology on ibsim's sockets.
func NewModel(t testing.TB, topology *topofile.Topology, options sim.Options) *Model {
	t.Helper()
	network, err := sim.New(topology, options)
	check(t, err)
	t.Cleanup(func() { network.Close() })
	m := &Model{Network: network, SocketName: uniqueName(), t: t}
	sockets, err := server.Listen(network, m.SocketName)
	check(t, err)
	t.Cleanup(func() { _ = sockets.Close() })
	return m
}

// On is as Sim.On.
func (m *Model) On(node string) *Host {
	return &Host{t: m.t, name: node, socketName: m.SocketName, CacheDir: m.t.TempDir()}
}
