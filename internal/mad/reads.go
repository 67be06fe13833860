package mad

// NVIDIA's register of port counters is cleared by a Get that has one bit set.
const (
	clearOffset = 40
	clearBit    = 0x80
)

// OnlyReads reports whether a message is a single Get that changes nothing in whoever answers it.
func OnlyReads(message []byte) bool {
	var h Header
	if len(message) > Size || Decode(&h, message) != nil || h.Method != MethodGet {
		return false
	}
	isCounters := h.Class == ClassVendor && h.Attr == AttrAccessRegister && RegisterID(h.Modifier) == RegisterPPCNT
	return !isCounters || len(message) > clearOffset && message[clearOffset]&clearBit == 0
}
