package api

import (
	"strconv"
	"strings"

	"weft/internal/ib"
)

// The kinds of Error that come from the server, not from a Backend.
const (
	Forbidden Kind = "forbidden"
	TooLarge  Kind = "too-large"
	Internal  Kind = "internal"
)

// SweepRequest asks for a sweep.
type SweepRequest struct {
	Reroute bool `json:"reroute,omitempty"`
}

// PriorityRequest sets the manager's priority. The pointer tells 0 from a missing field.
type PriorityRequest struct {
	Priority *int `json:"priority"`
}

// SettleRequest ends the wait for a manager that may have made changes.
type SettleRequest struct {
	// Keep is "ports" or "stored": whose keys count. It may be empty while no manager is waited for.
	Keep string `json:"keep,omitempty"`
}

// CountersRequest asks for the counters to be read now.
type CountersRequest struct {
	Node  string `json:"node,omitempty"`
	Clear bool   `json:"clear,omitempty"`
}

// DrainRequest drains a switch, or the link of a port.
type DrainRequest struct {
	Name   string `json:"name"`
	Reason string `json:"reason,omitempty"`
}

// LogLevel is the least level that is logged: "debug", "info", "warn" or "error".
type LogLevel struct {
	Level string `json:"level"`
}

// Done answers a change that has nothing more to say.
type Done struct{}

// ParsePKey reads a P_Key, which is hexadecimal after "0x" and else decimal, and drops its membership bit.
func ParsePKey(text string) (ib.PKey, error) {
	digits, base := text, 10
	if rest, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		digits, base = rest, 16
	}
	value, err := strconv.ParseUint(digits, base, 16)
	// 0010 could be meant in any of three bases.
	if key := ib.PKey(value); err == nil && key.IsValid() && (base == 16 || digits[0] != '0') {
		return key.Partition(), nil
	}
	return 0, Errorf(Invalid, "%.40q is not a P_Key: expected 0x0001 to 0x7fff, with or without the bit 0x8000", text)
}
