package interop_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/config"
	"weft/test/rig"
)

// create has a manager write its options and exit, and returns the file and what the manager said.
func create(t *testing.T, argv ...string) (path, said string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "opensm.conf")
	output, err := exec.CommandContext(t.Context(), argv[0], append(argv[1:], "-c", path)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, output)
	}
	return path, string(output)
}

func optionLines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`(?m)^\w+ .*`).FindAllString(string(text), -1)
}

// longFlags has those that OpenSM's help leaves out, too: an empty name is an abbreviation of every one.
func longFlags(t *testing.T) (flags []string) {
	t.Helper()
	said, _ := exec.CommandContext(t.Context(), rig.Path(t, "opensm"), "--=", "--help").CombinedOutput()
	for _, match := range regexp.MustCompile(`(?m)(?:^|')--(\w[\w-]*)`).FindAllStringSubmatch(string(said), -1) {
		flags = append(flags, match[1])
	}
	if slices.Sort(flags); !slices.Contains(flags, "pidfile") || !slices.Contains(flags, "lmc") {
		t.Fatalf("OpenSM has not listed its flags:\n%s", said)
	}
	return slices.Compact(flags)
}

func TestWeftKnowsEveryOptionAndFlagOfOpenSM(t *testing.T) {
	t.Parallel()
	opensm := rig.Path(t, "opensm")
	template, _ := create(t, opensm, "-F", os.DevNull)
	lines := optionLines(t, template)
	for _, line := range lines {
		if !slices.ContainsFunc(config.Options, func(o config.Option) bool { return o.Name == strings.Fields(line)[0] && !o.IsExtra }) {
			t.Errorf("weft's table lacks %s", line)
		}
	}
	ours, _ := exec.CommandContext(t.Context(), rig.Weft(t), "run", "--help").Output()
	for _, flag := range longFlags(t) {
		if !strings.Contains(string(ours), " --"+flag+" ") {
			t.Errorf("weft run lacks --%s", flag)
		}
	}
	theirs, _ := exec.CommandContext(t.Context(), opensm, "--help").Output()
	shorts := regexp.MustCompile(`(?m)^--\S+, (-\w)`).FindAllStringSubmatch(string(theirs), -1)
	for _, short := range shorts {
		if !strings.Contains(string(ours), "\n  "+short[1]+", ") {
			t.Errorf("weft run lacks %s", short[1])
		}
	}
	if len(lines) < 100 || len(shorts) < 30 {
		t.Errorf("only %d options and %d short flags were found", len(lines), len(shorts))
	}
}

// everyFlag spells OpenSM's flags in full, as briefly as they can be, and by their letters. Each has a value.
func everyFlag(flags []string) (lines [3][]string) {
	for i, o := range config.Options {
		if !slices.Contains(flags, o.Flag) || slices.Contains([]string{"debug", "V", "verbose"}, o.Flag) {
			continue
		}
		portSummary := o.Flag
		for len(portSummary) > 2 && !slices.ContainsFunc(flags, func(f string) bool { return f != o.Flag && strings.HasPrefix(f, portSummary[:len(portSummary)-1]) }) {
			portSummary = portSummary[:len(portSummary)-1]
		}
		value := map[string]string{
			"guid": "10", "smkey": "11", "subnet_prefix": "fec0000000000012", "part_enforce": "in", "console": "local", "routing_engine": "updn,dor",
		}[o.Flag]
		if o.Flag == "cc_key" {
			// OpenSM reverses this flag's bytes, and not the option's. docs/partitions.md says so.
			value = "0x0102030404030201"
		}
		if value == "" {
			value = fmt.Sprint(2 + i%6)
		}
		for j, spelling := range []string{"--" + o.Flag, "-" + portSummary, "-" + o.Short} {
			// OpenSM's help gives -J for --pidfile's letter, which its parser lacks.
			if spelling != "-" && spelling != "-J" {
				if lines[j] = append(lines[j], spelling); !o.IsSwitch {
					lines[j] = append(lines[j], value)
				}
			}
		}
	}
	return lines
}

// OpenSM judges: what it reads from weft's file must be what it makes of the same command line itself.
func TestCommandLinesMeanWhatTheyMeanToOpenSM(t *testing.T) {
	t.Parallel()
	opensm := rig.Path(t, "opensm")
	stock, _ := create(t, opensm, "-F", os.DevNull)
	every := everyFlag(longFlags(t))
	for _, args := range append(every[:], nil, []string{"-rQWl3", "-s5", "-smkey=0x1f", "-vv"}, []string{"-V", "-d0", "-d", "1", "-d3"}, []string{"-d2", "-qos", "-Ney"}) {
		want, _ := create(t, append([]string{opensm, "-F", stock}, args...)...)
		// Reading a file tidies part_enforce.
		want, _ = create(t, opensm, "-F", want)
		ours, _ := create(t, append([]string{rig.Weft(t), "run", "-F", stock}, args...)...)
		got, said := create(t, opensm, "-F", ours)
		complaints := regexp.MustCompile(`(Unrecognized|Invalid).*`).FindAllString(said, -1)
		if diff := cmp.Diff(optionLines(t, want), optionLines(t, got)); diff != "" || complaints != nil {
			t.Errorf("%s:\n%s\n%s", args, diff, complaints)
		}
	}
	// With no file, the two differ only where weft's default does.
	ours, _ := create(t, rig.Weft(t), "run", "-F", os.DevNull)
	got, _ := create(t, opensm, "-F", ours)
	theirs := optionLines(t, stock)
	differing := slices.DeleteFunc(optionLines(t, got), func(line string) bool { return slices.Contains(theirs, line) })
	if diff := cmp.Diff([]string{"max_wire_smps 32", "perfmgr_max_outstanding_queries 32"}, differing); diff != "" {
		t.Error(diff)
	}
}
