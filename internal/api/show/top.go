package show

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"weft/internal/api"
)

// Top says what was measured on the first line.
func Top(w io.Writer, top api.Top) {
	measured := "nothing has been measured yet"
	if top.Used == 0 {
		measured = "there is nothing to measure"
	} else if top.Read != nil {
		measured = fmt.Sprintf("rates over %s, read %s ago", duration(top.Seconds), age(*top.Read))
	}
	Line(w, "%s of %s, by %s; %s%s%s.", cmp.Or(when(len(top.Links) < top.Used, fmt.Sprintf("%d of the %d links", len(top.Links), top.Used)), count(top.Used, "link", "links")),
		count(top.Hosts, "host", "hosts"), top.Sort, measured, when(top.Pending, ", not live yet"),
		when(top.Unmeasured > 0 && top.Read != nil, "; "+count(top.Unmeasured, "link is", "links are")+" not measured"))
	rows := table{{"FROM", "TO", "WAIT/S", "LOAD", "SENDING", "RECEIVING", "ERRORS/S", "NOTES"}}
	for _, l := range top.Links {
		wait, load, sending, receiving, errors := "-", fmt.Sprintf("%.0f%%", 100*l.Load), size(l.SendRate)+"/s", size(l.ReceiveRate)+"/s", fmt.Sprintf("%.4g", l.ErrorRate)
		if l.Wait != nil {
			wait = fmt.Sprintf("%.0f", *l.Wait)
		}
		if l.SendRate+l.ReceiveRate == 0 && (l.Unmeasured || slices.Contains(l.Stopped, "PortXmitData") || slices.Contains(l.Stopped, "PortRcvData")) {
			load, sending, receiving = "-", "-", "-"
		}
		if l.ErrorRate == 0 && (l.Unmeasured || l.Erroring && len(l.Stopped) > 0) {
			errors = "-"
		}
		l.Load = 0
		rows.add(End(l.A), End(l.B), wait, load, sending, receiving, errors, join(when(l.Unmeasured, "not measured"), linkNotes(l.Link)))
	}
	if len(top.Links) > 0 {
		rows.write(w)
	}
}
