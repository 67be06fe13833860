package partition

import (
	"math"

	"weft/internal/ib"
	"weft/internal/textfile"
)

// groupFlags are the flags that both a definition and an mgid line can have.
type groupFlags struct {
	mtu          ib.MTU
	rate         ib.Rate
	sl           ib.SL
	qkey         ib.QKey
	trafficClass uint8
	flowLabel    uint32
	// scopes has a bit for each scope.
	scopes uint16
	// slAt and scopeAt are where those flags were last given.
	slAt, scopeAt int
}

var defaultGroupFlags = groupFlags{mtu: ib.MTU2048, rate: ib.RateAtMost(10_000)}

const groupFlagList = "mtu, rate, sl, scope, Q_Key, TClass or FlowLabel"

// groupFlag takes in a flag if it is one of a group's, and reports whether it is.
func (p *parser) groupFlag(f *groupFlags, name, value token) bool {
	// The order decides what an abbreviation means: s is scope.
	flag := name.expand("mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel")
	if flag == "" {
		return false
	}
	value, extra := value.word()
	n, isNumber := textfile.Number(value.text)
	valid := func(inRange bool, expected string) bool {
		if !isNumber || !inRange {
			p.warn(value.at, "%s is ignored: expected %s, found %s", flag, expected, value)
		}
		return isNumber && inRange
	}
	switch {
	case flag == "mtu" && valid(n <= math.MaxUint8 && ib.MTU(n).IsValid(), "a code from 1 (256 bytes) to 5 (4096 bytes)"):
		f.mtu = ib.MTU(n)
	case flag == "rate" && valid(n <= math.MaxUint8 && ib.Rate(n).IsValid(), "a rate's code, such as 3 (10 Gb/s) or 16 (100 Gb/s)"):
		f.rate = ib.Rate(n)
	case flag == "scope" && valid(n >= 1 && n <= maxScope, "1 to 15"):
		f.scopes, f.scopeAt = f.scopes|1<<n, name.at
	case flag == "Q_Key" && valid(n <= math.MaxUint32, "0 to 0xffffffff"):
		f.qkey = ib.QKey(n)
	case flag == "TClass" && valid(n <= math.MaxUint8, "0 to 255"):
		f.trafficClass = uint8(n)
	case flag == "sl" && valid(n <= 15, "0 to 15"):
		f.sl, f.slAt = ib.SL(n), name.at
	case flag == "FlowLabel" && valid(n <= 0xfffff, "0 to 0xfffff"):
		f.flowLabel = uint32(n)
	}
	if extra.text != "" {
		p.warn(extra.at, "%s is ignored: expected ',' before it", extra)
	}
	return true
}
