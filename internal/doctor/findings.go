package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

const (
	maxDetails = 1000
	// crowd is how many faults of a kind at one switch make the switch their likely cause.
	crowd = 3
)

type severity int

const (
	notice severity = iota
	warning
	critical
)

func (s severity) String() string { return [...]string{"notice", "warning", "critical"}[s] }

type finding struct {
	code     fault.Code
	severity severity
	api.Detail
	details []api.Detail
	// advice replaces the code's own.
	advice string
}

// item is a fault of one link or port, before it is grouped with others.
type item struct {
	api.Detail
	severity severity
	// switches are those that it may be grouped under, the likelier first.
	switches []fabric.SwitchID
	// ports are explained by it.
	ports []fabric.PortID
}

func detail(ends []api.End, format string, args ...any) api.Detail {
	return api.Detail{Text: ib.Printable(fmt.Sprintf(format, args...)), Ends: append([]api.End{}, ends...)}
}

func (x *exam) add(code fault.Code, grade severity, head api.Detail) *finding {
	f := &finding{code: code, severity: grade, Detail: head}
	x.findings = append(x.findings, f)
	return f
}

// follows adds a consequence, which may be graver than its cause seemed.
func (f *finding) follows(grade severity, d api.Detail) {
	f.severity, f.details = max(f.severity, grade), append(f.details, d)
}

// onLink is an item about the link at a port. The text follows the names of its ends.
func (x *exam) onLink(id fabric.PortID, grade severity, format string, args ...any) item {
	it := item{severity: grade, ports: x.bothEnds(id)}
	for _, port := range it.ports {
		if sw := x.NodeOf(port).Switch; sw != fabric.NoSwitch && !slices.Contains(it.switches, sw) {
			it.switches = append(it.switches, sw)
		}
	}
	it.Detail = detail(x.ends(it.ports...), "%s %s", x.linkName(id), fmt.Sprintf(format, args...))
	return it
}

// addTogether makes one finding of some items. A lone item needs no heading.
func (x *exam) addTogether(code fault.Code, items []item, head api.Detail) *finding {
	f := x.add(code, notice, head)
	for _, it := range items {
		f.follows(it.severity, it.Detail)
		x.explain(f, it.ports...)
	}
	if len(items) == 1 {
		f.Detail, f.details = items[0].Detail, nil
	}
	return f
}

// addBySwitch makes one finding of the items that crowd at a switch, and one of each other item. what
// follows "3 links" in a heading. It returns each item's finding.
func (x *exam) addBySwitch(code fault.Code, items []item, what string) []*finding {
	owners := make([]*finding, len(items))
	if len(items) > max(x.links/2, crowd) {
		return slices.Repeat([]*finding{x.addTogether(code, items, detail(nil, "%d of the %d links %s", len(items), x.links, what))}, len(items))
	}
	at := make([][]int, len(x.Switches))
	var order []fabric.SwitchID
	for i, it := range items {
		for _, sw := range it.switches {
			if at[sw] = append(at[sw], i); len(at[sw]) == crowd {
				order = append(order, sw)
			}
		}
	}
	slices.SortStableFunc(order, func(a, b fabric.SwitchID) int { return len(at[b]) - len(at[a]) })
	for _, sw := range order {
		left := slices.DeleteFunc(at[sw], func(i int) bool { return owners[i] != nil })
		if len(left) < crowd {
			continue
		}
		group := make([]item, len(left))
		for n, i := range left {
			group[n] = items[i]
		}
		f := x.addTogether(code, group, detail(x.ends(x.Port0(sw)), "%d links of %s %s", len(left), x.switchName(sw), what))
		for _, i := range left {
			owners[i] = f
		}
	}
	for i := range items {
		if owners[i] == nil {
			owners[i] = x.addTogether(code, items[i:i+1], api.Detail{})
		}
	}
	return owners
}

// explain makes a finding the cause of what else is wrong at some ports, unless they have one.
func (x *exam) explain(f *finding, ports ...fabric.PortID) {
	for _, id := range ports {
		x.causes[id] = cmp.Or(x.causes[id], f)
	}
}

// ranked goes by severity, then by kind, and then by how much belongs to the cause.
func (x *exam) ranked() []api.Finding {
	slices.SortStableFunc(x.findings, func(a, b *finding) int {
		return cmp.Or(cmp.Compare(b.severity, a.severity), rankOf(a.code)-rankOf(b.code), cmp.Compare(a.code, b.code),
			len(b.details)-len(a.details), cmp.Compare(a.Text, b.Text))
	})
	list := make([]api.Finding, len(x.findings))
	for i, f := range x.findings {
		shown := min(len(f.details), maxDetails)
		list[i] = api.Finding{
			Code: string(f.code), Severity: f.severity.String(), Detail: f.Detail, Advice: cmp.Or(f.advice, adviceOn(f.code)),
			Details: append([]api.Detail{}, f.details[:shown]...), More: len(f.details) - shown,
		}
	}
	return list
}
