package sa

import (
	"math/bits"
	"slices"
	"unsafe"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/qos"
)

// terms are what the route and the policy allow in one direction, before the query's selectors.
type terms struct {
	fabric.Limits
	lifetime uint8
	key      ib.PKey
	sl       ib.SL
}

// termsOf reports false if there is no route, no partition or no service level that meets the query.
func (p *pathQuery) termsOf(source, target fabric.Endpoint, route fabric.Trip) (terms, bool) {
	if !route.Arrives {
		return terms{}, false
	}
	t := terms{Limits: route.Limits, lifetime: p.Policy.SubnetTimeout}
	level := p.levelOf(source, target)
	if level != nil {
		t.applyLevel(level)
	}
	if source == target {
		t.lifetime = 0
	}
	// A port's raw packets to itself need no partition.
	if t.key = p.chooseKey(source, target, level); !t.key.IsValid() && (source != target || !p.isRaw()) {
		return t, false
	}
	// Routes that need a service level get it. A query that asks for another has no path.
	t.sl = p.Paths.Level(p.Fabric, source.Port, target.Port, p.policySL(t.key, level))
	ok := !p.mask.Has(mad.PathSL) || p.want.SL == t.sl
	if p.isRaw() {
		t.key = 0
	}
	return t, ok && !t.Drops(t.sl)
}

func (t *terms) applyLevel(level *qos.Level) {
	if level.MTU != 0 {
		t.MTU = min(t.MTU, level.MTU)
	}
	if level.Rate != 0 {
		t.Rate = t.Rate.Slower(level.Rate)
	}
	if level.HasLifetime {
		t.lifetime = level.Lifetime
	}
}

// isRaw reports whether the path is for packets without a transport header, and so without a P_Key.
func (p *pathQuery) isRaw() bool { return p.mask.Has(mad.PathRawTraffic) && p.want.RawTraffic }

// levelOf is the QoS level of a path, or nil.
func (p *pathQuery) levelOf(source, target fabric.Endpoint) *qos.Level {
	policy := p.Policy.QoSPolicy
	if policy == nil {
		return nil
	}
	for i, e := range [...]fabric.Endpoint{source, target} {
		_, num, nodeType := p.Identity(e.Port)
		p.levelEnds[i] = qos.Port{GUID: p.GUIDOf(e), Type: nodeType, Num: num, IsManager: e == p.Local.Endpoint(), Keys: p.KeysOf(e)}
		// A tenant chooses its vnode's description, so a vport goes by its host's.
		if policy.UsesNames() {
			// A snapshot never changes, so its bytes can be a string without a copy.
			text := descriptionText(&p.NodeOf(e.Port).Description)
			p.levelEnds[i].Description = unsafe.String(unsafe.SliceData(text), len(text))
		}
	}
	return policy.LevelFor(&qos.Request{
		Source: &p.levelEnds[0], Destination: &p.levelEnds[1],
		ServiceID: p.want.ServiceID, HasServiceID: p.mask.Has(mad.PathServiceID),
		Class: p.want.QoSClass, HasClass: p.mask.Has(mad.PathQoSClass),
		PKey: p.want.PKey, HasPKey: p.mask.Has(mad.PathPKey),
	})
}

// chooseKey is the P_Key of a path, or 0 if the two ports may not talk in any partition that is allowed.
func (p *pathQuery) chooseKey(source, target fabric.Endpoint, level *qos.Level) ib.PKey {
	ours, theirs := p.KeysOf(source), p.KeysOf(target)
	if source != p.requester && target != p.requester && p.isLimitedTenant() {
		// Two ports that a tenant sees may share partitions that are none of its business.
		ours = slices.DeleteFunc(slices.Clone(ours), func(key ib.PKey) bool { return !inPartition(p.KeysOf(p.requester), key) })
	}
	restricted := level.RestrictsPKeys() && !p.isRaw()
	if key := p.want.PKey; p.mask.Has(mad.PathPKey) && !p.isRaw() {
		if !key.IsValid() || sharedKey(ours, theirs, key) == 0 || restricted && !level.AllowsPKey(key) {
			return 0
		}
		return key
	}
	var best ib.PKey
	for i, key := range ours {
		if restricted {
			// A level names partitions, not memberships, and its lowest is taken.
			key = key.Partition()
			if best != 0 && key >= best || !level.AllowsPKey(key) {
				continue
			}
		} else if best != 0 && keyRank(key) >= keyRank(best) {
			continue
		}
		if sharedKey(ours[i:i+1], theirs, 0) != 0 {
			best = key
		}
	}
	return best
}

// keyRank orders keys by their low byte first, and a full one before its limited twin. That is OpenSM's
// order, which puts the default partition last: hosts that name no P_Key keep their partition and its SL.
func keyRank(key ib.PKey) uint32 {
	return uint32(bits.ReverseBytes16(uint16(key.Partition())))<<1 | uint32(^key>>15)
}

// policySL is the QoS level's service level, or else the query's, or else the partition's.
func (p *pathQuery) policySL(key ib.PKey, level *qos.Level) ib.SL {
	switch {
	case level != nil && level.HasSL:
		return level.SL
	case p.mask.Has(mad.PathSL):
		return p.want.SL
	}
	if partition := p.Policy.Partitions.Find(key); partition != nil {
		return partition.SL
	}
	return 0
}
