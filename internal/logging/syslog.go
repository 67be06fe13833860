package logging

import (
	"fmt"
	"log/slog"
	"log/syslog"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
)

const (
	// syslogBacklog is how many lines may wait for a slow syslog. Further ones are dropped, as the fabric must not wait.
	syslogBacklog = 256
	// syslogPatience is how long the last lines may delay the exit.
	syslogPatience = time.Second
	// maxSyslogText is in characters, and leaves room for the code in what any syslog takes.
	maxSyslogText = 800
)

type syslogLine struct {
	level slog.Level
	text  string
}

// syslogQueue is drained by one goroutine, which owns writer.
type syslogQueue struct {
	socket, tag string
	lines       chan syslogLine
	writer      *syslog.Writer
}

// StartSyslog sends the main events to the socket at that path, whenever someone listens there, until stop.
func (l *Log) StartSyslog(socket, tag string) (stop func()) {
	q := &syslogQueue{socket: socket, tag: tag, lines: make(chan syslogLine, syslogBacklog)}
	last, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		q.drain(last)
	}()
	l.syslog.Store(q)
	return func() {
		l.syslog.Store(nil)
		close(last)
		select {
		case <-done:
		case <-time.After(syslogPatience):
		}
	}
}

// isGrave picks the faults of which OpenSM tells syslog too.
func isGrave(record *slog.Record) (grave bool) {
	record.Attrs(func(attr slog.Attr) bool {
		if attr.Key == fault.CodeKey {
			code := fault.Code(attr.Value.String())
			grave = code.Blocks() || code == fault.DuplicateGUID || code == fault.StrayManager || code == fault.EngineGaveUp
		}
		return !grave
	})
	return grave
}

func (q *syslogQueue) offer(record *slog.Record, common []slog.Attr) {
	text := fmt.Sprintf("%.*s", maxSyslogText, record.Message)
	add := func(attr slog.Attr) bool {
		if attr.Key != "" {
			text += " " + attr.String()
		}
		return true
	}
	for _, attr := range common {
		add(attr)
	}
	record.Attrs(add)
	select {
	case q.lines <- syslogLine{record.Level, ib.Printable(text)}:
	default:
	}
}

func (q *syslogQueue) drain(last <-chan struct{}) {
	for {
		select {
		case line := <-q.lines:
			q.send(line)
		case <-last:
			for len(q.lines) > 0 {
				q.send(<-q.lines)
			}
			if q.writer != nil {
				_ = q.writer.Close()
			}
			return
		}
	}
}

// send drops a line that nobody takes, as syslog(3) does. The log has it.
func (q *syslogQueue) send(line syslogLine) {
	for _, network := range []string{"unixgram", "unix"} {
		if q.writer == nil {
			q.writer, _ = syslog.Dial(network, q.socket, syslog.LOG_USER, q.tag)
		}
	}
	switch {
	case q.writer == nil:
	case line.level >= slog.LevelError:
		_ = q.writer.Err(line.text)
	case line.level >= slog.LevelWarn:
		_ = q.writer.Warning(line.text)
	case line.level >= slog.LevelInfo:
		_ = q.writer.Info(line.text)
	default:
		_ = q.writer.Debug(line.text)
	}
}
