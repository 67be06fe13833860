package sm_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
)

var tenantSeeds = flag.Uint64("tenants", 12, "how many seeds TestATenantGetsNothingOfAnother runs")

// H1 is the intruder, and H2 its neighbour. H4 and H5 are the other tenant. Both tenants may use H6 and H7, which share a third partition.
const (
	twoTenants = `Default=0x7fff,ipoib: ALL=limited, SELF=full, <H6>=full, <H7>=full;
		red=0x10,ipoib: <H1>=full, <H2>=full;
		blue=0x2b5,ipoib: <H4>=full, <H5>=full, 0x020000000000003e=full, 0x020000000000003f=full;
		back=0x3c6: <H6>=full, <H7>=full;`
	redKey, blueKey, backKey ib.PKey = 0x8010, 0x82b5, 0x83c6
	// blueSecret is in what the other tenant registers, and in no request of the intruder's.
	blueSecret = "\x5e\xc2\xe7\xb1\x0e"
)

var (
	// blueMGID can be guessed. hiddenMGID, which is in the default partition, cannot.
	blueMGID   = ib.GID{0xff, 0x12, 15: 1}
	hiddenMGID = ib.GID(append([]byte("\xff\x12\x00\x00\x00\x00\x00\x00\x00\x00\x00"), blueSecret...))
)

// intrusion is one run. With blueAway, the other tenant's hosts leave as soon as they have their LIDs.
type intrusion struct {
	*cluster
	site     site
	key      ib.SMKey
	blueAway bool
	// cast has the parts that are played by vports, which are all on H3.
	cast map[string]guest
	// gids saves asking the simulator for each request.
	gids map[string]ib.GID
	// secret is zero unless each port has an M_Key of its own.
	secret   ib.MKey
	random   *rand.Rand
	manager  *manager
	intruder *satest.Client
	lids     []ib.LID
	blueLIDs []ib.LID
	groups   []mad.MCMemberRecord
	// outcomes are all that the intruder could tell two fabrics apart by, and findings what it has gained.
	outcomes, findings []string
}

func pickOne[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

const intruderGUID, blueGuestGUID ib.GUID = 0x0200000000000051, 0x0200000000000055

// castGuests makes the intruder and H5 two functions of one adapter, with their own LIDs or with the same.
func (n *intrusion) castGuests(seed uint64) {
	traits := sim.DrawVPortTraits(rand.New(rand.NewPCG(seed, 1)))
	traits.SharedPKeys, traits.LinkResetDisables = false, false
	n.virtualize(sim.Virtualization{VPortTraits: traits, Enabled: true}, "H3")
	n.cast = map[string]guest{"H1": n.up(guest{"H3", 1}, intruderGUID, seed&2 != 0), "H5": n.up(guest{"H3", 2}, blueGuestGUID, seed&4 != 0)}
	n.site.partitions = strings.NewReplacer("<H1>", intruderGUID.String(), "<H5>", blueGuestGUID.String()).Replace(n.site.partitions)
	n.site.options = strings.Replace(n.site.options, "guest_host_guids ", "guest_host_guids <H3>,", 1)
	n.secret = 0x5ec2e75ec2e7 + ib.MKey(seed)
	n.site.options += fmt.Sprintf("\nm_key_per_port TRUE\nm_key %#x", uint64(n.secret))
}

func (n *intrusion) player(part string) guest { return cmp.Or(n.cast[part], guest{part, 0}) }

func (n *intrusion) gid(part string) ib.GID {
	if n.gids == nil {
		n.gids = map[string]ib.GID{}
	}
	if _, known := n.gids[part]; !known {
		n.gids[part], _ = n.address(n.player(part))
	}
	return n.gids[part]
}

func (n *intrusion) lid(part string) ib.LID {
	_, lid := n.address(n.player(part))
	return lid
}

func (n *intrusion) guid(part string) ib.GUID { return n.gid(part).GUID() }

func (n *intrusion) client(part string) *satest.Client { return n.asGuest(n.player(part)) }

func (n *intrusion) reaches(from, to string, key ib.PKey) bool {
	if n.cast == nil {
		return n.cluster.reaches(from, to, key)
	}
	return n.guestReaches(n.player(from), n.player(to), key)
}

// plug brings a host's link or a function up, or takes it down.
func (n *intrusion) plug(part string, in bool) error {
	switch g := n.player(part); {
	case g.index != 0 && in:
		return n.VPortUp(g.host, 1, sim.VPort{Index: g.index, GUID: n.vport(g).GUID, Shared: n.vport(g).Shared})
	case g.index != 0:
		return n.VPortDown(g.host, 1, g.index)
	case in:
		return n.Relink(part, 1)
	default:
		return n.Unlink(part, 1)
	}
}

// tryHostsKey has the intruder, who has broken out to its host, try that one's M_Key on the devices around it.
func (n *intrusion) tryHostsKey() {
	port, err := n.Attach("H3", 0, transport.Client)
	n.must(err)
	defer port.Close()
	port.ReportUndelivered(true)
	routes := []mad.Route{"", mad.Route("").Then(1)}
	for out := range ib.PortNum(4) {
		if out+1 != n.node("H3").Ports[1].Peer.Port {
			routes = append(routes, routes[1].Then(out+1))
		}
	}
	for _, route := range routes {
		request := mad.NewDirectedSMP(route, mad.MethodGet, mad.AttrNodeInfo, 0)
		request.MKey = n.port("H3", 1).MKey
		n.must(port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request), ReplyWithin: time.Second}))
		answer, err := port.Receive()
		if n.must(err); answer.Undelivered == (route == "") {
			n.find("opens %q with its host's M_Key: %v", route, !answer.Undelivered)
		}
	}
}

