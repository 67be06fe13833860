package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"

	"weft/internal/fault"
)

// Output is where the lines go.
type Output interface {
	io.Writer
	// EmptyAt empties a file that has reached size bytes, and reports whether it did.
	EmptyAt(size int64) bool
}

// Log is a logger whose settings can change while it is in use.
type Log struct {
	*slog.Logger
	// Level follows the settings' flags when those change, and may be set meanwhile.
	Level slog.LevelVar

	out      Output
	settings atomic.Pointer[Settings]
	syslog   atomic.Pointer[syslogQueue]
}

// New writes to out. Whether it writes JSON is settled here.
func New(out Output, settings Settings) *Log {
	l := &Log{out: out}
	l.Apply(settings)
	var lines slog.Handler = slog.NewTextHandler(out, nil)
	if settings.JSON {
		lines = slog.NewJSONHandler(out, &slog.HandlerOptions{ReplaceAttr: forJSON})
	}
	l.Logger = slog.New(&handler{log: l, lines: lines})
	return l
}

// Apply takes up new settings.
func (l *Log) Apply(settings Settings) {
	if old := l.settings.Swap(&settings); old == nil || old.Flags != settings.Flags {
		l.Level.Set(settings.Flags.Level())
	}
}

// IsJSON reports whether the lines are JSON.
func (l *Log) IsJSON() bool { return l.settings.Load().JSON }

// forJSON writes a GUID as people do, which no JSON reader rounds, and a duration in seconds.
func forJSON(_ []string, attr slog.Attr) slog.Attr {
	switch attr.Value.Kind() {
	case slog.KindDuration:
		return slog.Float64(attr.Key, attr.Value.Duration().Seconds())
	case slog.KindAny:
		if text, ok := attr.Value.Any().(fmt.Stringer); ok {
			return slog.String(attr.Key, text.String())
		}
	default:
	}
	return attr
}

type milestoneKey struct{}

// Milestone is the context of a line that is logged at any level, and goes to syslog too.
func Milestone() context.Context {
	return context.WithValue(context.Background(), milestoneKey{}, true)
}

func isMilestone(ctx context.Context) bool { return ctx.Value(milestoneKey{}) != nil }

type handler struct {
	log   *Log
	lines slog.Handler
	// attrs are those that lines has been given, for syslog.
	attrs []slog.Attr
}

func (h *handler) Enabled(ctx context.Context, level slog.Level) bool {
	// Whether syslog wants a warning depends on its code.
	return level >= min(h.log.Level.Level(), h.log.settings.Load().SyslogFlags.Level(), slog.LevelWarn) || isMilestone(ctx)
}

func (h *handler) Handle(ctx context.Context, record slog.Record) error {
	settings, always := h.log.settings.Load(), isMilestone(ctx)
	record.Message = settings.prefixed(record.Message)
	if queue := h.log.syslog.Load(); queue != nil && (always || record.Level >= settings.SyslogFlags.Level() || isGrave(&record)) {
		queue.offer(&record, h.attrs)
	}
	if !always && record.Level < h.log.Level.Level() {
		return nil
	}
	if settings.MaxMiB > 0 && h.log.out.EmptyAt(int64(settings.MaxMiB)<<20) {
		note := slog.NewRecord(record.Time, slog.LevelWarn, settings.prefixed(fmt.Sprintf("the log had reached %d MiB, and was emptied", settings.MaxMiB)), 0)
		note.AddAttrs(fault.LogFile.Attr())
		if err := h.lines.Handle(ctx, note); err != nil {
			return err
		}
	}
	return h.lines.Handle(ctx, record)
}

func (s *Settings) prefixed(message string) string {
	if s.Prefix == "" {
		return message
	}
	return s.Prefix + ": " + message
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &handler{h.log, h.lines.WithAttrs(attrs), slices.Concat(h.attrs, attrs)}
}

func (h *handler) WithGroup(name string) slog.Handler {
	return &handler{h.log, h.lines.WithGroup(name), h.attrs}
}
