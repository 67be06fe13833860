// Package differential_test runs weft and stock OpenSM on the same fabric and
// files, and compares what they write to the devices and what their SAs answer.
package differential_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/topofile"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/test/expect"
	"weft/test/rig"
)

const topologyFile = "testdata/tree.topo"

// end is an end port of the topology, with the LID that both managers are made to give it.
type end struct {
	node string
	port ib.PortNum
	guid ib.GUID
	lid  ib.LID
}

var (
	manager = end{"M", 1, 0x101, 4}
	hostA   = end{"A", 1, 0x201, 8}
	hostB   = end{"B", 1, 0x301, 12}
	hostC   = end{"C", 1, 0x401, 16}
	hostD1  = end{"D", 1, 0x501, 20}
	hostD2  = end{"D", 2, 0x502, 24}
	hostE   = end{"E", 1, 0x601, 68}
	router1 = end{"R1", 1, 0x701, 28}
	router2 = end{"R2", 1, 0x801, 32}
	switch1 = end{"S1", 0, 0x1000, 36}
	switch2 = end{"S2", 0, 0x2000, 40}

	ends = []end{manager, hostA, hostB, hostC, hostD1, hostD2, hostE, router1, router2, switch1, switch2}
)

func (e end) gid() ib.GID { return ib.MakeGID(ib.DefaultPrefix, e.guid) }

func (e end) String() string { return fmt.Sprintf("%s[%d]", e.node, e.port) }

// setup is what both managers are given. An empty file is not given at all.
type setup struct {
	options, partitions, qosPolicy, prefixRoutes string
	flags                                        []string
	lmc                                          ib.LMC
	// hardware chooses weft's simulator, and changes its devices. Without it the simulator is ibsim.
	hardware func(*sim.Profile)
	// oneSweep leaves OpenSM as it is after its first sweep.
	oneSweep bool
}

// plainHardware is weft's simulator as it comes.
func plainHardware(*sim.Profile) {}

// mixedHardware has ports with less than the rest.
func mixedHardware(p *sim.Profile) {
	switch p.ID {
	case "A":
		p.Ports[1].VLArbCap = 40
	case "B":
		p.Ports[1].MTUCap, p.Ports[1].VLCap = ib.MTU2048, ib.VLs4
	case "E":
		p.Ports[1].MTUCap, p.Ports[1].VLCap = ib.MTU1024, ib.VLs1
	case "S2":
		p.Ports[18].MTUCap, p.Ports[18].VLCap = ib.MTU2048, ib.VLs2
	}
	if p.ID == "A" || p.ID == "S1" {
		for i := range p.Ports {
			p.Ports[i].VLCap = ib.VLs15
		}
	}
}

// site is one manager on a simulator of its own.
type site struct {
	t          *testing.T
	socketName string
	// model is nil on ibsim.
	model   *rig.Model
	manager *rig.Process
	clients map[end]*client
	isWeft  bool
}

// start returns when both managers have brought their subnets up.
func (s setup) start(t *testing.T) (opensm, weft *site) {
	t.Helper()
	rig.Need(t, "opensm", "ibsim-run")
	args := s.args(t)
	openSMArgs := args
	if strings.Contains(s.options, "qos_sw0_sl2vl") {
		// OpenSM writes port 0's map twice, first as the other ports'. Only with one dispatcher does it record the replies in order.
		openSMArgs = append([]string{"-d1"}, args...)
	}
	opensm, weft = s.newSite(t, (*rig.Host).OpenSM, openSMArgs), s.newSite(t, (*rig.Host).Weft, args)
	weft.isWeft = true
	opensm.manager.WaitLog("SUBNET UP")
	if !s.oneSweep {
		opensm.sweepAgain()
	}
	weft.manager.WaitLog("SUBNET UP")
	return opensm, weft
}

// sweepAgain lets OpenSM catch up with the VLs that its first sweep gave the links.
func (s *site) sweepAgain() {
	s.t.Helper()
	var signalled time.Time
	s.manager.WaitUntil("sweeping again", func() bool {
		if strings.Count(s.manager.Log(), "SUBNET UP") > 1 {
			return true
		}
		// A signal that comes just before OpenSM's main loop sleeps waits ten seconds.
		if time.Since(signalled) > 2*time.Second {
			s.manager.Signal(syscall.SIGHUP)
			signalled = time.Now()
		}
		return false
	})
}

func (s setup) args(t *testing.T) []string {
	args := append([]string{"-s", "0", "-l", fmt.Sprint(s.lmc)}, s.flags...)
	for flag, text := range map[string]string{"-F": s.options, "-P": s.partitions, "-Y": s.qosPolicy, "--prefix_routes_file": s.prefixRoutes} {
		if text != "" {
			args = append(args, flag, rig.File(t, text))
		}
	}
	return args
}

func (s setup) newSite(t *testing.T, run func(*rig.Host, ...string) *rig.Process, args []string) *site {
	t.Helper()
	at := &site{t: t, clients: map[end]*client{}}
	var host *rig.Host
	if s.hardware == nil {
		simulator := rig.Ibsim(t, topologyFile)
		host, at.socketName = simulator.On(manager.node), simulator.SocketName
	} else {
		topology, err := topofile.ReadFile(topologyFile)
		expect.NoError(t, err)
		at.model = rig.NewModel(t, topology, sim.Options{Customize: func(p *sim.Profile) {
			// OpenSM's second sweep reads PortInfo without asking for extended speeds.
			p.HideSpeeds = sim.Nobody
			s.hardware(p)
		}})
		host = at.model.On(manager.node)
	}
	expect.NoError(t, os.WriteFile(filepath.Join(host.CacheDir, "guid2lid"), []byte(s.guid2lid()), 0o600))
	at.manager = run(host, args...)
	return at
}

func (s setup) guid2lid() string {
	var text strings.Builder
	for _, e := range ends {
		lids := s.lidsOf(e)
		fmt.Fprintf(&text, "%v 0x%04x 0x%04x\n\n", e.guid, lids.Base, lids.Last())
	}
	return text.String()
}

func (s setup) lidsOf(e end) ib.LIDRange {
	if e.port == 0 {
		return ib.LIDRange{Base: e.lid}
	}
	return ib.LIDRange{Base: e.lid, LMC: s.lmc}
}

// attach opens an end port. ibsim offers only an adapter's first.
func (s *site) attach(e end) transport.Port {
	s.t.Helper()
	var port transport.Port
	var err error
	if s.model != nil {
		port, err = s.model.Attach(e.node, e.port, transport.Client)
	} else {
		port, err = ibsim.Open(ibsim.Options{SocketName: s.socketName, Host: e.node})
	}
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { _ = port.Close() })
	return port
}

// endAt is the port that has a LID, with any LMC in these tests, or the zero end.
func endAt(lid ib.LID) end {
	for _, e := range ends {
		if e.lid == lid&^3 {
			return e
		}
	}
	return end{}
}
