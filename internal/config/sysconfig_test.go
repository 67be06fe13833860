package config

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/test/rig"
)

var plainShell = []string{
	"GUIDS=\"0x11 0x12\"\nPRIORITY=15\n",
	"  export GUIDS='0x11\t0x12' # both\nPRIORITY=\"7\";",
	"GUIDS=\"0x11\n  0x12 \\\n0x13\"\nPRIORITY=1\nPRIORITY=2\t\n",
	"NOTE='a\nPRIORITY=3\n'\nOTHER=\"$HOME \\\" #\"\nGUIDS=0x1\"1\"\npriority=4",
	"PRIORITY=5\nPRIORITY=\n#GUIDS=\"0x11\n",
}

func TestVariablesAreThoseThatAShellWouldHave(t *testing.T) {
	for _, text := range plainShell {
		want, shellErr := exec.CommandContext(t.Context(), rig.Path(t, "sh"), "-c", text+"\n"+`printf '%s|%s' "$GUIDS" "$PRIORITY"`).Output()
		variables, err := parseShellVariables("f", text)
		if got := variables["GUIDS"].value + "|" + variables["PRIORITY"].value; got != string(want) || err != nil || shellErr != nil {
			t.Errorf("%q: got %q, want %q: %v %v", text, got, want, err, shellErr)
		}
	}
}

func TestWhatOnlyAShellCouldWorkOutIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"if [ $HOSTNAME = a ]; then\nPRIORITY=15\nfi": "f:1: expected NAME=value",
		"A='\n'\nGUIDS=$(ibstat -p)":                  "f:3: expected NAME=value",
		"GUIDS=\"`ibstat -p`\"":                       "f:1: GUIDS: \"`ibstat\" is not a GUID",
		"GUIDS=0x11 0x12":                             `f:1: expected NAME=value or NAME="several words"`,
		"GUIDS=\"0x11\nPRIORITY=1":                    "f:1: expected NAME=value",
		"GUIDS=0x11,0x12":                             `f:1: GUIDS: "0x11,0x12" is not a GUID`,
		"PRIORITY = 3":                                "f:1: expected NAME=value",
		"PRIORITY=3#low":                              "f:1: PRIORITY: expected a number",
		"A=1\nPRIORITY=$A":                            "f:2: PRIORITY: expected a number",
		"A=1; PRIORITY=2":                             "f:1: expected NAME=value",
		"A='#'; PRIORITY=2":                           "f:1: expected NAME=value",
	} {
		if _, err := parseSysconfig("f", text, new(fault.List)); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzSysconfig(f *testing.F) {
	for _, text := range plainShell {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseSysconfig("f", text, new(fault.List))
		if err != nil {
			return
		}
		for _, port := range append(s.guids, 0) {
			c := Default()
			if err := c.applySite(site{settings: s.settings(port)}, new(fault.List)); err != nil || c.GUID != port && port != 0 || c.Priority > 15 {
				t.Errorf("port %s: %v %v", port, c.Changed(), err)
			}
		}
	})
}
