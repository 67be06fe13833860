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

// linesPerCode bounds what one sweep logs of one kind. The rest are counted.
const linesPerCode = 20

// Log writes each fault once, however many sweeps it lasts. One goroutine owns it.
type Log struct {
	logger *slog.Logger
	// standing has when each fault began.
	standing map[Fault]time.Time
}

// NewLog writes to logger.
func NewLog(logger *slog.Logger) *Log { return &Log{logger: logger, standing: map[Fault]time.Time{}} }

// Update takes all the faults that there are now, and logs the new ones.
func (l *Log) Update(faults List) { l.merge(faults, make(map[Fault]time.Time, len(faults))) }

// Add logs the new ones of some faults, and takes the others to last.
func (l *Log) Add(faults List) { l.merge(faults, l.standing) }

// Standing is a fault that lasts.
type Standing struct {
	Fault
	Since time.Time
}

// Standing lists the faults that there are now, the oldest first.
func (l *Log) Standing() []Standing {
	all := make([]Standing, 0, len(l.standing))
	for f, since := range l.standing {
		all = append(all, Standing{f, since})
	}
	slices.SortFunc(all, func(a, b Standing) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Text, b.Text)) })
	return all
}

func (l *Log) merge(faults List, standing map[Fault]time.Time) {
	fresh := map[Code]int{}
	for _, f := range faults {
		since := cmp.Or(l.standing[f], standing[f])
		if since.IsZero() {
			since = time.Now()
			if fresh[f.Code]++; fresh[f.Code] <= linesPerCode {
				l.write(f)
			}
		}
		standing[f] = since
	}
	for _, code := range slices.Sorted(maps.Keys(fresh)) {
		if more := fresh[code] - linesPerCode; more > 0 {
			l.write(Fault{code, fmt.Sprintf("and %d more of this kind", more)})
		}
	}
	l.standing = standing
}

func (l *Log) write(f Fault) {
	level := slog.LevelWarn
	if !f.Code.IsWarning() {
		level = slog.LevelInfo
	}
	l.logger.LogAttrs(context.Background(), level, f.Text, slog.String("code", string(f.Code)))
}
