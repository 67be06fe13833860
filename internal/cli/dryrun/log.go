package dryrun

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"weft/internal/cli/offline"
	"weft/internal/fault"
)

// faultLog is a slog.Handler that keeps the lines with a code: those that the real run would log.
type faultLog struct {
	mu     sync.Mutex
	faults fault.List
}

func newFaultLog(first fault.List) *faultLog { return &faultLog{faults: slices.Clone(first)} }

func (l *faultLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (l *faultLog) WithAttrs([]slog.Attr) slog.Handler               { return l }
func (l *faultLog) WithGroup(string) slog.Handler                    { return l }

func (l *faultLog) Handle(_ context.Context, line slog.Record) error {
	line.Attrs(func(attr slog.Attr) bool {
		if attr.Key == fault.CodeKey {
			l.add(fault.List{{Code: fault.Code(attr.Value.String()), Text: line.Message}})
		}
		return true
	})
	return nil
}

func (l *faultLog) add(faults fault.List) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = append(l.faults, faults...)
}

func (l *faultLog) has(code fault.Code) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.faults, func(f fault.Fault) bool { return f.Code == code })
}

// saidElsewhere has the codes that the report has parts of its own for.
var saidElsewhere = []fault.Code{fault.OtherMaster, fault.Managers, fault.LinkReset, fault.LinksWaiting, fault.NoCopy}

// warnings has each once.
func (l *faultLog) warnings(rewrite func(string) string) []offline.Warning {
	l.mu.Lock()
	defer l.mu.Unlock()
	warnings, seen := []offline.Warning{}, map[offline.Warning]bool{}
	for _, f := range l.faults {
		if warning := (offline.Warning{Code: f.Code, Text: rewrite(f.Text)}); !seen[warning] && !slices.Contains(saidElsewhere, f.Code) {
			warnings, seen[warning] = append(warnings, warning), true
		}
	}
	return warnings
}
