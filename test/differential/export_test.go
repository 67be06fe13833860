package differential_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/test/expect"
	"weft/test/rig"
)

type exportCase struct {
	name string
	setup
	// changes are the arguments of weft partitions add.
	changes [][]string
	// notes has a part of each note that is expected.
	notes []string
}

// run has weft take the changes, and OpenSM run another ibsim from what weft then exports.
func (c exportCase) run(t *testing.T) (opensm, weft *site) {
	rig.Need(t, "opensm", "ibsim-run")
	var host *rig.Host
	weft = c.newSite(t, func(h *rig.Host, args ...string) *rig.Process {
		host = h
		return h.Weft(args...)
	}, c.args(t))
	weft.isWeft = true
	weft.manager.WaitLog("SUBNET UP")
	for _, change := range c.changes {
		host.Command(append([]string{"partitions", "add"}, change...)...)
	}
	var export api.PartitionExport
	expect.NoError(t, json.Unmarshal([]byte(host.Command("partitions", "export", "--json")), &export))
	t.Log(export.Text)
	if !slices.EqualFunc(export.Notes, c.notes, strings.Contains) {
		t.Errorf("the notes are %q, want %q", export.Notes, c.notes)
	}
	c.partitions = export.Text
	opensm = c.newSite(t, (*rig.Host).OpenSM, c.args(t))
	opensm.manager.WaitLog("SUBNET UP")
	if log := opensm.manager.Log() + opensm.manager.Output(); strings.Contains(log, "PARSE") {
		t.Errorf("OpenSM complains of the file:\n%s", log)
	}
	return opensm, weft
}

// keysHeld has each port's keys in order, after the one at index 0 of an end port. The other indexes depend on when a key came.
func (s *site) keysHeld() map[string]string {
	held := map[string]string{}
	for name, text := range s.tables() {
		if port, isKeys := strings.CutSuffix(name, " P_Keys"); isKeys {
			keys := strings.Fields(text)
			held[name] = fmt.Sprint(slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "0000" }))))
			if slices.ContainsFunc(ends, func(e end) bool { return e.String() == port }) {
				held[name] += ", first " + keys[0]
			}
		}
	}
	return held
}

func randomChanges(r *rand.Rand) (changes [][]string) {
	for range 2 + r.IntN(5) {
		// The manager's own port is left to a case of its own, as it may draw a note.
		change := []string{[]string{"0x1", "0x102", "0x201", "0x30", "0x31"}[r.IntN(5)]}
		for range 1 + r.IntN(3) {
			change = append(change, ends[1+r.IntN(len(ends)-1)].guid.String())
		}
		for _, flag := range []string{"--limited", "--index0", "--isolate", "--ipoib"} {
			if r.IntN(3) == 0 {
				change = append(change, flag)
			}
		}
		changes = append(changes, change)
	}
	return changes
}

func TestOpenSMGivesTheSameKeysFromAnExport(t *testing.T) {
	t.Parallel()
	a, b, c, self := hostA.guid.String(), hostB.guid.String(), hostC.guid.String(), manager.guid.String()
	cases := []exportCase{
		{name: "nothing"},
		{name: "no file", changes: [][]string{
			{"0x5", a, b, "0x0002c90300a1b2c1", "--ipoib", "--isolate"}, {"0x6", b, c, "--index0", "--limited"}, {"0x7", self, "--index0", "--isolate"},
		}},
		{name: "the greater membership", setup: setup{partitions: everyKind}, changes: [][]string{
			{"0x10", a, "--limited"}, {"0x13", b, c}, {"0x11", router1.guid.String(), "--limited"}, {"0x12", switch1.guid.String(), "--index0"},
		}},
		{name: "the file's index 0 stays", setup: setup{partitions: "Default=0x7fff: ALL=full;\na=0x1, indx0: 0x201, 0x301;\n"}, changes: [][]string{
			{"0x1", a}, {"0x2", b, c, "--index0"},
		}},
		{name: "names", notes: []string{"is called a___ALL_full___", "is called __", "is called _"}, changes: [][]string{
			{"0x1", a, "--name", "a : ALL=full ;#"}, {"0x2", a, "--name", "存储"}, {"0x3", b, "--name", ","},
			{"0x4", b, "--name", "mgid"}, {"0x5", c, "--name", "9lives"}, {"0x6", c, "--name", strings.Repeat("n", 64)},
		}},
		{
			name: "both keys", setup: setup{partitions: bothKeys, flags: []string{"-W"}}, notes: []string{"allow_both_pkeys"},
			changes: [][]string{{"0x1", b, "--limited"}, {"0x9", a, b, "--isolate"}},
		},
	}
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 1))
		cases = append(cases, exportCase{name: fmt.Sprint("seed ", seed), setup: setup{partitions: randomPartitions(r, false)}, changes: randomChanges(r)})
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			opensm, weft := c.run(t)
			compareTables(t, opensm.keysHeld(), weft.keysHeld(), nil)
		})
	}
}

func TestOpenSMHasTheSameGroupsFromAnExport(t *testing.T) {
	t.Parallel()
	opensm, weft := exportCase{
		setup:   setup{partitions: groupsOfEveryKind + "ip=0x11, ipoib, mtu=5:\nmgid=ff12:601b::2\nALL=full;\n", options: "qos TRUE\n"},
		changes: [][]string{{"0x5", hostA.guid.String(), "--ipoib"}, {"0x10", hostB.guid.String(), "--ipoib"}},
		notes:   []string{"needs QoS"},
	}.run(t)
	// The MLIDs depend on when a group came.
	groups := func(s *site) map[string]string {
		all := map[string]string{}
		for mlid := ib.MinMulticastLID; mlid < ib.MinMulticastLID+16; mlid++ {
			for _, record := range s.ask(untrusted(hostA).request(mad.MethodGet, &mad.MCMemberRecord{MLID: mlid}, mad.MemberMLID), false).records {
				if group, ok := record.(*mad.MCMemberRecord); ok {
					group.MLID = 0
					all[group.MGID.String()] = fmt.Sprintf("%+v", *group)
				}
			}
		}
		return all
	}
	want := groups(weft)
	if want["ff12:401b:8005::ffff:ffff"] == "" || want["ff15::42"] == "" || want["ff12:601b:8011::2"] == "" {
		t.Fatalf("weft lacks a group: %q", want)
	}
	compareTables(t, groups(opensm), want, nil)
}
