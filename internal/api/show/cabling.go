package show

import (
	"fmt"
	"io"
	"strings"
	"time"

	"weft/internal/api"
)

// maxCablesShown is for one finding. JSON has them all.
const maxCablesShown = 8

// Cabling writes the findings, the notes and a verdict.
func Cabling(w io.Writer, c api.Cabling) {
	CablingFindings(w, c)
	Line(w, "%s", CablingVerdict(c))
}

// CablingFindings leaves out the verdict.
func CablingFindings(w io.Writer, c api.Cabling) {
	for _, finding := range c.Findings {
		miscabling(w, "", finding)
	}
	if len(c.Findings) > 0 {
		Line(w, "")
	}
	for _, note := range c.Notes {
		Line(w, "%s", note)
	}
}

// CablingVerdict is one line.
func CablingVerdict(c api.Cabling) string {
	text := fmt.Sprintf("The cabling matches %s: %s.", c.Plan, count(c.Planned, "cable", "cables"))
	if len(c.Findings) > 0 {
		text = fmt.Sprintf("%s. As planned in %s: %d of %s.", count(len(c.Findings), "finding", "findings"), c.Plan, c.Right, count(c.Planned, "cable", "cables"))
	}
	return text + when(c.Unchecked > 0, fmt.Sprintf(" Not checked: %s outside the plan.", count(c.Unchecked, "cable", "cables")))
}

func miscabling(w io.Writer, prefix string, m api.Miscabling) {
	const format = "%s%-14s  %s%s"
	if len(m.Cables) == 1 && m.Cables[0].Text == m.Text {
		Line(w, format, prefix, m.Kind, m.Text, origin(&m.Cables[0]))
		return
	}
	Line(w, format, prefix, m.Kind, m.Text, "")
	indent := fmt.Sprintf("%*s", len(prefix)+2, "")
	for i := range m.Cables {
		if more := len(m.Cables) - i; i == maxCablesShown && more > 1 {
			Line(w, format, indent, "", fmt.Sprintf("and %d more, which --json lists", more), "")
			return
		}
		Line(w, format, indent, "", m.Cables[i].Text, origin(&m.Cables[i]))
	}
}

func origin(c *api.WrongCable) string {
	return when(c.Line > 0, " ("+join(when(c.Label != "", "label "+c.Label), fmt.Sprint("line ", c.Line))+")")
}

// CablingChanges writes the findings that have gone and those that have come, and then the verdict.
func CablingChanges(w io.Writer, was, now api.Cabling, at time.Time) {
	stamp := at.Format(time.TimeOnly)
	for _, finding := range notIn(was.Findings, now.Findings) {
		Line(w, "%s  %-14s  %s", stamp, "no longer so", finding.Text)
	}
	for _, finding := range notIn(now.Findings, was.Findings) {
		miscabling(w, stamp+"  ", finding)
	}
	Line(w, "%s  %s", stamp, CablingVerdict(now))
}

func notIn(findings, others []api.Miscabling) (only []api.Miscabling) {
	key := func(m api.Miscabling) string {
		var text strings.Builder
		text.WriteString(m.Text)
		for i := range m.Cables {
			text.WriteString("\n" + m.Cables[i].Text)
		}
		return text.String()
	}
	has := map[string]bool{}
	for _, other := range others {
		has[key(other)] = true
	}
	for _, finding := range findings {
		if !has[key(finding)] {
			only = append(only, finding)
		}
	}
	return only
}
