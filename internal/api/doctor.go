package api

import "time"

// Diagnosis answers "what is wrong?".
type Diagnosis struct {
	// Findings has the gravest first, and one for each cause.
	Findings []Finding `json:"findings"`
	// Unchecked is what could not be looked at. It may be wrong too.
	Unchecked []Unchecked `json:"unchecked"`
	Switches  int         `json:"switches"`
	Hosts     int         `json:"hosts"`
	Links     int         `json:"links"`
	// CountersRead and FirmwareRead are when those were last read, if ever.
	CountersRead *time.Time `json:"counters_read,omitempty"`
	FirmwareRead *time.Time `json:"firmware_read,omitempty"`
}

// Finding is one cause. docs/messages.md has the codes.
type Finding struct {
	Code string `json:"code"`
	// Severity is "critical" if traffic is lost or can stop, "warning" if it is slowed or at risk, and else "notice".
	Severity string `json:"severity"`
	Detail
	// Details are what belongs to the cause, or follows from it. More counts those beyond the first 1,000.
	Details []Detail `json:"details"`
	More    int      `json:"more,omitempty"`
	Advice  string   `json:"advice"`
}

// Detail is a sentence, and the ports that it is about.
type Detail struct {
	Text string `json:"text"`
	// Ends has both ends of a cable, where they are known. Port 0 stands for a whole node.
	Ends []End `json:"ends"`
}

// Unchecked is a check that was not made, or not everywhere.
type Unchecked struct {
	// Check is "fabric", "devices", "managers", "history", "structure", "counters", "routes", "pkeys", "broadcast" or "firmware".
	Check string `json:"check"`
	Why   string `json:"why"`
}
