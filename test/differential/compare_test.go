package differential_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"weft/internal/mad"
)

// rewrite changes OpenSM's answer to a request into the one that weft must give. It never sees weft's.
type rewrite func(p *pair, q request, a *answer)

// rule is one intended difference. It must change an answer, so a test fails when either manager changes.
type rule struct {
	difference
	rewrite
}

// pair is the two SAs, which get the same requests in the same order.
type pair struct {
	setup
	t            *testing.T
	opensm, weft *site
	rules        []rule
	used         map[difference]bool
	// failures counts the mismatches of each kind, of which only the first is shown.
	failures map[string]int
}

// newPair fails the test at its end if one of the rules never applied.
func newPair(t *testing.T, s setup, rules ...rule) *pair {
	t.Helper()
	s.options += fmt.Sprintf("sa_key %#x\n", uint64(saKey))
	p := &pair{setup: s, t: t, rules: rules, used: map[difference]bool{}, failures: map[string]int{}}
	p.opensm, p.weft = s.start(t)
	t.Cleanup(func() {
		for kind, count := range p.failures {
			t.Logf("%d answers differ in: %s", count, kind)
		}
		for _, r := range p.rules {
			if !p.used[r.difference] {
				t.Errorf("the difference %q was not seen", r.difference)
			}
		}
	})
	return p
}

func (p *pair) addRule(r rule) { p.rules = append(p.rules, r) }

// compare asks both SAs, and returns OpenSM's answer as the rules have changed it. once are rules that must apply to this request.
func (p *pair) compare(q request, once ...rule) answer {
	p.t.Helper()
	opensm := p.opensm.ask(q, q.openSMDrops)
	want := opensm.clone()
	for i, r := range slices.Concat(once, p.rules) {
		before := want.clone()
		if r.rewrite(p, q, &want); !before.equal(want) {
			p.used[r.difference] = true
		} else if i < len(once) {
			p.t.Errorf("%q does not apply to %v\nOpenSM %v", r.difference, q, opensm)
		}
	}
	want.rewritten = !opensm.equal(want)
	p.expect(q, opensm, want)
	return want
}

// expect asks weft.
func (p *pair) expect(q request, opensm, want answer) {
	p.t.Helper()
	got := p.weft.ask(q, q.weftDrops)
	if kind := mismatch(want, got); kind != "" {
		kind = fmt.Sprintf("%T %s", q.record, kind)
		if p.failures[kind]++; p.failures[kind] == 1 {
			wanted := ""
			if want.rewritten {
				wanted = fmt.Sprintf("\nwant   %v", want)
			}
			p.t.Errorf("%s\nasked  %v\nOpenSM %v%s\nweft   %v", kind, q, opensm, wanted, got)
		}
	}
	tally.answers.Add(1)
	if !opensm.equal(want) {
		tally.differentAnswers.Add(1)
	}
	if len(want.records) != len(got.records) || want.full {
		tally.cutAnswers.Add(1)
	}
}

// query compares a GetTable and a Get, and returns the table. Where a rule changes that, the Get follows from it.
func (p *pair) query(from asker, record mad.Attribute, mask mad.ComponentMask, once ...rule) answer {
	p.t.Helper()
	table, get := p.compare(from.request(mad.MethodGetTable, record, mask), once...), from.request(mad.MethodGet, record, mask)
	opensm := p.opensm.ask(get, false)
	want := opensm
	if table.rewritten {
		want.rewritten = true
		if want.hold(table.records...); table.status != mad.StatusOK {
			want.refuse(table.status)
		}
	}
	p.expect(get, opensm, want)
	return table
}

// mismatch says how two answers differ. A table has no order, and one that fills its packet need only be part of the other.
func mismatch(want, got answer) string {
	switch {
	case want.head != got.head:
		return fmt.Sprintf("header: %v, not %v", got.status, want.status)
	case len(got.records) < len(want.records) && !got.full:
		return "too few records"
	case len(got.records) > len(want.records):
		return "too many records"
	}
	rest := slices.Clone(want.records)
	for _, record := range got.records {
		at := slices.IndexFunc(rest, func(other mad.Attribute) bool { return sameRecord(record, other) })
		if at < 0 && len(want.records) == 1 {
			return "components " + differingComponents(record, rest[0])
		}
		if at < 0 {
			return "another record"
		}
		rest = slices.Delete(rest, at, at+1)
	}
	return ""
}

func sameRecord(a, b mad.Attribute) bool { return bytes.Equal(mad.Marshal(a), mad.Marshal(b)) }

func (a answer) equal(b answer) bool {
	return a.head == b.head && slices.EqualFunc(a.records, b.records, sameRecord)
}

func differingComponents(a, b mad.Attribute) string {
	var numbers []string
	for i, component := range mad.Components(a) {
		if !component.Equal(mad.Marshal(a), mad.Marshal(b)) {
			numbers = append(numbers, fmt.Sprint(i))
		}
	}
	return strings.Join(numbers, ", ")
}

// edit is a rewrite that changes each record of one type.
func edit[R any](change func(*R)) rewrite {
	return func(_ *pair, _ request, a *answer) {
		for _, record := range a.records {
			if r, ok := any(record).(*R); ok {
				change(r)
			}
		}
	}
}

// refused is a rewrite of success into an error.
func refused(status mad.Status) rewrite {
	return func(_ *pair, _ request, a *answer) {
		if !a.dropped && a.status == mad.StatusOK {
			a.refuse(status)
		}
	}
}

// nothing is a rewrite of any records into none.
func nothing(_ *pair, _ request, a *answer) {
	if a.status == mad.StatusOK {
		a.hold()
	}
}

// refuse makes a an error.
func (a *answer) refuse(status mad.Status) { a.status, a.records, a.full = status, nil, false }

// hold makes a the answer to a query that finds these records.
func (a *answer) hold(records ...mad.Attribute) {
	a.status, a.records, a.full = mad.StatusOK, records, false
	switch {
	case a.method != mad.MethodGetResp:
	case len(records) == 0:
		a.refuse(mad.StatusNoRecords)
	case len(records) > 1:
		a.refuse(mad.StatusTooManyRecords)
	}
}

func (a *answer) drop(unwanted func(mad.Attribute) bool) {
	a.records = slices.DeleteFunc(a.records, unwanted)
}

func (a answer) clone() answer {
	a.records = slices.Clone(a.records)
	for i, record := range a.records {
		a.records[i] = decodeLike(record, mad.Marshal(record))
	}
	return a
}