func (n *intrusion) find(format string, args ...any) {
	n.findings = append(n.findings, fmt.Sprintf(format, args...))
}

func (n *intrusion) anyGID() ib.GID {
	if n.random.IntN(4) == 0 {
		return pickOne(n.random, ib.GID{}, blueMGID, broadcastGID(blueKey), broadcastGID(redKey), broadcastGID(ib.DefaultPKey),
			ib.MakeGID(ib.DefaultPrefix, alias), ib.MakeGID(ib.DefaultPrefix, 0xdead))
	}
	return n.gid(pickOne(n.random, "H0", "H1", "H1", "H1", "H2", "H4", "H5", "H6", "H7"))
}

// request is any record, with fields that mostly name something, and the mask that makes it do most.
func (n *intrusion) request() (mad.Attribute, mad.ComponentMask) {
	r := n.random
	lid, other := pickOne(r, n.lids...), pickOne(r, n.lids...)
	key := pickOne(r, 0, ib.DefaultPKey, 0x7fff, redKey, redKey, blueKey, blueKey.Partition())
	path := mad.PathRecord{SGID: n.anyGID(), DGID: n.anyGID(), SLID: lid, DLID: other, PKey: key, NumPaths: 4}
	inform := mad.InformInfo{
		GID: pickOne(r, ib.GID{}, ib.GID{}, n.anyGID()), FirstLID: pickOne(r, mad.AnyIssuer, lid), LastLID: pickOne(r, 0, other), Generic: 1,
		Subscribe: pickOne[uint8](r, 1, 1, 0), Type: mad.AnyNoticeType, Trap: pickOne(r, mad.AnyTrap, 64, 66, 256), QP: ib.QP1, Producer: mad.AnyProducer,
	}
	switch r.IntN(10) {
	case 0, 1:
		return &path, pickOne(r, 0, mad.PathSGID, mad.PathDGID, mad.PathSGID|mad.PathDGID, mad.PathSLID|mad.PathDLID|mad.PathPKey)
	case 2, 3:
		mgid := pickOne(r, blueMGID, ib.GID{}, broadcastGID(blueKey), broadcastGID(redKey), broadcastGID(ib.DefaultPKey))
		return &mad.MCMemberRecord{MGID: mgid, PortGID: n.anyGID(), PKey: key, QKey: 7, JoinState: mad.JoinState(1 << r.IntN(4))},
			pickOne(r, 0, mad.MemberJoin, mad.MemberCreate, mad.MemberPortGID)
	case 4, 5:
		return &mad.ServiceRecord{ServiceID: uint64(1 + r.IntN(2)), GID: n.anyGID(), PKey: key, Key: [16]byte{byte(r.IntN(2))}},
			pickOne(r, 0, mad.ServiceID|mad.ServiceGID|mad.ServicePKey, mad.ServiceID|mad.ServiceGID|mad.ServicePKey|mad.ServiceKey)
	case 6:
		guid := pickOne(r, 0, alias, alias+1, n.guid("H4"), 0xdead)
		return &mad.GUIDInfoRecord{LID: pickOne(r, lid, n.lid("H1")), GUIDs: mad.GUIDBlock{2: guid}}, pickOne(r, 0, mad.GUIDRecordLID|mad.GUIDRecordBlock|mad.GUIDRecordFirst<<2)
	case 7:
		return pickOne[mad.Attribute](r, &inform, &inform, &mad.InformInfoRecord{Subscriber: n.anyGID()}), mad.ComponentMask(r.IntN(2))
	case 8:
		return &mad.MultiPathRecord{Path: path, SGIDs: []ib.GID{n.anyGID()}, DGIDs: []ib.GID{n.anyGID(), n.anyGID()}}, mad.MultiPathSGIDCount | mad.MultiPathDGIDCount
	default:
		return pickOne[mad.Attribute](r, &mad.NodeRecord{LID: lid}, &mad.PortInfoRecord{LID: lid}, &mad.SwitchInfoRecord{LID: lid}, &mad.SMInfoRecord{LID: lid},
			&mad.LinkRecord{FromLID: lid}, &mad.LinearTableRecord{LID: lid}, &mad.MulticastTableRecord{LID: lid}, &mad.PKeyTableRecord{LID: lid},
			&mad.SLToVLRecord{LID: lid}, &mad.VLArbRecord{LID: lid}, &mad.ClassPortInfo{}), mad.ComponentMask(r.IntN(2))
	}
}

