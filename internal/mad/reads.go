package mad

// NVIDIA's register of port counters is cleared by a Get that has one bit set.
const (
	nvidiaClass      Class  = 0x0a
	registerAccess   AttrID = 0x51
	countersRegister        = 0x5008
	clearOffset             = 40
	clearBit                = 0x80
)

// OnlyReads reports whether a message is a single Get that changes nothing in whoever answers it.
func OnlyReads(message []byte) bool {
	var h Header
	if len(message) > Size || Decode(&h, message) != nil || h.Method != MethodGet {
		return false
	}
	isCounters := h.Class == nvidiaClass && h.Attr == registerAccess && uint16(h.Modifier) == countersRegister
	return !isCounters || len(message) > clearOffset && message[clearOffset]&clearBit == 0
}
