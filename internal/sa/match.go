package sa

import "weft/internal/mad"

// matcher compares a record with a query in the components that a mask
// selects. It serves every record, from the layout that encodes it.
func (q *query) matcher(record mad.Format, handledElsewhere mad.ComponentMask) func(encoded []byte) bool {
	var selected []mad.Component
	for bit, component := range mad.Components(record) {
		if (q.header.Mask &^ handledElsewhere).Has(1 << bit) {
			selected = append(selected, component)
		}
	}
	return func(encoded []byte) bool {
		for _, component := range selected {
			if !component.Equal(q.data, encoded) {
				return false
			}
		}
		return true
	}
}