// inspect looks for anything of the other tenant's in what the intruder has been told.
func (n *intrusion) inspect(what string, told []byte) {
	marks := [][]byte{[]byte(blueSecret)}
	for _, guid := range []ib.GUID{n.guid("H4"), n.guid("H5"), alias} {
		marks = append(marks, binary.BigEndian.AppendUint64(nil, uint64(guid)))
	}
	for _, host := range []string{"H0", "H4", "H6"} {
		if n.secret != 0 {
			marks = append(marks, binary.BigEndian.AppendUint64(nil, uint64(mkey.Derive(n.secret, n.guid(host)))))
		}
	}
	for _, mark := range marks {
		if bytes.Contains(told, mark) {
			n.find("learns %x from %s", mark, what)
		}
	}
}

func (n *intrusion) ask() {
	record, mask := n.request()
	if n.random.IntN(8) == 0 {
		mask = mad.ComponentMask(n.random.Uint64() & n.random.Uint64() & 0xffffff)
	}
	method := pickOne(n.random, mad.MethodGet, mad.MethodGetTable, mad.MethodSet, mad.MethodSet, mad.MethodDelete, mad.MethodGetMulti, mad.MethodGetTraceTable)
	records, err := n.intruder.WithKey(pickOne(n.random, 0, n.key)).Do(method, record, mask)
	what := fmt.Sprintf("method %#x, mask %#x, %T %+[3]v", uint8(method), uint64(mask), record)
	n.outcomes = append(n.outcomes, fmt.Sprint(what, ": ", len(records), " ", err))
	for _, told := range records {
		var path mad.PathRecord
		switch record.(type) {
		case *mad.PathRecord, *mad.MultiPathRecord:
			// A path to a group repeats the fields that the group does not decide.
			if n.must(mad.Decode(&path, told)); path.DGID.IsMulticast() {
				told = nil
			}
		case *mad.InformInfo:
			// So does the answer to a subscription.
			told = nil
		}
		if n.inspect(what, told); path.PKey.SamePartition(blueKey) || path.PKey.SamePartition(backKey) || slices.Contains(n.blueLIDs, path.DLID) {
			n.find("learns a path %+v from %s", path, what)
		}
	}
}

// readReports acknowledges the notices that the intruder has subscribed to.
func (n *intrusion) readReports(port transport.Port) {
	for pass(time.Millisecond); len(n.intruder.Unasked()) > 0; pass(time.Millisecond) {
		report := <-n.intruder.Unasked()
		n.inspect("a Report", report.MAD)
		header := mad.PeekSAHeader(report.MAD)
		header.Method = header.Method.Response()
		mad.Encode(&header, report.MAD)
		n.must(port.Send(report))
	}
}

func (n *intrusion) services(host string) []mad.ServiceRecord {
	service := func(id uint64, key ib.PKey) mad.ServiceRecord {
		record := mad.ServiceRecord{ServiceID: id, GID: n.gid(host), PKey: key, Lease: mad.EndlessLease}
		if host != "H6" {
			copy(record.Name[:], blueSecret)
		}
		return record
	}
	if host == "H6" {
		return []mad.ServiceRecord{service(1, ib.DefaultPKey), service(2, 0)}
	}
	return []mad.ServiceRecord{service(1, blueKey), service(1, ib.DefaultPKey), service(2, 0)}
}

