package smp

import (
	"errors"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
)

// ErrLocked ends a Get from a port that answers, but hides its M_Key and takes no Set.
var ErrLocked = errors.New("it is protected by an M_Key that is not known")

type keyChooser struct {
	// ring is nil in a client that sends no keys.
	ring *mkey.Ring
	// ownLock is nil in one that only reads.
	ownLock func(mkey.Settings)
}

// UseKeys has ring choose each request's M_Key. ownLock is told whenever the local port shows its own.
func (c *Client) UseKeys(ring *mkey.Ring, ownLock func(mkey.Settings)) {
	c.keys = keyChooser{ring: ring, ownLock: ownLock}
}

// ReadWithKeys is UseKeys for a client that sends no Set, and so is content with a port that hides its key.
func (c *Client) ReadWithKeys(ring *mkey.Ring) { c.keys = keyChooser{ring: ring} }

// GetWithKey is Get for a caller that knows the device's M_Key. It takes no detour.
func (c *Client) GetWithKey(route mad.Route, key ib.MKey, modifier uint32, attr mad.Attribute, done func(error)) {
	c.counts.Gets++
	c.submit(request{route: route, key: key, method: mad.MethodGet, modifier: modifier, attr: attr, done: done})
}

// SetKey writes an end port's PortInfo, and is the only Set that can replace its M_Key.
func (c *Client) SetKey(route mad.Route, modifier uint32, info *mad.PortInfo, done func(error)) {
	c.counts.Sets++
	key := info.MKey
	c.overAnyRoute(request{route: route, method: mad.MethodSet, modifier: modifier, attr: info, changesKey: true, done: func(err error) {
		if err == nil && key != 0 && c.keys.ring != nil {
			c.keys.ring.Worked(route, key)
		}
		done(err)
	}})
}

// withAnyKey sends a request on its route, with each key that the port at the far end may have.
func (c *Client) withAnyKey(r request) {
	ring := c.keys.ring
	if ring == nil {
		c.submit(r)
		return
	}
	switch attr := r.attr.(type) {
	case *mad.NodeInfo:
		c.learnPeer(r, attr)
		return
	case *mad.PortInfo:
		end, met := ring.KeyPort(r.route)
		if number := ib.PortNum(r.modifier); !met || r.changesKey || number != 0 && number != end.Port {
			break
		}
		if r.method == mad.MethodGet {
			c.readLock(r, end, attr)
		} else {
			c.echoKey(r, end, attr)
		}
		return
	}
	c.tryKeys(r, nil, nil)
}

// tryKeys goes on to the next key after silence, or after an answer that enough, if set, rejects.
func (c *Client) tryKeys(r request, tried []ib.MKey, enough func() bool) {
	ring := c.keys.ring
	if !ring.InUse() && enough == nil {
		c.submit(r)
		return
	}
	try := r
	try.key, _ = ring.Choose(r.route, tried)
	key := try.key
	try.done = func(err error) {
		if rejected := err == nil && enough != nil && !enough(); rejected || errors.Is(err, transport.ErrNoAnswer) {
			tried := append(tried, key)
			if _, more := ring.Choose(r.route, tried); more {
				c.tryKeys(r, tried, enough)
				return
			}
		} else if err == nil && len(tried) > 0 {
			ring.Worked(r.route, key)
		}
		r.done(err)
	}
	c.submit(try)
}

// learnPeer learns where a route leads. A port that was found locked says what it
// is only once it can be unlocked, so that it is left out like one that is silent.
func (c *Client) learnPeer(r request, info *mad.NodeInfo) {
	ring, done := c.keys.ring, r.done
	r.done = func(err error) {
		if locked, _ := ring.Hiding(info.PortGUID); err != nil || !locked {
			done(err)
			return
		}
		c.counts.Gets++
		c.withAnyKey(request{route: r.route, method: mad.MethodGet, attr: new(mad.PortInfo), done: done})
	}
	met := func() bool {
		ring.Met(r.route, info)
		return true
	}
	if !ring.TellsWithoutKey(r.route) {
		c.tryKeys(r, nil, met)
		return
	}
	keyless := r
	keyless.done = func(err error) {
		if errors.Is(err, transport.ErrNoAnswer) {
			c.tryKeys(r, nil, met)
			return
		}
		if err == nil {
			met()
		}
		r.done(err)
	}
	c.submit(keyless)
}

// readLock gets an end port's PortInfo. At level 1 any key gets an answer, but only the right one is shown.
func (c *Client) readLock(r request, end mkey.End, into *mad.PortInfo) {
	ring, done, info := c.keys.ring, r.done, new(mad.PortInfo)
	hidden := func() bool { return info.MKey == 0 && info.MKeyProtection == mkey.LevelHidden }
	believable := func() bool { return end.Port == 0 || info.IsUp() }
	accept := func() {
		if *into = *info; believable() {
			ring.Read(end.GUID, mkey.SettingsOf(info))
			if r.route.Hops() == 0 && c.keys.ownLock != nil {
				c.keys.ownLock(mkey.SettingsOf(info))
			}
		}
		done(nil)
	}
	r.attr, r.done = info, func(err error) {
		switch locked, probed := ring.Hiding(end.GUID); {
		case err != nil:
			done(err)
		case !hidden() || !believable() || probed && !locked || c.keys.ownLock == nil:
			accept()
		default:
			c.probeLock(r.route, r.modifier, info, func(locked bool) {
				if ring.Probed(end.GUID, locked); locked {
					done(ErrLocked)
				} else {
					accept()
				}
			})
		}
	}
	c.tryKeys(r, nil, func() bool { return !hidden() })
}

// probeLock tells a hidden key from one that is zero, by a Set that has no key and changes nothing.
func (c *Client) probeLock(route mad.Route, modifier uint32, info *mad.PortInfo, done func(locked bool)) {
	set := info.ForSet()
	c.submit(request{route: route, method: mad.MethodSet, modifier: modifier, attr: &set, done: func(err error) {
		done(err != nil && !Refused(err))
	}})
}

// echoKey sends a Set with the very key that it writes, and no other. A port
// that holds another key drops it, so a stale copy can never clear or revert one.
func (c *Client) echoKey(r request, end mkey.End, set *mad.PortInfo) {
	done := r.done
	r.key, r.done = set.MKey, func(err error) {
		if errors.Is(err, transport.ErrNoAnswer) {
			c.keys.ring.ForgetHiding(end.GUID)
		}
		done(err)
	}
	c.submit(r)
}
