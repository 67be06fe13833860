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
func NewLog(logger *slog.Logger) *Log { return &Log{logger: logger} }

// Update takes all the faults that there are now, and logs the new ones.
func (l *Log) Update(faults List) {
	standing := make(map[Fault]bool, len(faults))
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
	l.logger.LogAttrs(context.Background(), slog.LevelWarn, f.Text, slog.String("code", string(f.Code)))
}
