package partition

import (
	"encoding/binary"
	"math"
	"net/netip"

	"weft/internal/fault"
	"weft/internal/ib"
)

const (
	linkLocal = 2
	maxScope  = 15

	ipv4Signature = 0x401b
	ipv6Signature = 0x601b
	ipoibQKey     = 0x0b1b
	// saSignature starts the MGIDs that the SA makes up.
	saSignature   = 0xa01b
	reservedFlags = 0xe0

	// maxGroups is the number of multicast LIDs.
	maxGroups = int(ib.PermissiveLID - ib.MinMulticastLID)
)

// broadcast is the default partition's link-local broadcast group (RFC 4391).
var broadcast = ib.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 12: 0xff, 0xff, 0xff, 0xff}

// BroadcastMGID is that of a partition's IPoIB broadcast group.
func BroadcastMGID(key ib.PKey) ib.GID { return withKey(broadcast, key) }

// IsIPoIB reports whether the group carries IPv4 or IPv6.
func (g *Group) IsIPoIB() bool { return isIP(g.MGID) }

func isIP(mgid ib.GID) bool {
	return signature(mgid) == ipv4Signature || signature(mgid) == ipv6Signature
}

func signature(mgid ib.GID) uint16 { return binary.BigEndian.Uint16(mgid[2:]) }

func withKey(mgid ib.GID, key ib.PKey) ib.GID {
	binary.BigEndian.PutUint16(mgid[4:], uint16(key.Full()))
	return mgid
}

func withScope(mgid ib.GID, scope uint8) ib.GID {
	mgid[1] = mgid[1]&0xf0 | scope
	return mgid
}

// definedGroup is the first definition of an MGID, which is the one that counts.
type definedGroup struct {
	group Group
	key   ib.PKey
	at    int
}

// addBroadcast makes the group of the ipoib flag.
func (p *parser) addBroadcast(at int) {
	flags := p.open.flags
	if flags.scopes&^(1<<linkLocal) != 0 {
		p.warn(flags.scopeAt, "scope applies only to mgid lines: the broadcast group of ipoib is link-local, as in OpenSM")
	}
	p.addGroup(flags.group(BroadcastMGID(p.open.key), linkLocal), at)
}

// group reads an mgid, and its flags, which take the rest of the line.
func (p *parser) group(address, rest token) error {
	parsed, err := netip.ParseAddr(address.text)
	if err != nil || !parsed.Is6() || parsed.Zone() != "" {
		return p.file.Errorf(address.at, "expected a multicast GID such as ff12:401b::1, then ',' or the end of the line, found %s", address)
	}
	flags := p.open.flags
	flags.trafficClass = 0 // the one flag that OpenSM does not hand down
	for flag := range rest.split(",") {
		if name, value, _ := flag.cut("="); !p.groupFlag(&flags, name, value) {
			p.warn(flag.at, "%s is ignored: the rest of an mgid's line is its flags, so expected %s", flag, groupFlagList)
		}
	}
	mgid := ib.GID(parsed.As16())
	if !p.fits(mgid, &flags, address.at) {
		return nil
	}
	if flags.sl != 0 && !p.options.QoS {
		p.file.Warn(fault.QoSOff, flags.slAt, "the group gets SL %d, but no VLs are set up for it while QoS is off: turn QoS on with -Q", flags.sl)
	}
	if isIP(mgid) {
		mgid = withKey(mgid, p.open.key)
	}
	p.addInScopes(mgid, flags, address.at)
	if len(p.groups) > maxGroups {
		return p.file.Errorf(address.at, "expected at most %d groups, which is how many multicast LIDs there are", maxGroups)
	}
	return nil
}

// addInScopes makes a group for each scope. OpenSM makes none if the MGID exists as it is written.
func (p *parser) addInScopes(mgid ib.GID, flags groupFlags, at int) {
	if flags.scopes == 0 {
		flags.scopes = 1 << linkLocal
	}
	written := mgid[1] & 0x0f
	if first, exists := p.groups[mgid]; exists && flags.scopes != 1<<written {
		p.warn(at, "this mgid is ignored, as line %d defines %s: write it with the scope that is wanted", p.file.Line(first.at), mgid)
		return
	}
	if written != 0 && flags.scopes&(1<<written) == 0 {
		p.warn(at, "the scope %d in this mgid is replaced: add scope=%d to keep it", written, written)
	}
	for scope := uint8(1); scope <= maxScope; scope++ {
		if flags.scopes&(1<<scope) != 0 {
			p.addGroup(flags.group(mgid, scope), at)
		}
	}
}

// fits reports whether a group may be made in the open definition, and warns if not.
func (p *parser) fits(mgid ib.GID, flags *groupFlags, at int) bool {
	const refused = "group %s is not made: "
	d, written := p.open, ib.PKey(binary.BigEndian.Uint16(mgid[4:]))
	switch {
	case !mgid.IsMulticast():
		p.warn(at, refused+"expected a multicast GID, which starts with ff", mgid)
	case !isIP(mgid):
		return true
	case written != 0 && written != d.key.Full() && mgid != broadcast:
		p.warn(at, refused+"it holds P_Key %s, and expected 0 or the partition's %s", mgid, written, d.key.Full())
	case flags.rate != d.flags.rate:
		p.warn(at, refused+"it has rate=%d, and an IP group must have its definition's rate=%d", mgid, flags.rate, d.flags.rate)
	case flags.mtu != d.flags.mtu:
		p.warn(at, refused+"it has mtu=%d, and an IP group must have its definition's mtu=%d", mgid, flags.mtu, d.flags.mtu)
	default:
		return true
	}
	return false
}

func (f *groupFlags) group(mgid ib.GID, scope uint8) Group {
	g := Group{
		MGID: withScope(mgid, scope), Scope: scope, Broadcast: withKey(withScope(mgid, linkLocal), defaultKey) == broadcast,
		QKey: f.qkey, MTU: f.mtu, Rate: f.rate, SL: f.sl, TrafficClass: f.trafficClass, FlowLabel: f.flowLabel,
	}
	if g.QKey == 0 && g.IsIPoIB() {
		g.QKey = ipoibQKey
	}
	if scope != linkLocal {
		g.HopLimit = math.MaxUint8
	}
	return g
}

func (p *parser) addGroup(g Group, at int) {
	key := p.open.key
	if first, exists := p.groups[g.MGID]; exists {
		if first.group != g || first.key != key {
			p.warn(at, "group %s is defined differently on line %d, and that definition counts", g.MGID, p.file.Line(first.at))
		}
		return
	}
	if flaw := p.flaw(&g); flaw != "" && !p.options.AnyMGID {
		p.warn(at, "group %s is not made: %s", g.MGID, flaw)
		return
	}
	p.groups[g.MGID] = definedGroup{g, key, at}
	part := p.policy.Find(key)
	part.Groups = append(part.Groups, g)
}

// flaw is why the SA would not let a host create g, or "". OpenSM holds the file to the same rules.
func (p *parser) flaw(g *Group) string {
	_, hasBroadcast := p.groups[withKey(withScope(broadcast, g.Scope), p.open.key)]
	switch {
	case g.IsIPoIB() && !g.Broadcast && !hasBroadcast:
		return "an IP group must come after its partition's broadcast group of the same scope"
	case !g.IsIPoIB() && g.MGID[1]&reservedFlags != 0:
		return "expected it to start with ff0 or ff1, as the other flags are reserved"
	case signature(g.MGID) == saSignature && g.Scope == linkLocal:
		return "link-local groups with the signature a01b are the SA's to name"
	default:
		return ""
	}
}
