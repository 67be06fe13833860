package show

import (
	"fmt"
	"io"
	"strings"

	"weft/internal/api"
)

// A brief diagnosis has at most so many findings in a row with one code, and so many details of each.
const briefFindings, briefDetails = 20, 10

// Diagnosis puts the verdict on the first line, and gives each piece of advice once, after the findings that it is for.
func Diagnosis(w io.Writer, d api.Diagnosis, all bool) {
	Line(w, "%s", summary(d))
	for rest := d.Findings; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Code == rest[0].Code && rest[n].Severity == rest[0].Severity && rest[n].Advice == rest[0].Advice {
			n++
		}
		fmt.Fprintln(w)
		findings(w, rest[:n], all)
		rest = rest[n:]
	}
	if len(d.Unchecked) > 0 {
		fmt.Fprint(w, "\nNot checked:\n")
		var rows table
		for _, u := range d.Unchecked {
			rows.add("  "+u.Check, u.Why)
		}
		rows.write(w)
	}
}

func summary(d api.Diagnosis) string {
	fabric := when(d.Switches+d.Hosts > 0, " in "+count(d.Switches, "switch", "switches")+", "+count(d.Hosts, "host", "hosts")+" and "+count(d.Links, "link", "links"))
	if len(d.Findings) == 0 {
		return "Nothing wrong was found" + fabric + "."
	}
	counts := map[string]int{}
	for _, f := range d.Findings {
		counts[f.Severity]++
	}
	return fmt.Sprintf("%s%s: %s.", count(len(d.Findings), "finding", "findings"), fabric, join(
		when(counts["critical"] > 0, fmt.Sprint(counts["critical"], " critical")),
		when(counts["warning"] > 0, count(counts["warning"], "warning", "warnings")),
		when(counts["notice"] > 0, count(counts["notice"], "notice", "notices"))))
}

// findings writes some of one kind.
func findings(w io.Writer, list []api.Finding, all bool) {
	Line(w, "%s %s", strings.ToUpper(list[0].Severity), list[0].Code)
	for i, f := range list {
		if i == briefFindings && !all {
			Line(w, "  and %d more; --all lists them", len(list)-i)
			break
		}
		Line(w, "  %s", f.Text)
		shown := f.Details
		if !all {
			shown = shown[:min(len(shown), briefDetails)]
		}
		for _, d := range shown {
			Line(w, "    - %s", d.Text)
		}
		if more := len(f.Details) - len(shown) + f.More; more > 0 {
			Line(w, "    - and %d more%s", more, when(!all, "; --all lists them"))
		}
	}
	Line(w, "  To do: %s", list[0].Advice)
}
