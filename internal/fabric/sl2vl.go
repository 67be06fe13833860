package fabric

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// InputMap is the map of service levels for packets that came in by one port.
type InputMap struct {
	In    ib.PortNum
	Table mad.SLToVL
}

// From is the map for packets that came in by a port. That of an adapter is From(0).
func (l *VLTables) From(in ib.PortNum) mad.SLToVL {
	if in == 0 {
		return l.FromPort0
	}
	for _, exception := range l.Exceptions {
		if exception.In == in {
			return exception.Table
		}
	}
	return l.SLToVL
}

// Equal reports whether both have the same tables. l may be nil.
func (l *VLTables) Equal(other *VLTables) bool {
	return l == other || l != nil && l.HasSLToVL == other.HasSLToVL && l.SLToVL == other.SLToVL && l.FromPort0 == other.FromPort0 &&
		l.Arbitration == other.Arbitration && slices.Equal(l.Exceptions, other.Exceptions)
}
