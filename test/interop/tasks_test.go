package interop_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/test/expect"
	"weft/test/judge"
	"weft/test/rig"
)

// TestTaskPages runs each page that has prompts from top to bottom, on a fabric of its own. The prompt sim# is the simulator's console.
func TestTaskPages(t *testing.T) {
	t.Parallel()
	topology, err := filepath.Abs("testdata/manual.topo")
	expect.NoError(t, err)
	pages, err := filepath.Glob("../../docs/*.md")
	expect.NoError(t, err)
	pages = slices.DeleteFunc(pages, func(path string) bool {
		return path == migrationPage || !strings.Contains(mustRead(t, path), "```console")
	})
	if len(pages) == 0 {
		t.Fatal("no page has prompts")
	}
	for _, path := range pages {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			sim := rig.WeftSim(t, topology)
			sim.Console("NVIDIA")
			machines := map[string]*machine{}
			for _, step := range slices.Concat(readBlocks(t, mustRead(t, path))...) {
				if step.host == "sim" {
					if reply := sim.Console(step.command); strings.Contains(reply, "error:") {
						t.Fatalf("%s: %s", step.command, reply)
					}
					continue
				}
				if machines[step.host] == nil {
					machines[step.host] = newMachine(t, sim, step.host, debianEtc)
					machines[step.host].peers = machines
				}
				machines[step.host].do(step)
			}
		})
	}
}

// joinBroadcastGroup stands in for IPoIB, which asks to join the default partition's group when its interface comes up.
func (m *machine) joinBroadcastGroup() error {
	port, err := ibsim.Open(ibsim.Options{SocketName: m.sim.SocketName, Host: m.node})
	if err != nil {
		return err
	}
	defer port.Close()
	fabric, err := judge.Read(port)
	if err != nil {
		return err
	}
	for _, own := range fabric.Endpoints() {
		if !strings.HasPrefix(own.Node.Description, m.node+" ") {
			continue
		}
		join := &mad.MCMemberRecord{
			MGID:    netip.MustParseAddr("ff12:401b:ffff::ffff:ffff").As16(),
			PortGID: ib.MakeGID(ib.DefaultPrefix, own.GUID), JoinState: mad.JoinFull,
		}
		sa := transport.Address{LID: own.Info.MasterSMLID, QP: ib.QP1}
		if err := port.Send(transport.Packet{Peer: sa, MAD: mad.NewSARequest(mad.MethodSet, join, mad.MemberJoin), ReplyWithin: time.Minute}); err != nil {
			return err
		}
		_, err := port.Receive()
		return err
	}
	return fmt.Errorf("the fabric has no host %s", m.node)
}
