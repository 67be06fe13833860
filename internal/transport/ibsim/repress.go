package ibsim

import "weft/internal/mad"

const methodOffset = 3

// timeoutFor returns, for the repress of another manager's trap, what tells
// that manager that its trap has timed out. ibsim drops every repress, and its
// library has no timeouts, so OpenSM would otherwise wait for ever.
func timeoutFor(packet []byte) []byte {
	if mad.Method(packet[methodOffset]) != mad.MethodTrapRepress {
		return nil
	}
	var p mad.SMP
	var notice mad.Notice
	if mad.Decode(&p, packet) != nil || mad.Decode(&notice, p.Data[:]) != nil || !notice.IsPriorityChange() {
		return nil
	}
	p.Method = mad.MethodGetResp
	return mad.Marshal(&p)
}
