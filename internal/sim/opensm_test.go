package sim_test

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	programs "weft/test/rig"
)

// tenants has H17 and H30 as limited members and H40 as a full one. Their default key is not at index 0.
const tenants = `Default=0x7fff, ipoib : ALL=limited, SELF=full;
blue=0x5, indx0, ipoib, sl=1 : %v=limited, %v=limited, %v=full;
`

// site is weft sim under stock OpenSM, on switches whose MFTs have two positions.
type site struct {
	*programs.Sim
	t     *testing.T
	guids map[string]ib.GUID
}

const siteShape = "fattree:2x16"

func newSite(t *testing.T) *site {
	t.Helper()
	topology, err := shape.Load(siteShape)
	must(t, err)
	s := &site{Sim: programs.WeftSim(t, siteShape), t: t, guids: map[string]ib.GUID{}}
	for _, node := range topology.Nodes {
		s.guids[node.ID] = node.Ports[1].GUID
	}
	return s
}

func (s *site) lid(node string) string {
	return regexp.MustCompile(` lid (\d+)`).FindStringSubmatch(s.Console(fmt.Sprintf("Dump %q", node)))[1]
}

func (s *site) want(command, text string) {
	s.t.Helper()
	if got := s.Console(command); !strings.Contains(got, text) {
		s.t.Errorf("%s printed %q, want %q", command, got, text)
	}
}

// joinBlue joins the partition's broadcast group.
func (s *site) joinBlue(node string) ib.LID {
	s.t.Helper()
	port, err := ibsim.Open(ibsim.Options{SocketName: s.SocketName, Host: node})
	must(s.t, err)
	defer port.Close()
	record := mad.MCMemberRecord{
		MGID: netip.MustParseAddr("ff12:401b:8005::ffff:ffff").As16(), PortGID: ib.MakeGID(ib.DefaultPrefix, s.guids[node]), JoinState: 1,
	}
	var manager ib.LID
	_, err = fmt.Sscan(s.lid("H0"), &manager)
	must(s.t, err)
	must(s.t, port.Send(transport.Packet{
		Peer: transport.Address{LID: manager, QP: ib.QP1}, MAD: mad.NewSARequest(mad.MethodSet, &record, mad.MemberJoin),
	}))
	reply, err := port.Receive()
	must(s.t, err)
	if status := mad.PeekSAHeader(reply.MAD).Status; reply.Undelivered || status != mad.StatusOK {
		s.t.Fatalf("the join of %s: status %v, undelivered %v", node, status, reply.Undelivered)
	}
	must(s.t, mad.Decode(&record, reply.MAD[mad.SAHeaderSize:]))
	return record.MLID
}

func TestOpenSMsTablesIsolateAndDeliver(t *testing.T) {
	for name, args := range map[string][]string{"plain": nil, "QoS": {"-Q"}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			file := programs.File(t, fmt.Sprintf(tenants, s.guids["H17"], s.guids["H30"], s.guids["H40"]))
			opensm := s.On("H0").OpenSM(append(args, "-P", file)...)
			opensm.WaitLog("SUBNET UP")

			s.want(`Send "H17" `+s.lid("H40")+" 5 1 2048", `delivered: "H40"[1] at P_Key index 0`)
			s.want(`Send "H0" `+s.lid("H17")+" 0xffff", `delivered: "H17"[1] at P_Key index 1`)
			s.want(`Send "H17" `+s.lid("H30")+" 5", string(sim.RefusedOutbound))
			s.want(`Inject "H17" `+s.lid("H30")+" 0x8005", string(sim.RefusedInbound))
			s.want(`Inject "H1" `+s.lid("H40")+" 5", string(sim.RefusedInbound))

			s.joinBlue("H17")
			s.joinBlue("H30")
			mlid := s.joinBlue("H40")
			opensm.WaitUntil("building the tree", func() bool {
				return strings.Contains(s.Console(fmt.Sprintf(`Send "H40" %d 5 1`, mlid)), "2 delivered, 0 dropped")
			})
			s.want(fmt.Sprintf(`Send "H17" %d 5 1`, mlid), "1 delivered, 1 dropped")
			opensm.WaitUntil("finishing its duties", func() bool { return strings.Contains(s.Console("Violations"), " 0 unfinished") })
			equal(t, "the verdict", strings.TrimSpace(s.Console("Violations")), "0 violations, 0 unfinished duties listed")
			if line := regexp.MustCompile(`.*(\] 0x01 -> |ERR [0-9A-F]{4}).*`).FindString(opensm.Log()); line != "" {
				t.Error(line)
			}
		})
	}
}
