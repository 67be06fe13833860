package sm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/transport"
)

// guest is a function of a host's first port, or with index 0 that port.
type guest struct {
	host  string
	index ib.VPortIndex
}

func (g guest) String() string { return fmt.Sprintf("%s/%d", g.host, g.index) }

// The GUIDs that guestTenants names, and two that it does not.
const (
	red1, red2, red3, blue1, blue2 ib.GUID = 0xa1, 0xa2, 0xa3, 0xb1, 0xb2
	stray1, stray2                 ib.GUID = 0xc1, 0xc2

	// H1 may not host guests.
	guestTenants = `Default=0x7fff,ipoib: ALL=limited, SELF=full;
		red=0x10,ipoib,indx0: 0xa1=full, 0xa2=full, 0xa3=full;
		blue=0x2b5,ipoib,indx0: 0xb1=full, 0xb2=full;
		hosts=0x30: ALL_CAS=full;`
	guestHosts = "guest_host_guids <H2>,<H3>\n"
)

func (c *cluster) vport(g guest) sim.VPortState {
	return c.node(g.host).Ports[1].Virtual.VPort(g.index)
}

func (c *cluster) virtualize(v sim.Virtualization, hosts ...string) {
	c.t.Helper()
	for _, host := range hosts {
		c.must(c.Virtualize(host, 1, v))
	}
}

func (c *cluster) up(g guest, guid ib.GUID, shared bool) guest {
	c.t.Helper()
	c.must(c.VPortUp(g.host, 1, sim.VPort{Index: g.index, GUID: guid, Shared: shared}))
	return g
}

// address is a guest's GID and working LID.
func (c *cluster) address(g guest) (ib.GID, ib.LID) {
	if g.index == 0 {
		return c.gid(g.host), c.lid(g.host)
	}
	return ib.MakeGID(c.port(g.host, 1).Prefix, c.vport(g).GUID), c.vport(g).LID
}

func (c *cluster) guestKeys(g guest) []ib.PKey {
	if c.node(g.host).Ports[1].Virtual == nil {
		return c.keys(g.host)
	}
	return c.vport(g).PKeys
}

// guestClient asks the SA as Linux does: with a GRH only where the LID is shared.
func (c *cluster) guestClient(g guest, role transport.Role) (*satest.Client, transport.Port) {
	c.t.Helper()
	port, err := c.AttachVPort(g.host, 1, g.index, role)
	c.must(err)
	c.t.Cleanup(func() { _ = port.Close() })
	client := satest.New(port, c.port(g.host, 1).MasterSMLID)
	client.SA.PKeyIndex = ib.PKeyIndex(slices.IndexFunc(c.guestKeys(g), ib.DefaultPKey.SamePartition))
	if g.index != 0 && c.vport(g).Shared {
		const wellKnown = 0x0200000000000002
		client.SA.HasGlobal, client.SA.Global = true, transport.GlobalRoute{GID: ib.MakeGID(c.port(g.host, 1).Prefix, wellKnown), HopLimit: 2}
	}
	return client, port
}

func (c *cluster) asGuest(g guest) *satest.Client {
	client, _ := c.guestClient(g, transport.Client)
	return client
}

func (c *cluster) guestPath(from, to guest, key ib.PKey) (mad.PathRecord, error) {
	sgid, _ := c.address(from)
	dgid, _ := c.address(to)
	return satest.Get(c.asGuest(from), mad.PathRecord{SGID: sgid, DGID: dgid, PKey: key}, mad.PathSGID|mad.PathDGID|mad.PathPKey)
}

func deliveredTo(outcome sim.Outcome) string {
	var names []string
	for _, delivery := range outcome.Delivered {
		names = append(names, guest{delivery.Node, delivery.VPort}.String())
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// guestReaches is by a packet with a GRH, in whatever membership the sender has.
func (c *cluster) guestReaches(from, to guest, key ib.PKey) bool {
	dgid, dlid := c.address(to)
	return deliveredTo(c.SendDatagram(from.host, 1, sim.Datagram{VPort: from.index, DLID: dlid, DGID: dgid, PKey: key, Size: 256})) == to.String()
}

// wantGuestPairs fails unless packets and paths in a partition join each two of the members, and no others.
func (c *cluster) wantGuestPairs(key ib.PKey, members []guest, others ...guest) {
	c.t.Helper()
	all := slices.Concat(members, others)
	for _, from := range all {
		for _, to := range all {
			if from == to {
				continue
			}
			want := slices.Contains(members, from) && slices.Contains(members, to)
			path, err := c.guestPath(from, to, key)
			if reaches := c.guestReaches(from, to, key); reaches != want || (err == nil) != want {
				c.t.Errorf("%v to %v in %v: packets arrive %v, and the path gives %v", from, to, key, reaches, err)
			}
			_, slid := c.address(from)
			if _, dlid := c.address(to); err == nil && (path.SLID != slid || path.DLID != dlid || (path.HopLimit > 1) != (from.index != 0 || to.index != 0)) {
				c.t.Errorf("%v to %v has the path %+v", from, to, path)
			}
		}
	}
}

func (c *cluster) guestJoin(mgid ib.GID, guests ...guest) (group mad.MCMemberRecord) {
	c.t.Helper()
	for _, g := range guests {
		gid, _ := c.address(g)
		var err error
		group, err = satest.Set(c.asGuest(g), mad.MCMemberRecord{MGID: mgid, PortGID: gid, JoinState: mad.JoinFull}, mad.MemberJoin)
		c.must(err)
	}
	pass(time.Second)
	return group
}

// withEachTrait runs a test on devices that read what is unknown in many ways: none, each alone, and some drawn by seed.
func withEachTrait(t *testing.T, test func(*cluster, sim.VPortTraits)) {
	t.Helper()
	all := []sim.VPortTraits{
		{}, {ByGeneralInfo: true}, {ClearedByOne: true}, {TrapsOnce: true}, {FlagsOwnSets: true}, {GenericTraps: true}, {ThroughArmed: true},
		{ActivateVPort0: true}, {SharedPKeys: true}, {NeedsUnion: true}, {HiddenUntilActive: true}, {LinkResetDisables: true},
		{LinkResetClears: true}, {DisableKeepsActive: true},
	}
	if testing.Short() {
		all = all[:1]
	}
	for seed := range 2 * uint64(len(all)) {
		all = append(all, sim.DrawVPortTraits(rand.New(rand.NewPCG(seed, 0))))
	}
	for i, traits := range all {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			simulate(t, triangle, sim.Options{}, func(c *cluster) {
				c.t.Cleanup(func() {
					if c.t.Failed() {
						c.t.Logf("%+v", traits)
					}
				})
				test(c, traits)
			})
		})
	}
}

// unicastTables are by switch.
func (c *cluster) unicastTables() map[string][]ib.PortNum {
	tables := map[string][]ib.PortNum{}
	for _, node := range c.Inspect() {
		tables[node.ID] = node.LFT
	}
	return tables
}

// wantRoutesKept fails if an entry that had a route has another.
func (c *cluster) wantRoutesKept(before map[string][]ib.PortNum) {
	c.t.Helper()
	for name, now := range c.unicastTables() {
		for lid, port := range before[name] {
			if port != ib.NoRoute && (lid >= len(now) || now[lid] != port) {
				c.t.Errorf("the route to LID %d has moved on %s", lid, name)
			}
		}
	}
}

func (c *cluster) mayLoseTraps() {
	c.lose = func(p *mad.SMP) bool { return p.Method == mad.MethodTrap && c.trapsAreLost.Load() }
}
