package sm_test

import (
	"maps"
	"math/rand/v2"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
)

// portKeys is a run's use of m_key_per_port. In its zero value there is none.
type portKeys struct {
	random *rand.Rand
	on     bool
	// cables are all links, and forbid makes a secret's keys count as leaks on other ports.
	cables mkey.Links
	forbid func(ib.MKey)
}

// allowPortKeys has a run start with them, or come to them by a change of the key.
func (c *chaos) allowPortKeys(seed uint64) {
	c.portKeys = portKeys{random: rand.New(rand.NewPCG(seed, 2)), cables: c.links(), forbid: c.forbidLeaks()}
	if c.portKeys.on = c.portKeys.random.IntN(2) == 0; !c.portKeys.on {
		return
	}
	c.portKeys.forbid(c.key)
	// A fault may come before any manager has seen the whole fabric, and at level 2 none finds a link between two locked switches.
	for _, s := range c.seats {
		if c.level != mkey.LevelHidden {
			s.store.withKeys(func(k *memoryKeys) { k.links = maps.Clone(c.portKeys.cables) })
		}
	}
}

// changeKey rotates the key or the secret, and may turn m_key_per_port on or off with it.
func (c *chaos) changeKey() string {
	p := &c.portKeys
	if c.key++; p.random != nil && p.random.IntN(3) == 0 && (p.on || c.level == mkey.LevelHidden || c.allKnowTheLinks()) {
		p.on = !p.on
	}
	if !p.on {
		return "change the key"
	}
	p.forbid(c.key)
	return "change the secret"
}

func (c *chaos) allKnowTheLinks() bool {
	return !slices.ContainsFunc(c.seats, func(s *seat) bool {
		_, links, _, _ := s.store.LoadKeys()
		return !maps.Equal(links, c.portKeys.cables)
	})
}

// wantedLock is what a port is to hold in the end.
func (c *chaos) wantedLock(port ib.GUID) mkey.Settings {
	switch {
	case !c.portKeys.on:
		return mkey.Settings{Key: c.key, Level: c.level}
	case c.level == 0:
		return mkey.Settings{Key: mkey.Derive(c.key, port), Level: mkey.LevelSilent}
	default:
		return mkey.Settings{Key: mkey.Derive(c.key, port), Level: c.level}
	}
}

// keyedPort gives the judge the keys that the managers were told to set.
type keyedPort struct {
	transport.Port
	own    ib.GUID
	cables mkey.Links
	lock   func(ib.GUID) mkey.Settings
}

func (k keyedPort) Send(p transport.Packet) error {
	var smp mad.SMP
	if err := mad.Decode(&smp, p.MAD); err != nil {
		return err
	}
	at := k.own
	for _, port := range smp.Path[1 : 1+smp.HopCount] {
		at = k.cables[mkey.End{GUID: at, Port: port}].GUID
	}
	smp.MKey = k.lock(at).Key
	p.MAD = mad.Marshal(&smp)
	return k.Port.Send(p)
}
