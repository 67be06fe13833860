package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/smp/mkey"
)

var errLinkDown = errors.New("its link was down")

// KeyChange is what an end port is to hold.
type KeyChange struct {
	Port fabric.PortID
	Want mkey.Settings
}

// keyStep is the state of Round.Keys for one port.
type keyStep struct {
	*Round
	want mkey.Settings
	// field is what a port declines, with the key as its value.
	field string
}

// Keys gives end ports their M_Key, protection level and lease. The old and
// the new key of each have to be stored by now.
func (r *Round) Keys(ctx context.Context, changes []KeyChange) error {
	r.withoutMKey.Forget(r.Scope)
	for _, c := range changes {
		s := &keyStep{Round: r, want: c.Want, field: fmt.Sprint("M_Key ", c.Want.Level, c.Want.Lease)}
		if r.hasDeclined(c.Port, s.field, uint64(s.want.Key)) {
			r.withoutMKey[c.Port] = true
		} else {
			s.write(c.Port, attempts, false)
		}
	}
	if err := r.client.Wait(ctx); err != nil || len(r.withoutMKey) == 0 {
		return err
	}
	where := r.fabric.PortName(slices.Min(slices.Collect(maps.Keys(r.withoutMKey))))
	if len(r.withoutMKey) > 1 {
		where = fmt.Sprintf("%d ports, such as %s", len(r.withoutMKey), where)
	}
	r.faults.Add(fault.KeyNotSet, "the configured M_Key, protection level or lease does not take effect on %s", where)
	return nil
}

// write believes only a Get: the Set's answer may be lost, hide the key, or just repeat the request.
// A reset or another SM may come between the two, so a port has to decline twice in a row.
func (s *keyStep) write(id fabric.PortID, attemptsLeft int, declinedBefore bool) {
	p, modifier := s.fabric.Port(id), s.fabric.PortInfoModifier(id)
	set, lid := unchanged(&p.Info), p.Info.LID
	set.MKey, set.MKeyProtection, set.MKeyLeasePeriod = s.want.Key, s.want.Level, s.want.Lease
	s.client.SetKey(s.fabric.Route(id), modifier, &set, func(setErr error) {
		// A port ignores a Set while its link is down, and may be up again for the Get.
		if setErr == nil && p.Num != 0 && set.State == ib.StateDown {
			setErr = errLinkDown
		}
		info := new(mad.PortInfo)
		s.client.Get(s.fabric.Route(id), modifier, info, func(err error) {
			if err == nil {
				p.Observe(info)
			}
			declined := err == nil && (setErr == nil || smp.Refused(setErr))
			switch {
			case err == nil && (mkey.SettingsOf(info).Satisfies(s.want) || !p.IsAlive()):
			case err == nil && info.LID != lid:
				s.faults.Add(fault.SetFailed, "cannot set the M_Key of %s: it has lost its LID meanwhile", s.fabric.PortName(id))
			case declined && declinedBefore:
				s.giveUp(id, s.field, uint64(s.want.Key))
				s.withoutMKey[id] = true
			case attemptsLeft > 1:
				s.write(id, attemptsLeft-1, declined)
			default:
				s.faults.Add(fault.SetFailed, "cannot set the M_Key of %s: %v", s.fabric.PortName(id), cmp.Or(err, setErr, errNotKept))
			}
		})
	})
}
