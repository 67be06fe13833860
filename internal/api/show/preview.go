package show

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"weft/internal/api"
)

// namedPorts is how many are named for each change of keys.
const namedPorts = 8

// Preview says "none" where nobody would lose anything, as that is what it is read for.
func Preview(w io.Writer, p api.Preview) {
	Line(w, "A dry run: nothing has been changed. It would change")
	Line(w, "  Links: %s", countOrNone(len(p.Links), "link", "links"))
	for _, l := range p.Links {
		verb := map[string]string{"lost": "loses its link", "gained": "gains its link", api.Reset: "briefly loses its link"}[l.Change]
		Line(w, "    %s %s to %s", End(l.B), verb, End(l.A))
	}
	Line(w, "  P_Keys: %s", countOrNone(len(p.Keys), "port", "ports"))
	previewKeys(w, p.Keys)
	if len(p.Partitions) > 0 {
		Line(w, "  Partitions: %d", len(p.Partitions))
	}
	for _, part := range p.Partitions {
		switch name := part.PKey + " (" + part.Name + ")"; {
		case part.Before == nil:
			Line(w, "    %s is created, with %v", name, *part.After)
		case part.After == nil:
			Line(w, "    %s is deleted", name)
		default:
			Line(w, "    %s: %v → %v", name, *part.Before, *part.After)
		}
	}
	if p.Routes != nil {
		previewRoutes(w, p.Routes, slices.ContainsFunc(p.Links, func(l api.LinkPreview) bool { return l.Change == api.Reset }))
	}
	if len(p.Notes)+len(p.Warnings) > 0 {
		fmt.Fprintln(w)
	}
	for _, note := range p.Notes {
		Line(w, "%s.", note)
	}
	for _, warning := range p.Warnings {
		Line(w, "Warning: %s (%s)", warning.Text, warning.Code)
	}
}

func countOrNone(n int, one, several string) string {
	if n == 0 {
		return "none"
	}
	return count(n, one, several)
}

// previewKeys has a line for the ports that fare alike, losses first.
func previewKeys(w io.Writer, keys []api.KeyPreview) {
	ports := map[string][]string{}
	for _, k := range keys {
		change := join(when(len(k.Lost) > 0, "lose "+keyList(k.Lost)), when(len(k.Gained) > 0, "gain "+keyList(k.Gained)), when(k.Index0 != "", "at index 0, "+k.Index0))
		ports[change] = append(ports[change], k.VPort.Of()+End(k.End))
	}
	for _, change := range slices.Backward(slices.Sorted(maps.Keys(ports))) {
		names := ports[change]
		more := when(len(names) > namedPorts, fmt.Sprintf(" and %d more, which --json lists", len(names)-namedPorts))
		Line(w, "    %s: %s%s", change, strings.Join(names[:min(len(names), namedPorts)], ", "), more)
	}
}

// keyList names each key's partition and membership, as the commands take them.
func keyList(keys []string) string {
	words := make([]string, len(keys))
	for i, text := range keys {
		key, _ := api.ParsePKey(text)
		words[i] = key.String() + " (full)"
		if key.String() == text {
			words[i] = text + " (limited)"
		}
	}
	return strings.Join(words, " and ")
}

func previewRoutes(w io.Writer, r *api.RoutesPreview, isReset bool) {
	Line(w, "  Routes: %d of %s, on %s", r.Moved, count(r.Entries, "entry", "entries"), count(r.Switches, "switch", "switches"))
	rows, after := table{{"ROUTES", "ENGINE", "BANDWIDTH", "LOAD", "HOPS"}}, "after"
	if isReset {
		after = "meanwhile"
	}
	rows.add("now", r.Before.Engine, fmt.Sprintf("%.3f", r.Before.Bandwidth), r.Before.Load, r.Before.Hops)
	rows.add(after, r.After.Engine, fmt.Sprintf("%.3f", r.After.Bandwidth), r.After.Load, r.After.Hops)
	fmt.Fprintln(w)
	rows.write(w)
	Line(w, "More bandwidth is better, and less load and fewer hops; 'weft route' explains the scores.")
	jobs := table{{"JOB", "RING", "ALL-TO-ALL", "HALVING"}}
	shift := func(was, now float64) string { return fmt.Sprintf("%.2f → %.2f", was, now) }
	for _, name := range slices.Sorted(maps.Keys(r.Before.Jobs)) {
		if was, now := r.Before.Jobs[name], r.After.Jobs[name]; was != now {
			jobs.add(name, shift(was.Ring, now.Ring), shift(was.AllToAll, now.AllToAll), shift(was.Halving, now.Halving))
		}
	}
	if len(jobs) > 1 {
		fmt.Fprintln(w)
		jobs.write(w)
	}
}
