// Package proc does the chores of a process: its version, its pid file, the background, and word to systemd if that is there.
package proc

import (
	"context"
	"fmt"
	"os"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"weft/internal/heartbeat"
	"weft/internal/ib"
)

// feedsPerPeriod leaves a loop at least half of the watchdog's period between two answers.
const feedsPerPeriod = 4

// IsSupervised reports whether a service manager awaits word from this very process.
func IsSupervised() bool { return os.Getenv("NOTIFY_SOCKET") != "" }

// NotifyReady says that the start, or a reload, is over.
func NotifyReady() { notify(systemd.SdNotifyReady) }

// NotifyStopping says that the daemon is on its way out.
func NotifyStopping() { notify(systemd.SdNotifyStopping) }

// NotifyStatus sets the line that systemctl shows. A line break in text would start another notification.
func NotifyStatus(text string) { notify("STATUS=" + ib.Printable(text)) }

// NotifyReload says that the daemon is reloading for as long as reload runs.
func NotifyReload(reload func()) {
	notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
	reload()
	NotifyReady()
}

// Watchdog feeds systemd's watchdog until ctx ends, as long as the Heartbeat beats. That is nil if there is no watchdog.
func Watchdog(ctx context.Context) (*heartbeat.Heartbeat, error) {
	period, err := systemd.SdWatchdogEnabled(false)
	if err != nil {
		return nil, fmt.Errorf("cannot feed systemd's watchdog: %w", err)
	}
	var loop *heartbeat.Heartbeat
	if period > 0 {
		loop = heartbeat.New()
		go feed(ctx, loop, max(period/feedsPerPeriod, time.Millisecond))
	}
	return loop, nil
}

func feed(ctx context.Context, loop *heartbeat.Heartbeat, interval time.Duration) {
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if loop.Beats() {
				notify(systemd.SdNotifyWatchdog)
			}
		}
	}
}

// notify drops its error, as systemd itself acts on what it does not hear.
func notify(state string) { _, _ = systemd.SdNotify(false, state) }
