package inspect

import (
	"regexp"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/nodename"
)

// spokenLID is a LID as logs and people write one.
var spokenLID = regexp.MustCompile(`^(?i)lid[ :=]*(\d+)$`)

// The grades of a match, best first.
const (
	isNamed = iota
	startsName
	inName
	inOther
	noMatch
)

// Search is for text that is being typed, so none is refused.
func (s *Subnet) Search(text string) api.Matches {
	text = strings.TrimSpace(text)
	name := spokenLID.ReplaceAllString(text, "lid:$1")
	named, _ := s.FindAll(name)
	place, _ := s.Locate(name)
	if len(named.Nodes()) == 0 {
		// A name that can be read in two ways offers both.
		named.nodes = map[ib.GUID]bool{}
		for _, c := range slices.DeleteFunc(s.candidates(text), candidate.isGone) {
			named.nodes[s.Node(c.Node).Info.NodeGUID] = true
		}
	}
	var graded [noMatch + 1][]api.Match
	text = strings.ToLower(text)
	offer := func(guid ib.GUID, match api.Match, description string) {
		grade := gradeOf(text, match, description)
		if named.nodes[guid] {
			grade = isNamed
		}
		graded[grade] = append(graded[grade], match)
	}
	for port := range named.ports {
		if id := s.FindPort(port.Node, port.Port); id != fabric.NoPort {
			match := api.Match{End: s.End(id), Type: NodeType(s.NodeOf(id)), LID: int(s.Port(s.EndOf(id)).Info.LID)}
			if e := place.Endpoint(); e.IsVirtual() {
				match.VPort, match.LID = VPortName(s.Fabric, e), int(s.Port(id).WorkingLID(s.VPort(e)))
			}
			graded[isNamed] = append(graded[isNamed], match)
		}
	}
	for id := range s.AllNodes() {
		node := s.summary(id)
		offer(s.Node(id).Info.NodeGUID, api.Match{End: api.End{Node: node.GUID, Name: node.Name}, Type: node.Type, LID: node.LID}, node.Description)
	}
	offered := map[ib.GUID]bool{}
	for _, link := range s.Down {
		for _, end := range []api.End{link.A, link.B} {
			guid, _ := nodename.AsGUID(end.Node)
			if _, present := s.FindNode(guid); !present && !offered[guid] {
				offered[guid], end.Port = true, 0
				offer(guid, api.Match{End: end, Type: "missing"}, "")
			}
		}
	}
	best := []api.Match{}
	for _, matches := range graded[:noMatch] {
		slices.SortFunc(matches, func(a, b api.Match) int { return compareEnds(a.End, b.End) })
		best = append(best, matches...)
	}
	shown := min(len(best), api.MaxMatches)
	return api.Matches{Best: best[:shown], More: len(best) - shown}
}

func gradeOf(text string, match api.Match, description string) int {
	// Every GUID has most short runs of digits.
	const shortestPartOfGUID = 4
	switch name := strings.ToLower(match.Name); {
	case strings.HasPrefix(name, text):
		return startsName
	case strings.Contains(name, text):
		return inName
	case strings.Contains(strings.ToLower(description), text), len(text) >= shortestPartOfGUID && strings.Contains(match.Node, text):
		return inOther
	default:
		return noMatch
	}
}
