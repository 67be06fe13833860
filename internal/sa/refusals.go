package sa

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

const (
	// maxRefusedPorts is every port of a full subnet. Beyond it, GUIDs are coming and going, and any one is forgotten.
	maxRefusedPorts = int(ib.MaxUnicastLID)
	maxReasonSize   = 300
	// maxTold bounds the broadcast groups that are told of for one port, and toldPerMinute those of all ports.
	maxTold       = 8
	toldPerMinute = 32
)

// Refusal is a join or a path that a port has asked for in vain.
type Refusal struct {
	IsJoin bool
	Time   time.Time
	// Target is the group, or the path's far end.
	Target, Reason string
	// Count is how often in a row.
	Count int
	// Joined says that the port has since been let into the group.
	Joined bool
}

// refusals has each port's last. A request that succeeds with a path never comes here.
type refusals struct {
	// mu guards the rest, and nothing is called while it is held.
	mu    sync.Mutex
	ports map[ib.GUID]*portRefusals
	// told counts the lines since minute began.
	told   int
	minute time.Time
}

type portRefusals struct {
	join, path Refusal
	group      ib.GID
	// told are the broadcast groups that it has been refused, and has not joined since.
	told []ib.GID
}

// of is called with mu held.
func (r *refusals) of(port ib.GUID) *portRefusals {
	if r.ports == nil {
		r.ports = map[ib.GUID]*portRefusals{}
	}
	if r.ports[port] == nil {
		for other := range r.ports {
			if len(r.ports) < maxRefusedPorts {
				break
			}
			delete(r.ports, other)
		}
		r.ports[port] = &portRefusals{}
	}
	return r.ports[port]
}

func (r *Refusal) note(target, reason string) {
	if len(reason) > maxReasonSize {
		reason = reason[:maxReasonSize] + "..."
	}
	if target, reason = ib.Printable(target), ib.Printable(reason); r.Target != target || r.Reason != reason || r.Joined {
		*r = Refusal{IsJoin: r.IsJoin, Target: target, Reason: reason}
	}
	r.Time, r.Count = time.Now(), r.Count+1
}

func (r *refusals) notePath(port ib.GUID, target, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.of(port).path.note(target, reason)
}

// noteJoin returns which of this minute's lines would tell of it, or 0 if it is no news.
func (r *refusals) noteJoin(port ib.GUID, group ib.GID, target, reason string) (line int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.of(port)
	p.group, p.join.IsJoin = group, true
	p.join.note(target, reason)
	if !isBroadcast(group) || slices.Contains(p.told, group) || len(p.told) == maxTold {
		return 0
	}
	if p.told = append(p.told, group); time.Since(r.minute) >= time.Minute {
		r.minute, r.told = time.Now(), 0
	}
	r.told++
	return r.told
}

func (r *refusals) noteJoined(port ib.GUID, group ib.GID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.ports[port]; p != nil {
		p.join.Joined = p.join.Joined || p.group == group
		p.told = slices.DeleteFunc(p.told, func(told ib.GID) bool { return told == group })
	}
}

// Refusals has the last join and the last path that a port was refused, the newest first.
func (s *Server) Refusals(port ib.GUID) (list []Refusal) {
	s.refusals.mu.Lock()
	defer s.refusals.mu.Unlock()
	if p := s.refusals.ports[port]; p != nil {
		list = slices.DeleteFunc([]Refusal{p.join, p.path}, func(r Refusal) bool { return r.Count == 0 })
	}
	slices.SortStableFunc(list, func(a, b Refusal) int { return b.Time.Compare(a.Time) })
	return list
}

// tellOfRefusal is called once the state's lock is given up.
func (q *query) tellOfRefusal() {
	news, options := q.news, &q.server.options
	if q.news = nil; news == nil {
		return
	}
	options.Log.Warn(ib.Printable(news.Text(func(subnet.End) string { return q.PortName(q.requester.Port) })), fault.CannotJoin.Attr())
	if options.Refused != nil {
		options.Refused(*news)
	}
}

func (m *memberQuery) noteRefusal(target, reason string) {
	switch line := m.server.refusals.noteJoin(m.requesterGUID(), m.want.MGID, target, reason); {
	case line == 0 || line > toldPerMinute+1:
	case line > toldPerMinute:
		m.news = &subnet.JoinRefused{Text: func(func(subnet.End) string) string {
			return fmt.Sprintf("more than %d ports were refused a broadcast group in a minute; `weft host --refused` lists them all", toldPerMinute)
		}}
	default:
		end, guest := subnet.EndAt(m.Fabric, m.requester.Port), m.vportOf(m.requester)
		m.news = &subnet.JoinRefused{Ends: []subnet.End{end}, Text: func(name func(subnet.End) string) string {
			return fmt.Sprintf("%s%s was refused %s: %s", guest, name(end), target, reason)
		}}
	}
}
