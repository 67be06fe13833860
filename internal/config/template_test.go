package config

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weft/test/rig"
)

func readAll(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func created(t *testing.T, from string, flags ...Setting) string {
	t.Helper()
	target := filepath.Join(t.TempDir(), "new")
	if err := Create(target, from, flags); err != nil {
		t.Fatal(err)
	}
	return readAll(t, target)
}

// openSMReads lists the options as stock OpenSM has them after reading text.
func openSMReads(t *testing.T, text string) []string {
	t.Helper()
	target := filepath.Join(t.TempDir(), "new")
	said, err := exec.CommandContext(t.Context(), rig.Path(t, "opensm"), "-F", rig.File(t, text), "-c", target).CombinedOutput()
	if err != nil || regexp.MustCompile(`Unrecognized|Invalid`).Match(said) {
		t.Fatalf("%v\n%s", err, said)
	}
	return regexp.MustCompile(`(?m)^\w+ .*`).FindAllString(readAll(t, target), -1)
}

func lineOf(name string) *regexp.Regexp { return regexp.MustCompile(`(?m)^` + name + ` .*`) }

func TestEveryLineOfOpenSMsTemplateIsThereToEdit(t *testing.T) {
	t.Setenv(dumpDirVariable, "")
	ours, theirs := created(t, os.DevNull), openSMReads(t, "")
	for _, line := range theirs {
		if name := strings.Fields(line)[0]; len(lineOf(name).FindAllString(ours, -1)) != 1 {
			t.Errorf("there is not one line of %s", name)
		}
	}
	differing := slices.DeleteFunc(openSMReads(t, ours), func(line string) bool { return slices.Contains(theirs, line) })
	if diff := cmp.Diff([]string{"max_wire_smps 32", "perfmgr_max_outstanding_queries 32"}, differing); diff != "" || len(theirs) < 100 {
		t.Error(len(theirs), diff)
	}
	edits := []string{
		"guid 0x0000000000000011", "routing_engine updn", "log_file /var/log/opensm.log", "dump_files_dir /srv", "sminfo_polling_timeout 10000",
		"port_search_ordering_file /srv/new",
	}
	ours = created(t, os.DevNull, flag("dimn_ports_file", "/srv/old"))
	for _, line := range edits {
		ours = lineOf(strings.Fields(line)[0]).ReplaceAllLiteralString(ours, line)
	}
	c, _, err := load(t, ours)
	var inWeft []string
	for _, s := range c.Changed() {
		inWeft = append(inWeft, s.Option.Name+" "+s.Value)
	}
	inOpenSM := openSMReads(t, ours)
	for _, line := range edits {
		if err != nil || !slices.Contains(inWeft, line) || !slices.Contains(inOpenSM, line) {
			t.Errorf("%s has no effect in one manager; weft has %v: %v", line, inWeft, err)
		}
	}
}

func TestAPlaceholderCountsOnceItIsEdited(t *testing.T) {
	line := lookup("sminfo_polling_timeout").placeholder()
	for text, want := range map[string]time.Duration{
		line: 0, "sminfo_polling_timeout 5\n" + line: 0, line + "\nsminfo_polling_timeout 5": 5 * time.Millisecond,
		strings.Replace(line, "10000", "2000", 1): 2 * time.Second, strings.Split(line, "#")[0]: 10 * time.Second,
	} {
		if c, _, err := load(t, text); err != nil || c.Election.PollInterval != want {
			t.Errorf("%q: %v %v", text, c.Election.PollInterval, err)
		}
	}
}

func TestTheTemplateTellsOpenSMWhereTheFilesAre(t *testing.T) {
	t.Setenv(dumpDirVariable, "/srv/dumps")
	for _, x := range []struct {
		all  files
		want []string
	}{
		{files{}, []string{"partition_config_file /etc/opensm/partitions.conf", "dump_files_dir /srv/dumps"}},
		{files{"/etc/rdma/partitions.conf": closedFabric}, []string{"partition_config_file /etc/rdma/partitions.conf"}},
		{files{"/etc/rdma/opensm.conf": "lmc 1", "/etc/opensm/partitions.conf": closedFabric},
			[]string{"lmc 1", "partition_config_file /etc/opensm/partitions.conf", "qos_policy_file /etc/rdma/qos-policy.conf"}},
		{files{sysconfigFile: "GUIDS=0x11\nPRIORITY=9"}, []string{"guid 0x0000000000000011", "sm_priority 9", "torus_config /etc/rdma/torus-2QoS.conf"}},
		{files{sysconfigFile: "GUIDS='0x11 0x12'\nPRIORITY=9"}, []string{"guid 0x0000000000000000", "sm_priority 9"}},
	} {
		host(t, x.all)
		lines := strings.Split(created(t, ""), "\n")
		for _, line := range x.want {
			if !slices.Contains(lines, line) {
				t.Errorf("%v: there is no line %s", x.all, line)
			}
		}
	}
}
