package mkey

import "weft/internal/ib"

// Held is what the ring has for a port.
func (r *Ring) Held(guid ib.GUID) Held { return r.keys[guid] }

// Adopt takes up what another manager has stored for a port, and reports whether that is news.
func (r *Ring) Adopt(guid ib.GUID, held Held) bool {
	if r.keys[guid] == held || !IsPort(guid) {
		return false
	}
	r.hold(guid, held)
	r.rememberExposure()
	if worked := r.worked[guid]; worked != held.Key && worked != held.Next {
		delete(r.worked, guid)
	}
	return true
}

// AdoptLinks takes up another manager's links, and reports whether any was news.
func (r *Ring) AdoptLinks(links Links) (changed bool) {
	for near, far := range links {
		changed = links[far] == near && r.Plug(near, far) || changed
	}
	if changed {
		clear(r.routes)
	}
	return changed
}
