package congestion

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/mad"
	"weft/internal/transport"
)

// maxSilences is how many visits a device may leave unanswered before it is given up.
const maxSilences = 3

// device is what is known of the agent of one end port.
type device struct {
	// generation is that of the port when the rest was learnt.
	generation *fabric.Generation
	hasAgent   bool
	// confirmed has the data of each Set that the device took.
	confirmed map[slot]string
	// silences counts visits that ended with no answer. Once givenUp, there are no more.
	silences int
	givenUp  bool
	// reported is the trouble that was last logged. It outlasts a reboot and a reload.
	reported string
}

// lacks is the settings that the device has not confirmed.
func (d *device) lacks(settings []setting) (lacking []*setting) {
	// A device need not keep a block that the table has shrunk away from.
	maps.DeleteFunc(d.confirmed, func(held slot, _ string) bool {
		return !slices.ContainsFunc(settings, func(s setting) bool { return s.slot() == held })
	})
	for i := range settings {
		if s := &settings[i]; d.confirmed[s.slot()] != s.data {
			lacking = append(lacking, s)
		}
	}
	return lacking
}

// visit gives one device what it lacks, a request at a time.
type visit struct {
	*device
	round   *round
	end     fabric.PortID
	name    string
	to      transport.Address
	lacking []*setting
	// trouble is the first thing that went wrong, in words that are the same for every device.
	trouble string
}

// start asks first whether there is an agent, with a request that can do no harm.
// ibsim takes this class for subnet management, and would let the Sets overwrite its
// GUID, P_Key and SL-to-VL tables. It has no answer to ClassPortInfo, and so gets none of them.
func (v *visit) start() {
	if v.hasAgent {
		v.writeNext()
		return
	}
	v.round.Requester.Submit(&request{visit: v, method: mad.MethodGet, slot: slot{attr: mad.AttrClassPortInfo}, done: func(_ []byte, err error) {
		var status mad.Status
		switch v.hasAgent = err == nil; {
		case v.hasAgent:
			v.writeNext()
			return
		case errors.As(err, &status):
			v.note(fmt.Sprintf("no agent for it: %v", status))
			v.conclude()
		default:
			v.missed()
		}
		v.round.nextVisit()
	}})
}

func (v *visit) writeNext() {
	if len(v.lacking) == 0 {
		v.conclude()
	}
	if len(v.lacking) == 0 || v.round.deposed() {
		v.round.nextVisit()
		return
	}
	s := v.lacking[0]
	v.lacking = v.lacking[1:]
	// A Set may take effect although its answer is lost.
	delete(v.confirmed, s.slot())
	v.round.Requester.Submit(&request{visit: v, method: mad.MethodSet, slot: s.slot(), data: s.data, done: func(answer []byte, err error) {
		var status mad.Status
		switch {
		case errors.As(err, &status):
			v.note(fmt.Sprintf("%s was refused: %v", s.name, status))
		case err != nil:
			v.missed()
			v.round.nextVisit()
			return
		case s.keptIn(answer, v.round.view.NodeOf(v.end).Info.NumPorts):
			v.confirmed[s.slot()] = s.data
		default:
			v.note(s.name + " was answered with other values than were written")
		}
		v.writeNext()
	}})
}

func (v *visit) note(trouble string) {
	if v.trouble == "" {
		v.trouble = trouble
	}
}

// missed ends a visit that got no answer.
func (v *visit) missed() {
	if v.silences++; v.silences < maxSilences {
		v.round.again = true
		return
	}
	v.note("no answer, so there is no agent for it, or cc_key is wrong")
	v.conclude()
}

// conclude gives the device up if there was trouble, since the same requests would meet the same.
func (v *visit) conclude() {
	v.givenUp = v.trouble != ""
	if v.givenUp && v.trouble != v.reported {
		v.round.troubled[v.trouble] = append(v.round.troubled[v.trouble], v.end)
	}
	if !v.givenUp {
		v.silences = 0
		v.round.programmed++
	}
	v.reported = v.trouble
}
