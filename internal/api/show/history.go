package show

import (
	"io"
	"slices"
	"time"

	"weft/internal/api"
)

// Missing lists the nodes that have gone.
func Missing(w io.Writer, nodes []api.Missing) {
	rows := table{{"MISSING", "TYPE", "GUID", "FOR", "WAS ON", "NOTES"}}
	for _, n := range nodes {
		place := count(len(n.Links), "link", "links")
		if len(n.Links) == 1 {
			place = End(n.Links[0].B)
		}
		isDisabled := !slices.ContainsFunc(n.Links, func(l api.Link) bool { return l.Disabled == nil })
		rows.add(n.Name, n.Type, n.GUID, age(n.Since), place, join(when(n.Drained, "drained"), when(isDisabled, "disabled")))
	}
	rows.writeOr(w, "No node is missing.")
}

// Forgotten names the nodes, and the links of nodes that stay.
func Forgotten(w io.Writer, f api.Forgotten) {
	isNamed := map[string]bool{}
	for _, n := range f.Nodes {
		isNamed[n.GUID] = true
		Line(w, "Forgot %s.", withGUID(api.End{Node: n.GUID, Name: n.Name}))
	}
	for _, l := range f.Links {
		if !isNamed[l.A.Node] && !isNamed[l.B.Node] {
			Line(w, "Forgot the link from %s to %s.", End(l.A), End(l.B))
		}
	}
	if len(f.Links) == 0 {
		Line(w, "Nothing was missing.")
	}
}

// records is Links for a filter with a time.
func records(w io.Writer, links []api.Link, since time.Time) {
	rows := table{{"FROM", "TO", "STATE", "LOSSES", "ERRORS", "LAST", "NOTES"}}
	for _, l := range links {
		r, last := api.LinkRecord{}, "-"
		if l.Record != nil {
			r, last = *l.Record, l.Record.Last.Local().Format(time.DateTime)
		}
		// The totals of the counters would be a second figure, for another time.
		l.Errors = 0
		rows.add(End(l.A), End(l.B), l.State, r.Losses, r.Errors, last, linkNotes(l))
	}
	rows.writeOr(w, "No loss or error is on record since "+since.Local().Format(time.DateTime)+".")
}
