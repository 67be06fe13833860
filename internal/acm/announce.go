package acm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/transport"
)

// announce logs one line for each port that has changed, and nothing while there are none.
func (s *Service) announce(statuses []transport.PortStatus) {
	now := map[transport.PortName]string{}
	for _, e := range s.view.Load().endpoints {
		if now[e.PortName] == "" {
			now[e.PortName] = fmt.Sprintf("serving %v with LID %d and the manager at LID %d:", e.PortName, e.LIDs.Base, e.ManagerLID)
		}
		now[e.PortName] += fmt.Sprintf(" %v", e.key)
	}
	for _, status := range statuses {
		if line := now[status.PortName]; line != "" && line != s.shown[status.PortName] {
			s.options.Log.Info(line)
		}
	}
	lost := slices.SortedFunc(maps.Keys(s.shown), func(a, b transport.PortName) int { return strings.Compare(a.String(), b.String()) })
	for _, name := range lost {
		if now[name] == "" {
			s.options.Log.Info(fmt.Sprintf("%v is out of service", name))
		}
	}
	s.shown = now
}
