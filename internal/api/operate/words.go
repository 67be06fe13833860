package operate

import (
	"fmt"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// describe puts an event into words.
func describe(event subnet.Event, names inspect.Names) api.Event {
	end := func(e subnet.End) api.End { return names.End(&e.Node, e.Port) }
	link := func(kind string, a, b subnet.End, what string) api.Event {
		text := "the link between " + inspect.EndName(end(a)) + " and " + inspect.EndName(end(b)) + " " + what
		return api.Event{Kind: kind, Warning: kind == "link-down", Ends: []api.End{end(a), end(b)}, Text: text}
	}
	switch e := event.(type) {
	case subnet.LinkDown:
		if e.Asked {
			event := link("link-down", e.A, e.B, "is down, as was asked")
			event.Warning = false
			return event
		}
		return link("link-down", e.A, e.B, "is down")
	case subnet.LinkBounced:
		return link("link-down", e.A, e.B, "went down, and is back")
	case subnet.LinkUp:
		return link("link-up", e.A, e.B, "is up, at "+e.At.String())
	case subnet.NodeGone:
		return api.Event{Kind: "node-gone", Warning: true, Ends: []api.End{names.End(&e.Node, 0)}, Text: names.Of(&e.Node) + " has left the fabric"}
	case subnet.NodeNew:
		return api.Event{Kind: "node-new", Ends: []api.End{names.End(&e.Node, 0)}, Text: names.Of(&e.Node) + " has joined the fabric"}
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
