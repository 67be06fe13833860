package cabling_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/cabling"
	"weft/internal/ib"
)

// sheets each have L0:1 to H0, and L0:3 to S0:1.
var sheets = map[string]string{
	"two columns":       "L0:1,H0\nL0:3,S0:1\n",
	"spellings":         "L0 port 1,H0[1]\nl0/3, S0 P1",
	"four columns":      "L0,1,H0,\nL0,3.0,S0,1.0\n",
	"German Excel":      "\ufeffsep=;\r\nVerkabelung;;;\r\n;;;\r\nVon;Anschluss;Bis;Anschluss\r\nL0;1,0;H0;1\r\nL0;3;S0;1\r\n",
	"UTF-16":            "\xff\xfe" + strings.Join(strings.Split("L0:1\tH0\r\nL0:3\tS0:1\r\n", ""), "\x00") + "\x00",
	"title and total":   "\"Hall 2, rev. 3\"\n\nFrom,To\n# rack 1\nL0:1,H0\n,\nFrom,To\nL0:3,S0:1\nTotal,2\n",
	"racks and labels":  "Cable ID,Source Rack,Source Device,Source Port,Dest Rack,Dest Device,Dest Port,Speed,Length\nc1,R1,L0,1,R2,H0,1,HDR,3m\nc2,R1,L0,Port 3,19\" R9,S0,P1,200G,\"2,5\"\n",
	"to before from":    "dst_port,dst,srcport,src\n1,H0,1,L0\n1,S0,3,L0\n",
	"UFM's":             "rack #,U height,#Fields:StartDevice,StartPort,StartDeviceLocation,EndDevice,EndPort,EndDeviceLocation,LinkType\n,,L0,Port 1,,H0,Port 1,,Data\n,,L0,Port 3,,S0,Port 1,,Data\n",
	"A and Z":           "A-End|A-End Port|Z-End|Z-End Port\nL0|1|H0|1\nL0|3|S0|1\n",
	"numbered":          "Device1,Port1,Device2,Port2\nL0,1,H0,1\nL0,3,S0,1\n",
	"no sides":          "Switch,Port,Host,Port\nL0,1,H0,\nL0,3,S0,1\n",
	"ports last":        "Switch,Host,Port,Port\nL0,H0,1,\nL0,S0,3,1\n",
	"ports hold all":    "From port,To port\nL0:1,H0\nL0:3,S0:1\n",
	"merged cells":      "Source,,,Destination,\nRack,Name,Port,Name,Port\nR1,L0,1,H0,1\n,,3,S0,1\n",
	"from both ends":    "L0:1,H0\nH0:1,L0:1\nS0:1,L0:3\nL0:3,S0\n",
	"each its own port": "L0:1,H0\nH0:1,L0\nS0:1,L0\nL0:3,S0\n",
	"no header, extras": "7,L0:1,H0,HDR,rack one\n8,L0:3,S0:1,HDR,rack one\n",
	"arrows":            "L0:1,->,H0\nL0:3,->,S0:1\n",
	"GUIDs":             "'0002c90300000010,1,0002:c903:0000:0071,\n0x2c90300000010,3,\"=\"\"0002c90300000050\"\"\",1\n",
	"GUID columns":      "From,From GUID,From port,To,To GUID,To port\nold,2c90300000010,1,H0,,\nL0,,3,S0,,1\n",
	"managed switches":  "MF0;L0:MQM8700/U1:1,H0\nMF0;L0:MQM8700/U1:3,MF0;S0:MQM8700/U1:1\n",
}

func TestSheetsAsPeopleSaveThem(t *testing.T) {
	for name, text := range sheets {
		t.Run(name, func(t *testing.T) {
			s, plan := newSite(t, tree), parse(t, text)
			if report := s.compare(plan, cabling.Auto); report.Planned != 2 || report.Right != 2 || words(&report) != nil {
				t.Fatalf("%+v", report)
			}
			s.move("L0:1", "L0:3")
			if report := s.compare(plan, cabling.Auto); report.Findings == nil {
				t.Errorf("the ports were not read: %+v", report)
			}
		})
	}
}

