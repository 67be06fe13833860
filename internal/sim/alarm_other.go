//go:build !linux

package sim

import "time"

func newPunctualAlarm(ring func()) (alarm, error) { return time.AfterFunc(maxDelay, ring), nil }
