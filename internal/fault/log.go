package fault

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
)

// linesPerCode bounds what one sweep logs of one kind. The rest are counted.
const linesPerCode = 20

// Log writes each fault once, however many sweeps it lasts. One goroutine owns it.
type Log struct {
	logger   *slog.Logger
	standing map[Fault]bool
}

// NewLog writes to logger.
func NewLog(logger *slog.Logger) *Log { return &Log{logger: logger, standing: map[Fault]bool{}} }

// Update takes all the faults that there are now, and logs the new ones.
func (l *Log) Update(faults List) { l.merge(faults, make(map[Fault]bool, len(faults))) }

// Add logs the new ones of some faults, and takes the others to last.
func (l *Log) Add(faults List) { l.merge(faults, l.standing) }

func (l *Log) merge(faults List, standing map[Fault]bool) {
	fresh := map[Code]int{}
	for _, f := range faults {
		if !l.standing[f] && !standing[f] {
			if fresh[f.Code]++; fresh[f.Code] <= linesPerCode {
				l.write(f)
			}
		}
		standing[f] = true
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
	if f.Code == DefaultPartitions || f.Code == AliasMember || f.Code == Managers {
		level = slog.LevelInfo
	}
	l.logger.LogAttrs(context.Background(), level, f.Text, slog.String("code", string(f.Code)))
}
