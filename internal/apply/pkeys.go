package apply

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// writePKeys writes the blocks of a port's table that differ from want, one
// after another, and then calls done. After a failure the table is unknown.
func (r *Round) writePKeys(id fabric.PortID, want []ib.PKey, done func()) {
	p := &r.fabric.Ports[id]
	held := p.PKeys
	var writeFrom func(first int)
	writeFrom = func(first int) {
		if first >= len(held) {
			p.PKeys = want
			done()
			return
		}
		end := min(first+mad.PKeyBlockSize, len(held))
		if slices.Equal(held[first:end], want[first:end]) {
			writeFrom(end)
			return
		}
		block := new(mad.PKeyBlock)
		copy(block[:], want[first:end])
		r.client.Set(p.Route, r.fabric.PKeyModifier(id, first/mad.PKeyBlockSize), block, func(err error) {
			if err == nil && !slices.Equal(block[:end-first], want[first:end]) {
				err = errNotKept
			}
			if err != nil {
				r.faults.Add(fault.SetFailed, "cannot set the P_Key table of %s: %v", r.fabric.PortName(id), err)
				p.PKeys = nil
				done()
				return
			}
			writeFrom(end)
		})
	}
	writeFrom(0)
}
