package sa

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"weft/internal/fault"
)

// warningInterval is the least time between two lines of one warning, so that no host can fill the log.
const warningInterval = time.Minute

// warning is one kind of log line that requesters cause. Its zero value is ready for use.
type warning struct {
	// mu guards the rest, for the goroutines that answer requests.
	mu      sync.Mutex
	next    time.Time
	skipped int
}

// log writes a line, or only counts it if the last was recent.
func (w *warning) log(logger *slog.Logger, code fault.Code, text func() string) {
	skipped, due := w.due(time.Now())
	if !due {
		return
	}
	line := text()
	if skipped > 0 {
		line += fmt.Sprintf(" (and %d more of this kind since the last message)", skipped)
	}
	logger.Warn(line, code.Attr())
}

func (w *warning) due(now time.Time) (skipped int, due bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.Before(w.next) {
		w.skipped++
		return 0, false
	}
	skipped, w.skipped, w.next = w.skipped, 0, now.Add(warningInterval)
	return skipped, true
}
