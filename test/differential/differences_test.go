package differential_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/test/expect"
)

// difference names a row of docs/differences.md. The linter finds one that no test uses.
type difference string

var differences []difference

func listed(name difference) difference {
	differences = append(differences, name)
	return name
}

var (
	syntaxError       = listed("Syntax error")
	loneSemicolon     = listed("Lone semicolon")
	emptyMembership   = listed("Empty membership")
	limitedManager    = listed("Limited manager")
	emptyIndex0       = listed("Empty index 0")
	fullSwitchPort    = listed("Full switch port")
	firstSweep        = listed("First sweep")
	longTable         = listed("64 turns")
	port0Map          = listed("Port 0's own map")
	groupSL           = listed("Group SL")
	noAnswer          = listed("No answer")
	capabilities      = listed("Capabilities")
	ignoredComponents = listed("Ignored components")
	reservedBits      = listed("Reserved bits")
	trustedView       = listed("Trusted view")
	stranger          = listed("Strangers")
	limitedMember     = listed("Limited members")
	hiddenSwitch      = listed("Hidden switch")
	limitedLink       = listed("Limited link")
	keyBlocks         = listed("P_Key blocks")
	interSwitchKeys   = listed("Keys between switches")
	firstLink         = listed("First link")
	wayBack           = listed("Way back")
	rateOrder         = listed("Order of rates")
	maxRate           = listed("Largest rate")
	groupFlowLabel    = listed("Flow label")
	restingMLID       = listed("Freed MLID")
	lastFullMember    = listed("Last full member")
	proxyBit          = listed("ProxyJoin")
	loneSelector      = listed("Lone selector")
	serviceKey        = listed("Service key")
	foreignAlias      = listed("Foreign alias")
	assignedAlias     = listed("Assigned alias")
)

func TestEachDifferenceIsDocumented(t *testing.T) {
	text, err := os.ReadFile("../../docs/differences.md")
	expect.NoError(t, err)
	var rows []difference
	for _, row := range regexp.MustCompile(`(?m)^\| \*\*(.+?)\*\*`).FindAllSubmatch(text, -1) {
		rows = append(rows, difference(row[1]))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(differences)), slices.Sorted(slices.Values(rows))); diff != "" {
		t.Errorf("-tests +manual:\n%s", diff)
	}
}

// tally counts what was compared. Any test may add to it.
var tally struct{ tables, differentTables, answers, differentAnswers, cutAnswers atomic.Int64 }

func TestMain(m *testing.M) {
	code := m.Run()
	fmt.Printf("compared %d tables, of which %d are meant to differ\n", tally.tables.Load(), tally.differentTables.Load())
	fmt.Printf("compared %d answers, of which %d are meant to differ and %d were cut short\n",
		tally.answers.Load(), tally.differentAnswers.Load(), tally.cutAnswers.Load())
	os.Exit(code)
}
