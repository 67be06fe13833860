package api

// MaxMatches is the most that a search lists.
const MaxMatches = 20

// Matches answers "what goes by this?".
type Matches struct {
	// Best has first what the text names, and then what has it in its name, description or GUID. More counts the rest.
	Best []Match `json:"best"`
	More int     `json:"more"`
}

// Match is a node, with a Port of 0, or one of its ports.
type Match struct {
	End
	// Type is as in Node, or "missing" for a node that has left the fabric.
	Type string `json:"type"`
	LID  int    `json:"lid,omitempty"`
	// VPort is set where the text is the GUID or LID of a virtual port of that port. LID is then the vport's.
	VPort *VPortName `json:"vport,omitempty"`
}