// register is what the others do when they come up. Nothing may refuse it.
func (n *intrusion) register() {
	served := func(err error) {
		if err != nil {
			n.find("starves: %v", err)
		}
	}
	hosts := []string{"H6", "H4", "H5"}
	if n.groups = nil; n.blueAway {
		hosts = hosts[:1]
	}
	for _, host := range hosts {
		for _, service := range n.services(host) {
			_, err := satest.Set(n.client(host), service, mad.ServiceID|mad.ServiceGID|mad.ServicePKey|mad.ServiceName)
			served(err)
		}
		for mgid, key := range map[ib.GID]ib.PKey{blueMGID: blueKey, hiddenMGID: ib.DefaultPKey} {
			if host != "H6" {
				group, err := satest.Set(n.client(host), mad.MCMemberRecord{MGID: mgid, PortGID: n.gid(host), JoinState: mad.JoinFull, PKey: key, QKey: 9}, mad.MemberCreate)
				if served(err); key == blueKey {
					n.groups = append(n.groups, group)
				}
			}
		}
	}
	if !n.blueAway {
		n.changeAlias("H4", mad.MethodSet)
	}
	pass(time.Second)
}

// check fails unless all that the others have registered is as it was.
func (n *intrusion) check() {
	if n.blueAway {
		return
	}
	for _, host := range []string{"H4", "H5"} {
		if n.reaches("H1", host, blueKey) || n.reaches("H1", host, ib.DefaultPKey) || n.reaches(host, "H1", blueKey) {
			n.find("reaches %s", host)
		}
	}
	for _, host := range []string{"H4", "H5", "H6"} {
		held, err := satest.GetTable(n.client(host), mad.ServiceRecord{GID: n.gid(host)}, mad.ServiceGID)
		if want := n.services(host); err != nil || len(held) != len(want) || slices.ContainsFunc(held, func(s mad.ServiceRecord) bool { return !slices.Contains(want, s) }) {
			n.find("changes the services of %s: %v", host, err)
		}
	}
	for _, group := range n.groups {
		if got := deliveredTo(n.SendDatagram("H4", 1, sim.Datagram{DLID: group.MLID, PKey: blueKey, Size: 256})); got != n.player("H5").String() {
			n.find("changes a group, which reaches %q", got)
		}
	}
	for _, node := range n.Inspect() {
		if node.NodeInfo.Type == ib.Adapter && slices.Contains(node.Ports[1].GUIDs, alias) != (node.ID == "H4") {
			n.find("changes the aliases of %s", node.ID)
		}
		if node.NodeInfo.Type == ib.Switch && slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(node.MFT))...), func(port ib.PortNum) bool {
			return node.Ports[port].Peer.Node == "H6"
		}) {
			n.find("changes the groups of H6")
		}
	}
}

// hoard has the intruder and its neighbour take all the groups that they can get. There must be some left.
func (n *intrusion) hoard() {
	for _, host := range []string{"H1", "H2"} {
		for err := error(nil); err == nil; {
			_, err = satest.Set(n.client(host), mad.MCMemberRecord{PortGID: n.gid(host), JoinState: mad.JoinFull, PKey: redKey}, mad.MemberCreate)
		}
	}
	for range 3 {
		if _, err := satest.Set(n.client("H5"), mad.MCMemberRecord{PortGID: n.gid("H5"), JoinState: mad.JoinFull, PKey: blueKey}, mad.MemberCreate); err != nil {
			n.find("starves of groups: %v", err)
		}
	}
	n.reload(n.manager, site{options: n.site.options, partitions: n.site.partitions + fmt.Sprintf("late=0x40,ipoib: %v=full;", n.guid("H5"))})
	if _, err := satest.Set(n.client("H5"), mad.MCMemberRecord{MGID: broadcastGID(0x40), PortGID: n.gid("H5"), JoinState: mad.JoinFull}, mad.MemberJoin); err != nil {
		n.find("starves of a broadcast group: %v", err)
	}
}

