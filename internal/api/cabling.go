package api

// Wiring is the whole fabric at one moment, as far as a cabling plan has a word on it.
type Wiring struct {
	Nodes []WiredNode `json:"nodes"`
	Links []Link      `json:"links"`
	// Unanswered are the ports with a link to a device that is silent, or left out.
	Unanswered []End `json:"unanswered"`
	// Disabled are the switches' ports that are.
	Disabled []End `json:"disabled"`
	// NameMap is the node name map, by node GUID.
	NameMap map[string]string `json:"name_map"`
}

// WiredNode is a node of a Wiring.
type WiredNode struct {
	GUID        string `json:"guid"`
	Description string `json:"description"`
	// Type is as in Node.
	Type      string `json:"type"`
	PortCount int    `json:"port_count"`
	// PortGUIDs has those of the ports with an address, by their numbers.
	PortGUIDs map[string]string `json:"port_guids"`
}

// Cabling answers "is it cabled as planned?".
type Cabling struct {
	// Plan is the file or the shape.
	Plan string `json:"plan"`
	// Planned counts the plan's cables, and Right those of them that are in place and fast enough.
	Planned int `json:"planned"`
	Right   int `json:"right"`
	// Unchecked counts the fabric's cables that the plan has no word on.
	Unchecked int `json:"unchecked"`
	// Findings has the most urgent first.
	Findings []Miscabling `json:"findings"`
	// Notes say, in sentences, what was assumed or passed over.
	Notes []string `json:"notes"`
}

// Miscabling is one cause of differences from a plan.
type Miscabling struct {
	// Kind is missing-switch, other-switch, ambiguous, swapped, misplaced, missing-cable, slow, extra or missing-host.
	Kind string `json:"kind"`
	// Text is that of its cable, if it is about only that.
	Text   string       `json:"text"`
	Cables []WrongCable `json:"cables"`
}

// WrongCable is a port that is not as planned. An End has no Node if the plan gives only a name, and port 0 if any will do.
type WrongCable struct {
	At End `json:"at"`
	// Want is null for a port that should have no cable, and Got for one that has no link.
	Want *End   `json:"want"`
	Got  *End   `json:"got"`
	Text string `json:"text"`
	// Line and Label are a spreadsheet's.
	Line  int    `json:"line,omitempty"`
	Label string `json:"label,omitempty"`
}
