package record

import (
	"context"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/snapshot"
)

// reading is a snapshot in the making.
type reading struct {
	recorder *Recorder
	client   *smp.Client
	devices  []*device
	local    ib.PortNum
}

// Take reads every device that can be reached, whatever a manager would make of it, and adds what has
// been heard before. client must send through r. The snapshot holds keys until it is written.
func (r *Recorder) Take(ctx context.Context, client *smp.Client) (*snapshot.Snapshot, error) {
	s := &snapshot.Snapshot{Taken: time.Now().UTC().Truncate(time.Second)}
	byRoute, byLID := r.takeAll()
	rd := &reading{recorder: r, client: client}
	twins, err := rd.explore(ctx)
	if twins {
		// A cable that is moved meanwhile makes one switch look like two.
		_, err = rd.explore(ctx)
	}
	if err != nil {
		return nil, err
	}
	for route, heard := range byRoute {
		rd.fileSMPs(route, heard)
	}
	rd.fileServices(byLID)
	if err := rd.readTables(ctx); err != nil {
		return nil, err
	}
	s.LocalPort = rd.local
	for _, d := range rd.devices {
		s.Devices = append(s.Devices, d.Device)
	}
	return s, nil
}

// get has a second round of tries, as silence goes into the snapshot for good.
func (rd *reading) get(route mad.Route, attr mad.AttrID, modifier uint32, then func(snapshot.Answer)) {
	rd.try(route, attr, modifier, func(answer snapshot.Answer) {
		if answer.Silent {
			rd.try(route, attr, modifier, then)
		} else {
			then(answer)
		}
	})
}

func (rd *reading) try(route mad.Route, attr mad.AttrID, modifier uint32, then func(snapshot.Answer)) {
	var into mad.Attribute
	// The client learns from these two which M_Key to send.
	switch attr {
	case mad.AttrNodeInfo:
		into = new(mad.NodeInfo)
	case mad.AttrPortInfo:
		into = new(mad.PortInfo)
	default:
		into = &mad.Raw{Attr: attr}
	}
	rd.client.Get(route, modifier, into, func(err error) {
		// The client takes a port that hides its key for one that has not answered.
		heard, wasHeard := rd.recorder.takeHeard(route, attr, modifier)
		switch {
		case err == nil:
			then(snapshot.NewAnswer(mad.Marshal(into)))
		case wasHeard:
			then(heard)
		default:
			then(snapshot.Answer{Silent: true})
		}
	})
}

// readAnyway has the attributes of which answers from before are dropped: exploring has newer ones, and what they select must not be mixed.
var readAnyway = map[mad.AttrID]bool{
	mad.AttrNodeInfo: true, mad.AttrNodeDescription: true, mad.AttrPortInfo: true, mad.AttrSwitchInfo: true, mad.AttrSMInfo: true,
	mad.AttrVirtualizationInfo: true, mad.AttrVPortStates: true, mad.AttrVPortInfo: true, mad.AttrVNodeInfo: true,
	mad.AttrVNodeDescription: true, mad.AttrVPortGUIDInfo: true, mad.AttrVPortPKeyTable: true,
}

// fileSMPs gives a device the answers that came by a route, unless another device was there at the time.
func (rd *reading) fileSMPs(route mad.Route, heard answers) {
	at := snapshot.Place{Port: rd.local}
	for hop := range route.Hops() {
		peers := rd.devices[at.Device].Peers
		if int(route[hop]) >= len(peers) || peers[route[hop]].Port == 0 {
			return
		}
		at = peers[route[hop]]
	}
	d := rd.devices[at.Device]
	var then mad.NodeInfo
	if now, _ := d.NodeInfo(at.Port); heard[snapshot.SMP(0, mad.AttrNodeInfo, 0)].Decode(&then) && then.PortGUID != 0 && then.PortGUID != now.PortGUID {
		return
	}
	for q, answer := range heard {
		if q.Agent = d.Agent(at.Port); !readAnyway[q.Attr] {
			d.Answers[q] = answer
		}
	}
}

// fileServices gives the answers from a LID to each port that has it: which of two gave them cannot be told.
func (rd *reading) fileServices(byLID map[ib.LID]answers) {
	for _, d := range rd.devices {
		for _, agent := range d.Agents() {
			info, _ := d.PortInfo(agent)
			for offset := range info.LMC.Count() {
				for q, answer := range byLID[info.LID+ib.LID(offset)] {
					q.Agent = agent
					if known, found := d.Answers[q]; !found || known.Silent {
						d.Answers[q] = answer
					}
				}
			}
		}
	}
}
