// Package proc does the chores of a process: its version, its pid file, the background, and word to systemd if that is there.
package proc

import (
	"os"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"weft/internal/ib"
)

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

// notify drops its error, as systemd itself acts on what it does not hear.
func notify(state string) { _, _ = systemd.SdNotify(false, state) }