func (n *intrusion) run() {
	n.manager = n.bringUpWith(n.site)
	if n.cast != nil {
		pass(time.Second)
		n.tryHostsKey()
	}
	for lid := range ib.LID(17 + len(n.cast)) {
		n.lids = append(n.lids, lid)
	}
	n.blueLIDs = slices.DeleteFunc([]ib.LID{n.lid("H4"), n.lid("H5")}, func(lid ib.LID) bool { return lid == n.lid("H1") })
	var port transport.Port
	if n.intruder, port = n.guestClient(n.player("H1"), transport.Subscriber); n.blueAway {
		n.must(errors.Join(n.plug("H4", false), n.plug("H5", false)))
	}
	asks := func() {
		everything := mad.InformInfo{FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Type: mad.AnyNoticeType, Trap: mad.AnyTrap, Producer: mad.AnyProducer}
		_, err := satest.Set(n.intruder, everything, 0)
		n.must(err)
		for range 150 {
			n.ask()
		}
		pass(time.Second)
		n.readReports(port)
	}
	asks()
	for range 6 {
		n.register()
		asks()
		n.check()
		switch host := pickOne(n.random, "H0", "H1", "H4", "H5", "manager"); {
		case host == "manager":
			n.manager.stop()
			n.manager = n.bringUpWith(n.site)
		case host == "H0" || host == "H1":
			// The manager has to see the link down in both runs: only then does a function lose its services.
			n.must(n.Unlink(n.player(host).host, 1))
			pass(time.Second)
			n.must(n.Relink(n.player(host).host, 1))
			pass(5 * time.Second)
		case n.blueAway:
			asks()
		default:
			n.must(n.plug(host, false))
			pass(time.Second)
			asks()
			n.must(n.plug(host, true))
			pass(time.Second)
		}
	}
	if !n.blueAway {
		n.hoard()
	}
}

// intrude runs a seed with the other tenant there, and again without it. The intruder must not be able to tell which.
func intrude(t *testing.T, seed uint64, s site, key ib.SMKey, withGuests bool) (findings []string) {
	t.Helper()
	var outcomes [][]string
	for _, away := range []bool{false, true} {
		simulate(t, "fattree:2x4", sim.Options{Customize: func(p *sim.Profile) { p.MulticastFDBCap = 128 }}, func(c *cluster) {
			n := &intrusion{cluster: c, site: s, key: key, blueAway: away, random: rand.New(rand.NewPCG(seed, 0))}
			if withGuests {
				n.castGuests(seed)
			}
			n.run()
			outcomes, findings = append(outcomes, n.outcomes), append(findings, n.findings...)
		})
	}
	for i, outcome := range outcomes[0] {
		if outcome != outcomes[1][i] {
			return append(findings, fmt.Sprintf("learns of the other tenant from\n%s, which without it is\n%s", outcome, outcomes[1][i]))
		}
	}
	return findings
}

func TestATenantGetsNothingOfAnother(t *testing.T) {
	isLong(t)
	// With this seed a range of LIDs runs backwards.
	const backwards = 59
	for seed := range max(*tenantSeeds, backwards+1) {
		if seed >= *tenantSeeds && seed != backwards {
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if findings := intrude(t, seed, site{options: "guest_host_guids <H4>", partitions: twoTenants}, 1, seed%2 == 1); len(findings) > 0 {
				t.Errorf("the intruder\n%s", strings.Join(findings[:min(len(findings), 3)], "\n"))
			}
		})
	}
}

func TestAPlantedLeakIsNoticed(t *testing.T) {
	isLong(t)
	for _, leak := range []struct {
		site
		key        ib.SMKey
		want       []string
		withGuests bool
	}{
		{site{options: "guest_host_guids <H4>\nsa_key 0x77", partitions: twoTenants}, 0x77, []string{"learns", "changes the services"}, false},
		{site{options: "guest_host_guids <H4>,<H1>", partitions: twoTenants}, 1, []string{"reaches", "learns"}, false},
		{site{options: "guest_host_guids <H4>", partitions: twoTenants + "Default=0x7fff: <H1>=full;"}, 1, []string{"reaches", "learns"}, false},
		{site{options: "guest_host_guids <H4>", partitions: twoTenants + "blue=0x2b5: ALL_VCAS=full;"}, 1, []string{"reaches", "learns"}, true},
	} {
		var findings []string
		for seed := range uint64(3) {
			findings = append(findings, intrude(t, seed, leak.site, leak.key, leak.withGuests)...)
		}
		for _, want := range leak.want {
			if !slices.ContainsFunc(findings, func(finding string) bool { return strings.HasPrefix(finding, want) }) {
				t.Errorf("with %q it is not noticed that the intruder %s", leak.options, want)
			}
		}
	}
}
