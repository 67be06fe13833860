package record

import (
	"context"

	"weft/internal/discover"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/snapshot"
)

// devicesAtOnce bounds the requests that wait their turn.
const devicesAtOnce = 256

// ask has an agent's answer put into the snapshot. then may be nil.
func (rd *reading) ask(d *device, agent ib.PortNum, attr mad.AttrID, modifier uint32, then func(snapshot.Answer)) {
	q := snapshot.SMP(agent, attr, modifier)
	rd.get(d.routes[agent], attr, modifier, func(answer snapshot.Answer) {
		if d.Answers[q] = answer; then != nil {
			then(answer)
		}
	})
}

// list is the questions for one device.
type list struct {
	*device
	questions []snapshot.Question
}

func (l *list) add(port ib.PortNum, attr mad.AttrID, modifier uint32) {
	q := snapshot.SMP(l.Agent(port), attr, modifier)
	if _, known := l.Answers[q]; !known {
		l.questions = append(l.questions, q)
	}
}

func (l *list) addBlocks(port ib.PortNum, attr mad.AttrID, first uint32, entries, blockSize int) {
	for block := range (entries + blockSize - 1) / blockSize {
		l.add(port, attr, first+uint32(block))
	}
}

// readTables asks all that a takeover would change. Each step's questions follow from the answers before it.
func (rd *reading) readTables(ctx context.Context) error {
	for _, step := range []func(*list){
		(*list).portTables, (*list).switchTables, (*list).declared, (*list).adaptiveTable, (*list).groups, (*list).remainingMaps,
		(*list).virtualization, (*list).vportStates, (*list).probeVPorts, (*list).vports, (*list).vportKeys,
	} {
		waiting := rd.devices
		var next func()
		next = func() {
			for len(waiting) > 0 {
				l := list{device: waiting[0]}
				waiting = waiting[1:]
				if step(&l); len(l.questions) > 0 {
					rd.askAll(&l, next)
					return
				}
			}
		}
		for range devicesAtOnce {
			next()
		}
		if err := rd.client.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// maxSilences is how many Gets of one attribute a device may leave unanswered, before the rest count as that too.
const maxSilences = 4

func (rd *reading) askAll(l *list, then func()) {
	silences := map[mad.AttrID]int{}
	smp.Each(l.questions, func(q snapshot.Question, done func(error)) {
		if silences[q.Attr] >= maxSilences {
			l.Answers[q] = snapshot.Answer{Silent: true}
			done(nil)
			return
		}
		rd.ask(l.device, q.Agent, q.Attr, q.Modifier, func(answer snapshot.Answer) {
			if answer.Silent {
				silences[q.Attr]++
			}
			done(nil)
		})
	}, func(error) { then() })
}

// upPorts lists those that have told their PortInfo and have a link, and a switch's port 0.
func (d *device) upPorts() (ports []ib.PortNum) {
	for number := range d.Peers {
		if info, known := d.PortInfo(ib.PortNum(number)); known && (number == 0 || info.IsUp()) {
			ports = append(ports, ib.PortNum(number))
		}
	}
	return ports
}

func (l *list) portTables() {
	var switchInfo mad.SwitchInfo
	l.Get(0, 0, &switchInfo)
	for _, port := range l.upPorts() {
		node, _ := l.NodeInfo(port)
		info, _ := l.PortInfo(port)
		// Only a switch looks at the port in a table's modifier.
		named, pkeys := port, switchInfo.PartitionEnforcementCap
		if port == l.Agent(port) {
			named, pkeys = 0, node.PartitionCap
			l.addBlocks(port, mad.AttrGUIDInfo, 0, int(info.GUIDCap), mad.GUIDBlockSize)
			if info.CapMask.Has(mad.CapIsSM) {
				l.add(port, mad.AttrSMInfo, 0)
			}
			if discover.MayAskVendorCaps(&node, &info) {
				l.add(port, mad.AttrGeneralInfo, mad.VendorCapsModifier)
			}
		}
		l.addBlocks(port, mad.AttrPKeyTable, mad.PKeyModifier(named, 0), int(pkeys), mad.PKeyBlockSize)
		for part, entries := range [...]int{int(info.VLArbLowCap), int(info.VLArbLowCap) - mad.VLArbBlockSize, int(info.VLArbHighCap), int(info.VLArbHighCap) - mad.VLArbBlockSize} {
			if entries > 0 {
				l.add(port, mad.AttrVLArbitration, uint32(part+1)<<16|uint32(named))
			}
		}
	}
	l.sampleMaps()
}

func (l *list) switchTables() {
	var info mad.SwitchInfo
	if !l.Get(0, 0, &info) {
		return
	}
	if info.TopLID() != 0 {
		l.addBlocks(0, mad.AttrLinearTable, 0, int(info.TopLID())+1, mad.LinearBlockSize)
	}
	// Without a top the whole table counts. That of a switch which was never routed is empty.
	mlids := min(int(info.MulticastFDBCap), int(ib.PermissiveLID-ib.MinMulticastLID))
	if info.MulticastFDBTop >= ib.MaxUnicastLID {
		mlids = min(mlids, int(info.MulticastFDBTop-ib.MaxUnicastLID))
	} else if info.TopLID() == 0 {
		mlids = 0
	}
	const portsPerPosition = 16
	for position := 0; position*portsPerPosition < len(l.Peers); position++ {
		l.addBlocks(0, mad.AttrMulticastTable, uint32(position)<<28, mlids, mad.MulticastBlockSize)
	}
}

// declared asks for the vendor's attributes that a device is known to have.
func (l *list) declared() {
	for _, port := range l.upPorts() {
		node, _ := l.NodeInfo(port)
		var caps mad.VendorCaps
		l.Get(port, mad.VendorCapsModifier, &caps)
		if port != 0 && discover.MayAskExtPortInfo(&node, &caps) {
			l.add(port, mad.AttrExtPortInfo, uint32(port))
		}
		if port == l.Agent(port) && caps.Has(mad.VendorExtNodeInfo) {
			l.add(port, mad.AttrExtNodeInfo, 0)
		}
		if port == 0 && (caps.Has(mad.VendorAR) || caps.Has(mad.VendorOlderAR)) {
			l.add(0, mad.AttrARInfo, 0)
		}
		if port == 0 && caps.Has(mad.VendorPrivateLFT) {
			l.add(0, mad.AttrPrivateLFTInfo, 0)
		}
	}
}

func (l *list) adaptiveTable() {
	var caps mad.VendorCaps
	var info mad.SwitchInfo
	var settings discover.AdaptiveSettings
	l.Get(0, 0, &settings.Info)
	l.Get(0, 0, &settings.Private)
	if !settings.IsOff() && l.Get(0, mad.VendorCapsModifier, &caps) && caps.Has(mad.VendorAR) && l.Get(0, 0, &info) {
		l.addBlocks(0, mad.AttrARTable, 0, int(info.TopLID())+1, mad.ARBlockSize)
	}
}

// groups asks for those that the AR table names, whether ARInfo counts subgroups from 0 or from 1.
func (l *list) groups() {
	var info mad.ARInfo
	var block mad.ARBlock
	l.Get(0, 0, &info)
	needed := map[uint32]bool{}
	for number := uint32(0); l.Get(0, number, &block); number++ {
		for _, entry := range block {
			for size := max(uint32(info.Subgroups), 1); entry.State != mad.ARStatic && size <= uint32(info.Subgroups)+1; size++ {
				for mask := range size {
					needed[(uint32(entry.Group)*size+mask)/mad.ARGroupBlockSize] = true
				}
			}
		}
	}
	for number := range needed {
		l.add(0, mad.AttrARGroupTable, number)
	}
}
