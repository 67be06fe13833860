package api

import (
	"strconv"
	"strings"
	"time"
)

// MaxEvents is the most that one answer has.
const MaxEvents = 10_000

// EventFilter picks the events that meet all of its conditions.
type EventFilter struct {
	// After and Before are IDs, or zero. With After, the answer has the first that follow it, and otherwise the latest.
	After, Before uint64
	Since         time.Time
	// Node keeps to the events that have those nodes or ports among their ends. They need not be on the fabric.
	Node     string
	Warnings bool
	// Limit is MaxEvents if it is zero.
	Limit int
}

// EventPage answers an EventFilter.
type EventPage struct {
	// Events has the oldest first. It may stop short of the limit if they are large.
	Events []Event
	// Last is the ID to go on after, and More is closed when there may be events beyond it.
	Last uint64
	More <-chan struct{}
}

// Missing is a node that was on the fabric, and has neither returned nor been replaced or forgotten.
type Missing struct {
	GUID string `json:"guid"`
	Name string `json:"name"`
	// Type is as in Node.
	Type  string    `json:"type"`
	Since time.Time `json:"since"`
	// Drained says that a switch was expected to go.
	Drained bool `json:"drained"`
	// Links are those that it had, with its own end as A.
	Links []Link `json:"links"`
}

// Forgotten is what is no longer missed.
type Forgotten struct {
	Nodes []Missing `json:"nodes"`
	Links []Link    `json:"links"`
}

// LinkRecord is what has gone wrong with a link since some time.
type LinkRecord struct {
	// Losses counts the times that it went down, but for those when a switch at its end did.
	Losses uint64 `json:"losses"`
	// Errors is the rise of the counters that point to its cable.
	Errors uint64    `json:"errors"`
	Last   time.Time `json:"last"`
}

// ParseSince takes an age, such as 90m, 12h, 7d or 1d12h, or a time. One without a zone is local.
func ParseSince(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days, rest = "0", text
	} else if rest == "" {
		rest = "0s"
	}
	count, err := strconv.ParseUint(days, 10, 14)
	age, ageErr := time.ParseDuration(rest)
	if err != nil || ageErr != nil || age < 0 {
		return time.Time{}, Errorf(Invalid, "since: expected an age such as 90m, 12h or 7d, or a time such as 2026-12-01 08:00, not %.40q", text)
	}
	return now.Add(-age).Add(-time.Duration(count) * 24 * time.Hour), nil
}
