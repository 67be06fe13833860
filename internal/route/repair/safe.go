package repair

import (
	"slices"

	"weft/internal/route/graph"
)

// searchBudget bounds the searches from single turns in one stage, times the size of the graph.
const searchBudget = 1 << 24

// readyChanges are those whose new route is in place from the next switch on. None of them cuts a route, or depends on another.
func (l *leader) readyChanges() (changes []change) {
	size := len(l.tables)
	known, inPlace, index := make([]bool, size), make([]bool, size), make([]int, size)
	for _, c := range l.lids {
		var isInPlace func(at graph.SwitchID) bool
		isInPlace = func(at graph.SwitchID) bool {
			if at != graph.NoSwitch && !known[at] {
				known[at], inPlace[at] = true, c.now[at] == c.want[at] && isInPlace(l.beyond(at, c.want[at]))
			}
			return at == graph.NoSwitch || inPlace[at]
		}
		clear(known)
		add := func(to int, x turn) {
			if x != noTurn && l.turns.count[x] == 0 {
				changes[to].turns = append(changes[to].turns, x)
			}
		}
		for at := range graph.SwitchID(size) {
			next := l.beyond(at, c.want[at])
			if index[at] = -1; c.now[at] == c.want[at] || !isInPlace(next) {
				continue
			}
			if index[at], changes = len(changes), append(changes, change{column: c, at: at, port: c.want[at]}); next != graph.NoSwitch {
				add(index[at], l.turns.of(at, c.want[at], c.want[next]))
			}
		}
		for at := range graph.SwitchID(size) {
			if via := l.turns.next(at, c.now[at]); via != graph.NoSwitch && index[via] >= 0 {
				add(index[via], l.turns.of(at, c.now[at], c.want[via]))
			}
		}
	}
	return changes
}

// safeOf keeps as many changes as it can without a new turn on a cycle. isOnCycle is for the turns there would be with all of them.
func (l *leader) safeOf(changes []change) (safe []change, isOnCycle func(turn) bool) {
	count := func(c change, sign int32) {
		for _, x := range c.turns {
			l.turns.count[x] += sign
		}
	}
	for _, c := range changes {
		count(c, +1)
	}
	isOnCycle = l.turns.cycles()
	isSafe := make([]bool, len(changes))
	for i, c := range changes {
		if isSafe[i] = !slices.ContainsFunc(c.turns, isOnCycle); !isSafe[i] {
			count(c, -1)
		}
	}
	// Changes that close a cycle only together are tried one by one.
	searches, refused := searchBudget/len(l.turns.count), map[turn]bool{}
	closesCycle := func(x turn) bool {
		if l.turns.count[x] == 1 && isOnCycle(x) {
			searches--
			refused[x] = searches < 0 || l.turns.isOnCycle(x)
		}
		return refused[x]
	}
	for i, c := range changes {
		if !isSafe[i] && !slices.ContainsFunc(c.turns, func(x turn) bool { return refused[x] }) {
			count(c, +1)
			if isSafe[i] = !slices.ContainsFunc(c.turns, closesCycle); !isSafe[i] {
				count(c, -1)
			}
		}
	}
	for i, c := range changes {
		if isSafe[i] {
			count(c, -1)
			safe = append(safe, c)
		}
	}
	return safe, isOnCycle
}