func TestWhatIsPassedOverIsSaid(t *testing.T) {
	s := newSite(t, tree)
	s.want(parse(t, "From,To,Speed\nL0:1,H0,fast\nL0:5,spare\nL0:6\n"),
		"Rows that do not name two ends are passed over: line 3 and 1 more.", "Speeds other than such as HDR, 4x HDR, HDR100 or 200G are not checked: line 2.")
}

func TestSpeeds(t *testing.T) {
	s := newSite(t, tree)
	s.port(s.at("L0:1")).Width = ib.Width2x
	for speed, isSlow := range map[string]bool{
		"HDR": false, "hdr100": false, "2x HDR": false, "EDR": false, "100 Gb/s": false, "4xHDR": true, "HDR 4X": true, "NDR": true, "200G": true, "NDR200": true,
	} {
		if report := s.compare(parse(t, "From,To,Rate\nL0:1,H0,"+speed), cabling.Auto); (report.Right == 0) != isSlow || report.Notes != nil {
			t.Errorf("%s: %q", speed, words(&report))
		}
	}
}

func TestBadPlans(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "f: no cables",
		"From,To\n":                              "f: no cables",
		"Dear all\n":                             "f: no cables",
		"PK\x03\x04\x14\x00":                     "f: this is a workbook",
		"L0,1,H0,1\nL0,2,2.0903E+12,1\n":         "f:2: 2.0903E+12 is a GUID that the spreadsheet took for a number",
		"L0,1,H0,1\nL0,02-Jan,H1,1\nL0,3,H2,1\n": `f:2: the port is "02-Jan"`,
		"L0,1/5,H0,1\nL0,2,H1,1\nL0,3,H2,1\n":    `f:1: "1/5" names a connector`,
		"L0:1,H0\nL0/1/5,H1\n":                   `f:2: "L0/1/5" names a connector`,
		"L0:300,H0\n":                            `f:1: the port is "300"`,
		"L0:1,H0\nL0:2,lid:5\n":                  "is a LID",
		"L0:1,H0\n\nl0:1,H1\nS0:1,L0:1\n":        "f:3: L0:1 goes to H1, but on line 1 to H0; line 4: L0:1 goes to S0:1, but on line 1 to H0",
		"L0:1,L0:1\n":                            "f:1: L0:1 is cabled to itself",
		"L0:1,H0,HDR\nH0,L0:1,EDR\n":             "f:2: the cable at H0 is EDR, but on line 1 it is HDR",
		"L0:1,H0\nL0:2,\"H1\nL0:3,S0:1\n":        "f:2: a quote is not closed",
		"L0:1,H0,1\"\nL0:2,\"H1\nL0:3,S\n":       "f:2: a quote is not closed",
		"R1,40,L0,1,H0,1\n":                      "f: cannot tell which columns",
		"Switch 2 \"s\"\n[1] \"a\"[1]\n":         "f:2: \"s\"[1] leads to",
		"Switch 2 \"s\"\n":                       "f: the topology has no cables",
	} {
		if _, err := cabling.Parse("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := cabling.Load(filepath.Join(t.TempDir(), "plan.csv")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("no file: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range sheets {
		f.Add(text)
	}
	f.Add("L0:1,H1\nL0:2,H0\nL1,H4\nL9:1,H2\nL9:3,S0:2\nL9:4,S1:2\nL2,L2\n")
	fabric := newSite(f, tree).fabric()
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := cabling.Parse("f", strings.NewReader(text))
		if err != nil {
			if message := err.Error(); !strings.HasPrefix(message, "f:") || ib.Printable(message) != message {
				t.Errorf("bad message %q", message)
			}
			return
		}
		report, err := cabling.Compare(plan, fabric, cabling.Whole)
		if err == nil && report.Findings == nil && (report.Right != report.Planned || report.Right != len(fabric.Links)) {
			t.Errorf("called right: %+v", report)
		}
		for _, line := range words(&report) {
			if ib.Printable(line) != line {
				t.Errorf("bad text %q", line)
			}
		}
	})
}
