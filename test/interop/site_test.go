package interop_test

import (
	"strings"
	"testing"

	"weft/internal/topofile"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/test/judge"
	"weft/test/rig"
)

// site is a topology in Debian's ibsim, with a judge on its first node.
type site struct {
	*rig.Sim
	t        *testing.T
	topology *topofile.Topology
	port     transport.Port
}

func newSite(t *testing.T, path string) *site {
	t.Helper()
	s := &site{Sim: rig.Ibsim(t, path), t: t}
	var err error
	if s.topology, err = topofile.ReadFile(path); err != nil {
		t.Fatal(err)
	}
	if s.port, err = ibsim.Open(ibsim.Options{SocketName: s.SocketName}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.port.Close() })
	return s
}

// bringUp starts weft, and waits for it to say that the subnet is up.
func (s *site) bringUp(host *rig.Host, args ...string) *rig.Process {
	s.t.Helper()
	manager := host.Weft(args...)
	manager.WaitLog("SUBNET UP")
	return manager
}

func (s *site) stop(manager *rig.Process) {
	s.t.Helper()
	if err := manager.Stop(); err != nil {
		s.t.Fatalf("after SIGTERM: %v\n%s", err, manager.Tail())
	}
}

func (s *site) read() *judge.Fabric {
	s.t.Helper()
	fabric, err := judge.Read(s.port)
	if err != nil {
		s.t.Fatal(err)
	}
	return fabric
}

// sound reads the fabric, which must be all of the topology and have no problem.
func (s *site) sound() *judge.Fabric {
	s.t.Helper()
	fabric := s.read()
	if nodes, ends := len(fabric.Nodes), len(fabric.Linked()); nodes != len(s.topology.Nodes) || ends != s.cableEnds() {
		s.t.Errorf("read back %d of %d nodes and %d of %d cable ends", nodes, len(s.topology.Nodes), ends, s.cableEnds())
	}
	s.none(fabric.Problems())
	return fabric
}

// repaired waits for the manager to make a sound fabric, when that many cables are out.
func (s *site) repaired(manager *rig.Process, pulled int) (fabric *judge.Fabric) {
	s.t.Helper()
	last := ""
	manager.WaitUntil("mending the fabric", func() bool {
		fabric = s.read()
		problems := strings.Join(fabric.Problems(), "\n")
		if problems != last && problems != "" {
			s.t.Logf("not repaired yet:\n%s", problems)
		}
		last = problems
		return problems == ""
	})
	if got, want := len(fabric.Linked()), s.cableEnds()-2*pulled; got != want {
		s.t.Fatalf("%d cable ends have a link, not %d", got, want)
	}
	return fabric
}

func (s *site) cableEnds() (count int) {
	for _, node := range s.topology.Nodes {
		for _, port := range node.Ports {
			if port.IsCabled() {
				count++
			}
		}
	}
	return count
}

func (s *site) none(findings []string) {
	s.t.Helper()
	if len(findings) > 0 {
		s.t.Error(strings.Join(findings, "\n"))
	}
}
