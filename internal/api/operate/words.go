package operate

import (
	"fmt"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// describe puts an event that comes from no sweep into words.
func describe(event subnet.Event, names inspect.Names) api.Event {
	end := func(e subnet.End) api.End { return names.End(&e.Node, e.Port) }
	switch e := event.(type) {
	case subnet.Reloaded:
		if e.Refusal != nil {
			return api.Event{Kind: "reload", Warning: true, Code: string(fault.ReloadRefused), Text: "a reload was refused: " + ib.Printable(e.Refusal.Error())}
		}
		return api.Event{Kind: "reload", Text: "the configuration was reloaded"}
	case subnet.JobOverdue:
		return api.Event{Kind: "job", Text: "job " + e.Name + " has reached its time limit, and is removed"}
	case subnet.Alarm:
		return api.Event{Kind: "alarm", Warning: true, Code: string(e.Code), Text: e.Text}
	case subnet.JoinRefused:
		text := e.Text(func(at subnet.End) string { return inspect.EndName(end(at)) })
		described := api.Event{Kind: "refused", Warning: true, Code: string(fault.CannotJoin), Text: ib.Printable(text)}
		for _, at := range e.Ends {
			described.Ends = append(described.Ends, end(at))
		}
		return described
	case subnet.PortErrors:
		described := api.Event{Kind: "errors", Warning: true, Code: string(fault.PortErrors), Text: e.Text(func(at subnet.End) string { return inspect.EndName(end(at)) })}
		for _, at := range e.Ends {
			described.Ends = append(described.Ends, end(at))
		}
		return described
	default:
		return api.Event{Kind: "state", Text: fmt.Sprintf("%T", event)}
	}
}
