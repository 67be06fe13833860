package fault

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"
)

const (
	// linesPerCode bounds what one sweep logs of one kind. The rest are counted.
	linesPerCode = 20
	// quietTime is how long after its line a fault that comes back is only counted.
	quietTime = 10 * time.Minute
)

// Log writes each fault once, however many sweeps it lasts, and counts those that come and go. One goroutine owns it.
type Log struct {
	logger *slog.Logger
	// standing has each fault as it began.
	standing map[Key]Standing
	// quiet has the faults that have had a line lately.
	quiet map[Key]quietSpell
	// nextEnd is no later than the end of any spell.
	nextEnd time.Time
}

type quietSpell struct {
	fault   Fault
	end     time.Time
	repeats int
}

// line is a fault, and how often it has come back since its last line.
type line struct {
	Fault
	repeats int
}

// NewLog writes to logger.
func NewLog(logger *slog.Logger) *Log {
	return &Log{logger: logger, standing: map[Key]Standing{}, quiet: map[Key]quietSpell{}}
}

// Update takes all the faults that there are now, and logs the new ones.
func (l *Log) Update(faults List) { l.merge(faults, make(map[Key]Standing, len(faults))) }

// UpdateSome is Update for a look at part of the fabric. The standing faults that are unseen last.
func (l *Log) UpdateSome(faults List, unseen func(Fault) bool) {
	lasting := maps.Clone(l.standing)
	maps.DeleteFunc(lasting, func(_ Key, held Standing) bool { return !unseen(held.Fault) })
	l.merge(faults, lasting)
}

// Add logs the new ones of some faults, and takes the others to last.
func (l *Log) Add(faults List) { l.merge(faults, l.standing) }

// Tick logs the counts that are due. Update and Add do so too.
func (l *Log) Tick() { l.endSpells(time.Now()) }

// Flush logs every count, for an owner that is about to end.
func (l *Log) Flush() { l.endSpells(time.Now().Add(quietTime)) }

// Standing is a fault that lasts.
type Standing struct {
	Fault
	Since time.Time
}

// Standing lists the faults that there are now, the oldest first.
func (l *Log) Standing() []Standing {
	all := slices.AppendSeq(make([]Standing, 0, len(l.standing)), maps.Values(l.standing))
	slices.SortFunc(all, func(a, b Standing) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Text, b.Text)) })
	return all
}

func (l *Log) merge(faults List, standing map[Key]Standing) {
	now := time.Now()
	l.endSpells(now)
	var fresh []line
	for _, f := range faults {
		held := cmp.Or(l.standing[f.Key()], standing[f.Key()])
		if held.Since.IsZero() {
			if held = (Standing{f, now}); !l.countRepeat(f, now) {
				fresh = append(fresh, line{Fault: f})
			}
		}
		standing[f.Key()] = held
	}
	l.standing = standing
	l.write(fresh)
}

// countRepeat reports whether f has had a line lately. If not, its spell begins.
func (l *Log) countRepeat(f Fault, now time.Time) bool {
	// The log has to show who was in charge at any time, and why nobody was.
	if f.Code == OtherMaster || f.Code == Managers || f.Code == LinkDown {
		return false
	}
	spell, isQuiet := l.quiet[f.Key()]
	if isQuiet {
		spell.repeats++
	} else {
		spell.fault, spell.end = f, now.Add(quietTime)
	}
	l.quiet[f.Key()] = spell
	return isQuiet
}

// endSpells forgets the faults that have stayed away. The others get a line, and another spell.
func (l *Log) endSpells(now time.Time) {
	if now.Before(l.nextEnd) {
		return
	}
	var counts []line
	l.nextEnd = now.Add(quietTime)
	for key, spell := range l.quiet {
		switch {
		case now.Before(spell.end):
			if spell.end.Before(l.nextEnd) {
				l.nextEnd = spell.end
			}
		case spell.repeats == 0:
			delete(l.quiet, key)
		default:
			counts, l.quiet[key] = append(counts, line{spell.fault, spell.repeats}), quietSpell{fault: spell.fault, end: now.Add(quietTime)}
		}
	}
	slices.SortFunc(counts, func(a, b line) int { return cmp.Or(cmp.Compare(b.repeats, a.repeats), cmp.Compare(a.Text, b.Text)) })
	l.write(counts)
}

func (l *Log) write(lines []line) {
	seen := map[Code]int{}
	for _, next := range lines {
		if seen[next.Code]++; seen[next.Code] <= linesPerCode {
			l.writeLine(next)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(seen)) {
		if more := seen[code] - linesPerCode; more > 0 {
			l.writeLine(line{Fault: Fault{Code: code, Text: fmt.Sprintf("and %d more of this kind", more)}})
		}
	}
}

func (l *Log) writeLine(next line) {
	level := slog.LevelWarn
	if !next.Code.IsWarning() {
		level = slog.LevelInfo
	}
	// Handlers leave out an empty attribute.
	var repeats slog.Attr
	if next.repeats > 0 {
		repeats = slog.Int("repeats", next.repeats)
	}
	l.logger.LogAttrs(context.Background(), level, next.Text, repeats, next.Code.Attr())
}
