package show_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"weft/internal/api"
	"weft/internal/api/show"
)

func showAll(text string) string {
	var w strings.Builder
	end := api.End{Name: text, Port: 1}
	links := []api.Link{{A: end, B: end}}
	alarms := []api.Alarm{{Text: text}}
	counters := []api.Counters{{End: end, Peer: &end}}
	show.Status(&w, api.Status{Reason: "x" + text, Managers: []api.Manager{{End: end, State: "master"}}, Alarms: alarms})
	show.Reload(&w, alarms)
	show.Nodes(&w, []api.Node{{Name: text, Description: "x" + text, Ports: []api.Port{{Peer: &end}}}})
	show.Links(&w, links, api.LinkFilter{})
	show.Path(&w, api.Path{From: end, Reason: text, Terms: &api.Terms{SLRule: text}, Hops: links})
	show.PartitionMembers(&w, []api.Partition{{Name: text, Members: []api.Member{{Name: text, Present: true}}}})
	show.GroupMembers(&w, []api.Group{{Members: []api.GroupMember{{End: end}}}})
	show.Counters(&w, counters)
	show.Errors(&w, counters)
	show.Drains(&w, []api.Drain{{End: end, Reason: text}})
	show.Drain(&w, api.Drain{End: end})
	show.Events(&w, []api.Event{{Text: text}})
	return w.String()
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{"\x1b[2J", "a\nb\tc\r\f", "\u009b\x7f\u202e\U000e0001", "\xff", "%s"} {
		f.Add(text)
	}
	lines := strings.Count(showAll("plain"), "\n")
	f.Fuzz(func(t *testing.T, text string) {
		var encoded strings.Builder
		var decoded string
		if show.JSON(&encoded, text, "") != nil || json.Unmarshal([]byte(encoded.String()), &decoded) != nil || utf8.ValidString(text) && decoded != text {
			t.Errorf("%q became %s", text, &encoded)
		}
		got := showAll(text)
		if strings.Count(got, "\n") != lines || strings.ContainsFunc(got+encoded.String(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("got %q and %q", got, &encoded)
		}
	})
}
