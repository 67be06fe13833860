package differential_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/test/expect"
	"weft/test/judge"
)

// tableCase is a setup, with the tables in which the managers are meant to differ.
type tableCase struct {
	name string
	setup
	differs []tableDifference
}

// tableDifference is what each manager must have written to one table.
type tableDifference struct {
	difference
	table, opensm, weft string
}

func runTableCases(t *testing.T, cases []tableCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			opensm, weft := c.start(t)
			compareTables(t, opensm.tables(), weft.tables(), c.differs)
		})
	}
}

// onBoth makes two cases of each, one for each simulator.
func onBoth(cases []tableCase) []tableCase {
	var both []tableCase
	for _, c := range cases {
		other := c
		c.name, other.name, other.hardware = c.name+" on ibsim", other.name+" on weft sim", mixedHardware
		both = append(both, c, other)
	}
	return both
}

func compareTables(t *testing.T, opensm, weft map[string]string, differs []tableDifference) {
	t.Helper()
	names := slices.Sorted(maps.Keys(opensm))
	if others := slices.Sorted(maps.Keys(weft)); !slices.Equal(names, others) {
		t.Fatalf("the fabrics differ:\nOpenSM %q\nweft   %q", names, others)
	}
	for _, d := range differs {
		if opensm[d.table] != d.opensm || weft[d.table] != d.weft || d.opensm == d.weft {
			t.Errorf("%s is not as %q says:\nOpenSM %s\n  want %s\nweft   %s\n  want %s", d.table, d.difference, opensm[d.table], d.opensm, weft[d.table], d.weft)
		}
	}
	for _, name := range names {
		if opensm[name] != weft[name] && !slices.ContainsFunc(differs, func(d tableDifference) bool { return d.table == name }) {
			t.Errorf("%s differs:\nOpenSM %s\nweft   %s", name, opensm[name], weft[name])
		}
	}
	tally.tables.Add(int64(len(names)))
	tally.differentTables.Add(int64(len(differs)))
}

// tables reads the devices by directed route, and gives each table as text under its name.
func (s *site) tables() map[string]string {
	s.t.Helper()
	port := s.attach(manager)
	fabric, err := judge.Read(port)
	expect.NoError(s.t, err)
	if problems := fabric.Problems(); len(problems) > 0 {
		s.t.Fatalf("%s\n%s", strings.Join(problems, "\n"), s.manager.Tail())
	}
	all, err := fabric.ReadTables(port)
	expect.NoError(s.t, err)
	texts := map[string]string{}
	for _, t := range all {
		name, info := fmt.Sprintf("%s[%d] ", t.Port.Node.Description, t.Port.Number), &t.Port.Info
		texts[name+"P_Keys"] = keysText(t.PKeys)
		texts[name+"settings"] = fmt.Sprintf("in=%t out=%t vls=%d high=%d", info.EnforceInbound, info.EnforceOutbound, info.OperationalVLs.Count(), info.VLHighLimit)
		for in, table := range t.SLToVL {
			texts[fmt.Sprintf("%sSL2VL from %d", name, in)] = fmt.Sprint(table)
		}
		if len(t.Low) > 0 {
			texts[name+"VLArb low"], texts[name+"VLArb high"] = weightsText(t.Low), weightsText(t.High)
		}
	}
	return texts
}

// keysText leaves out the empty entries at the end.
func keysText(keys []ib.PKey) string {
	var words []string
	for _, key := range keys {
		words = append(words, fmt.Sprintf("%04x", uint16(key)))
	}
	for len(words) > 0 && words[len(words)-1] == "0000" {
		words = words[:len(words)-1]
	}
	return strings.Join(words, " ")
}

func weightsText(turns []mad.VLWeight) string {
	var words []string
	for _, turn := range turns {
		words = append(words, fmt.Sprintf("%d:%d", turn.VL, turn.Weight))
	}
	return strings.Join(words, ",")
}
