package engine

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// diamond has two ways from A to D.
const diamond = "A-B A-C B-D C-D A-a D-x D-y"

func TestFilesSteerMinhop(t *testing.T) {
	s := draw(t, diamond)
	s.wantRoutes(s.options("minhop", nil), "a x: A1 B2", "a y: A2 C2")
	s.wantRoutes(s.options("minhop", files{OrderFile: "<y>"}), "a y: A1 B2", "a x: A2 C2")
	s.wantRoutes(s.options("minhop", files{SearchFile: "<A> 2"}), "a x: A2 C2", "a y: A1 B2")
	s.wantRoutes(s.options("minhop", files{IgnoreFile: "<A> 1"}), "a x: A1 B2", "a y: A1 B2")
	s.wantRoutes(s.options("minhop", files{WeightsFile: "<B> 2 2"}), "a x: A2 C2", "a y: A2 C2", "x a: D1 B1", "B x: B2")
	s.wantRoutes(s.options("dor", files{WeightsFile: "<B> 2 4"}), "B x: B1 A2 C2")
	s.wantRoutes(s.options("sssp", files{WeightsFile: "<B> 2 4", SearchFile: "<A> 2"}), "a x: A1 B2")
}

func TestRootsAndIDsSteerUpdn(t *testing.T) {
	// C and D are equally far from A, and the lower of the two is passed by no route.
	s := draw(t, "A-B B-C C-D D-E E-A A-a B-b C-c D-d E-e")
	wantRefusal(t, s.Graph, s.options("updn", nil), "finds no root")
	s.wantRoutes(s.options("updn", files{RootFile: "<A>"}), "b d: B2 C2", "e c: E2 A1 B2")
	s.wantRoutes(s.options("updn", files{RootFile: "<a> an adapter", IDsFile: "<C> 9\n<D> 8"}), "b d: B1 A2 E1", "e c: E1 D1")
}

func TestSSSPBalancesIONodesByThemselves(t *testing.T) {
	s := draw(t, "A-B A-B A-a B-x B-c B-y")
	s.wantRoutes(s.options("sssp", nil), "a x: A1", "a y: A1")
	s.wantRoutes(s.options("sssp", files{IOFile: "<x>\n<y>"}), "a x: A1", "a y: A2")
	s.wantRoutes(s.options("dfsssp", files{ComputeFile: "<c>\n<a>", IOFile: "<x>\n<y>"}), "a c: A1", "a x: A1", "a y: A2")
}

func TestLinesThatNameNothingAreReported(t *testing.T) {
	s := draw(t, diamond)
	s.end("x").NodeGUID = 0x77
	faults := mustRun(t, s.Graph, s.options("minhop", files{OrderFile: "<a>\n0x99\n0x77", WeightsFile: "<A> 9 2\n<a> 1 2"})).Faults
	for _, text := range []string{
		"guid_routing_order_file:2: 0x0000000000000099 is on no port", ":3: 0x0000000000000077 is a node's GUID",
		"hop_weights_file:1: 0x0000000000000100 has no port 9", "is on no switch",
	} {
		wantFault(t, faults, fault.RoutingFile, text)
	}
	if len(faults) != 4 {
		t.Error(faults)
	}
}

func dumpOf(g *graph.Graph, tables graph.Tables) string {
	var text strings.Builder
	for at, sw := range g.Switches {
		fmt.Fprintf(&text, "Unicast lids [0-%d] of switch Lid 1 guid %v ('%s'):\n", g.TopLID(), sw.GUID, sw.Description)
		for _, end := range g.Ends {
			fmt.Fprintf(&text, "0x%04x %03d # Channel Adapter portguid %v: 'x'\n", uint16(end.LID), tables[at][end.LID], end.GUID)
		}
		fmt.Fprintf(&text, "%d lids dumped\n", g.TopLID())
	}
	return text.String()
}

func TestFileTakesTheTablesOfADump(t *testing.T) {
	s := draw(t, diamond)
	tables := mustRun(t, s.Graph, s.options("minhop", files{OrderFile: "<y>"})).Tables
	o := s.options("file", files{TablesFile: dumpOf(s.Graph, tables)})
	if got := mustRun(t, s.Graph, o).Tables; !reflect.DeepEqual(got, tables) {
		t.Errorf("got %v, want %v", got, tables)
	}

	for port, reason := range map[ib.PortNum]string{1: "forwarding loop", 9: "cannot reach LID"} {
		tables[s.end("B").Switch][s.end("y").LID] = port
		wantRefusal(t, s.Graph, s.options("file", files{TablesFile: dumpOf(s.Graph, tables)}), reason)
	}
	wantRefusal(t, s.Graph, s.options("file", nil), "needs lfts_file")
	wantRefusal(t, draw(t, diamond+" D-E").Graph, o, `no table for "E"`)

	s.end("x").LID, s.end("y").LID = s.end("y").LID, 40
	s.wantRoutes(o, "a y: A1 B2", "a x: A2 C2")
}

func TestFileTakesHopCounts(t *testing.T) {
	s := draw(t, "A-B A-B A-B A-a B-x B-y")
	// A dump has the LIDs of switches only. B has had another since.
	const matrix = "Switch: guid <A>\n0x0009: ff 05 02 02 ff # portguid <B>\nSwitch: guid <B>\n0x0001: ff ff ff 02 ff ff\n"
	s.wantRoutes(s.options("file", files{MatrixFile: matrix}), "a x: A2", "a y: A3", "x a: B3")
	wantRefusal(t, s.Graph, s.options("file", files{MatrixFile: strings.Replace(matrix, "0x0001", "0x0007", 1)}), "cannot reach LID")
}
