package interop_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/test/judge"
	"weft/test/rig"
)

// inspection is a fat tree under weft, with the stock tools on another host
// than the manager's, so that their questions travel by its tables.
type inspection struct {
	*site
	manager *rig.Process
	host    *rig.Host
	fabric  *judge.Fabric
}

// slowTree is 4xHDR, but for H6's link at 1xQDR and both uplinks of L1 (H2 and H3) at 4xEDR.
func slowTree(t *testing.T) string {
	t.Helper()
	topology, err := shape.Generate("fattree:2x4")
	if err != nil {
		t.Fatal(err)
	}
	slow := func(id string, number ib.PortNum, width ib.Width, speed ib.Speed) {
		near := &topology.Nodes[slices.IndexFunc(topology.Nodes, func(n topofile.Node) bool { return n.ID == id })].Ports[number]
		far := &topology.Nodes[near.Peer.Node].Ports[near.Peer.Port]
		near.Width, near.Speed, far.Width, far.Speed = width, speed, width, speed
	}
	slow("H6", 1, ib.Width1x, ib.QDR)
	slow("L1", 3, ib.Width4x, ib.EDR)
	slow("L1", 4, ib.Width4x, ib.EDR)
	var text strings.Builder
	if err := topology.Write(&text); err != nil {
		t.Fatal(err)
	}
	return rig.File(t, text.String())
}

func TestStockTools(t *testing.T) {
	t.Parallel()
	for name, inspect := range map[string]func(*inspection){
		"ibnetdiscover": (*inspection).ibnetdiscover, "iblinkinfo": (*inspection).iblinkinfo,
		"ibtracert": (*inspection).ibtracert, "ibroute": (*inspection).ibroute, "sminfo": (*inspection).sminfo,
		"NodeRecord": (*inspection).nodeRecords, "PortInfoRecord": (*inspection).portInfoRecords,
		"PathRecord": (*inspection).pathRecords, "ClassPortInfo": (*inspection).classPortInfo,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, slowTree(t))
			manager := s.bringUp(s.On("H0"), "-p", "7", "-s", "1")
			inspect(&inspection{site: s, manager: manager, host: s.On("H5"), fabric: s.sound()})
		})
	}
}

// endpoint is the port of a node that has its LID.
func (in *inspection) endpoint(name string) *judge.Port {
	node := in.fabric.Node(name)
	if node.Type == ib.Switch {
		return node.Ports[0]
	}
	return node.Ports[1]
}

func (in *inspection) lid(name string) string { return strconv.Itoa(int(in.endpoint(name).Info.LID)) }

// sameLines checks that the parts of output that match pattern are want, in any order.
func (in *inspection) sameLines(output, pattern string, want []string) {
	in.t.Helper()
	var got []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1) {
		got = append(got, strings.Join(match[1:], " "))
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		in.t.Errorf("-want +got:\n%s\nin:\n%s", diff, output)
	}
}

func (in *inspection) ibnetdiscover() {
	var want []string
	for _, port := range in.fabric.Linked() {
		near, far := port.Node.Description, port.Peer.Node.Description
		want = append(want, fmt.Sprint(in.lid(near), " ", port.Number, " ", in.endpoint(near).GUID, " ", in.lid(far), " ", port.Peer.Number, " ", near, " ", far))
	}
	in.sameLines(in.host.Run("ibnetdiscover", "-p"), `(\d+) +(\d+) (0x\w+) \w+ \w+ - \w+ +(\d+) +(\d+) 0x\w+ \( '(\w+)' - '(\w+)' \)`, want)
}

func (in *inspection) iblinkinfo() {
	var want []string
	for _, node := range in.topology.Nodes {
		for number, port := range node.Ports {
			if port.IsCabled() {
				want = append(want, fmt.Sprintf("%s %s %d %dX Active LinkUp %s", node.ID, in.lid(node.ID), number, port.Width.Lanes(), in.topology.Nodes[port.Peer.Node].ID))
			}
		}
	}
	in.sameLines(in.host.Run("iblinkinfo", "-l"), `" *(\w+)" +(\d+) +(\d+)\[ *\] ==\( *(\w+) .*? (\w+)/ *(\w+)\)==>.*"(\w+)"`, want)
}

func (in *inspection) ibtracert() {
	for pair, want := range map[[2]string]string{
		{"H0", "H1"}: "H0 L0 H1 H1", {"H0", "H7"}: "H0 L0 S[01] L3 H7 H7", {"H6", "H2"}: "H6 L3 S[01] L1 H2 H2",
		{"H0", "S1"}: "H0 L0 S1 S1", {"L2", "H0"}: "L2 S[01] L0 H0 H0",
	} {
		output := in.host.Run("ibtracert", in.lid(pair[0]), in.lid(pair[1]))
		hops := strings.Join(regexp.MustCompile(`"\w+"`).FindAllString(output, -1), " ")
		if !regexp.MustCompile("^" + want + "$").MatchString(strings.ReplaceAll(hops, `"`, "")) {
			in.t.Errorf("want %s, got\n%s", want, output)
		}
	}
}

