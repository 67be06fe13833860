package sa

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// The SA's capabilities in its ClassPortInfo.
const (
	capMulticast = 1 << 9
	capMultiPath = 1 << 10
	capMaskMatch = 1 << 13

	cap2QoS               = 1 << 1
	cap2MulticastTop      = 1 << 3
	cap2AliasGUIDs        = 1 << 5
	cap2FullPortInfo      = 1 << 6
	cap2ExtendedSpeeds    = 1 << 7
	cap2MulticastServices = 1 << 8
	cap2Mask2Match        = 1 << 10
	cap2SendOnlyFull      = 1 << 12
	cap2Width2x           = 1 << 13
	cap2HDR               = 1 << 15
	cap2NDR               = 1 << 17

	// responseTime promises an answer within about a quarter of a second.
	responseTime = 16
)

func classPortInfo(q *query) error {
	info := mad.ClassPortInfo{
		BaseVersion:  mad.BaseVersion,
		ClassVersion: mad.SAVersion,
		CapMask:      capMultiPath | capMaskMatch,
		CapMask2: cap2AliasGUIDs | cap2FullPortInfo | cap2ExtendedSpeeds | cap2MulticastServices |
			cap2Mask2Match | cap2SendOnlyFull | cap2Width2x | cap2HDR | cap2NDR,
		ResponseTime: responseTime,
		Redirect:     mad.Destination{QP: ib.QP1, QKey: ib.ManagementQKey},
		Trap:         mad.Destination{QKey: ib.ManagementQKey},
	}
	if !q.Rules.DisableMulticast {
		info.CapMask |= capMulticast
	}
	if !q.Policy.WithoutMulticastTop {
		info.CapMask2 |= cap2MulticastTop
	}
	if q.Policy.QoS {
		info.CapMask2 |= cap2QoS
	}
	return q.answer.add(&info, nil)
}