// ibroute asks each LID in the table who it is, so this also sends a packet to every one.
func (in *inspection) ibroute() {
	leaf := in.fabric.Node("L2")
	var want []string
	exits := map[ib.PortNum]int{}
	for _, port := range in.fabric.Endpoints() {
		exit := leaf.Table[port.Info.LID]
		want = append(want, fmt.Sprintf("0x%04x %03d %s %s", port.Info.LID, exit, port.GUID, port.Node.Description))
		if port.IsHost() {
			exits[exit]++
		}
	}
	in.sameLines(in.host.Run("ibroute", in.lid("L2")), `(0x\w+) (\d+) : \(.* portguid (0x\w+): '(\w+)'\)`, want)
	if even := map[ib.PortNum]int{1: 1, 2: 1, 3: 3, 4: 3}; !cmp.Equal(exits, even) {
		in.t.Errorf("hosts behind each port of L2: %v, want %v", exits, even)
	}
}

func (in *inspection) sminfo() {
	first := in.host.Run("sminfo")
	in.sameLines(first, `sm lid (\d+) sm guid (\w+), activity count \d+ priority (\d+) state 3 SMINFO_MASTER`,
		[]string{fmt.Sprintf("%s %#x 7", in.lid("H0"), uint64(in.endpoint("H0").GUID))})
	in.manager.WaitUntil("its activity count moving", func() bool { return in.host.Run("sminfo") != first })
}

// saquery checks fields of the one record that a query gives. Under ibsim-run it could not show many.
func (in *inspection) saquery(want map[string]string, args ...string) {
	in.t.Helper()
	output := in.host.Run("saquery", args...)
	if strings.Count(output, "Record dump:") > 1 {
		in.t.Errorf("saquery %s gave several records:\n%s", args, output)
	}
	got := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^\s*([\w ]+):?\.+(.*)$`).FindAllStringSubmatch(output, -1) {
		if _, wanted := want[match[1]]; wanted || want == nil {
			got[match[1]] = match[2]
		}
	}
	if len(got)+len(want) > 0 && !cmp.Equal(want, got) {
		in.t.Errorf("saquery %s: -want +got:\n%s", args, cmp.Diff(want, got))
	}
}

func (in *inspection) nodeRecords() {
	for name, kind := range map[string]string{"H0": "Channel Adapter", "H7": "Channel Adapter", "L1": "Switch", "S1": "Switch"} {
		port := in.endpoint(name)
		in.saquery(map[string]string{
			"lid": in.lid(name), "node_type": kind, "num_ports": strconv.Itoa(len(port.Node.Ports) - 1),
			"node_guid": port.Node.GUID.String(), "port_guid": port.GUID.String(), "NodeDescription": name,
		}, "NR", in.lid(name))
	}
	in.saquery(nil, "NR", "999")
}

func (in *inspection) portInfoRecords() {
	in.saquery(map[string]string{
		"EndPortLid": in.lid("H6"), "PortNum": "1", "Lid": in.lid("H6"), "SMLid": in.lid("H0"), "LMC": "0",
		"GidPrefix": "0xfe80000000000000", "LinkState": "Active", "LinkWidthActive": "1X", "OperVLs": "VL0-7",
	}, "PIR", in.lid("H6")+"/1")
	in.saquery(map[string]string{
		"EndPortLid": in.lid("L1"), "PortNum": "3", "LinkState": "Active", "LinkWidthActive": "4X",
	}, "PIR", in.lid("L1")+"/3")
	// -s asks for the ports whose capabilities include IsSM.
	in.saquery(map[string]string{"EndPortLid": in.lid("H0"), "base_lid": in.lid("H0")}, "-s")
}

func (in *inspection) pathRecords() {
	// The selector "exactly" is 0x80. ibsim's ports carry 2048 bytes, which is code 4.
	const rate200, rate100, rate10 = "0x91", "0x90", "0x83"
	gid := func(name string) string { return ib.MakeGID(ib.DefaultPrefix, in.endpoint(name).GUID).String() }
	for pair, rate := range map[[2]string]string{
		{"H0", "H5"}: rate200, {"H2", "H3"}: rate200, {"H5", "H2"}: rate100, {"H3", "H7"}: rate100, {"H1", "H6"}: rate10, {"H6", "H7"}: rate10,
	} {
		from, to := pair[0], pair[1]
		want := map[string]string{
			"sgid": gid(from), "dgid": gid(to), "slid": in.lid(from), "dlid": in.lid(to),
			"pkey": "0xFFFF", "sl": "0x0", "mtu": "0x84", "rate": rate, "pkt_life": "0x92", "num_path_revers": "0x80",
		}
		in.saquery(want, "-p", "--src-to-dst", in.lid(from)+":"+in.lid(to))
		in.saquery(want, "-p", "--sgid-to-dgid", gid(from)+"-"+gid(to))
	}
}

func (in *inspection) classPortInfo() {
	in.saquery(map[string]string{
		"Base version": "1", "Class version": "2", "Redirect LID": "0", "Redirect QP": "0x00000001", "Redirect QKey": "0x80010000",
	}, "-c")
}
