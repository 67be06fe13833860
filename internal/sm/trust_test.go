package sm_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/transport"
	"weft/test/expect"
)

const siteSAKey = 0x5ec2e7

func underTrustModel(t *testing.T, options string, test func(*cluster, *manager)) {
	t.Helper()
	withGuests(t, site{options: fmt.Sprintf("sa_enhanced_trust_model TRUE\nsa_key %#x\n%s", siteSAKey, options)}, test)
}

func isDropped(client *satest.Client, method mad.Method, record mad.Attribute, mask mad.ComponentMask) bool {
	_, err := client.Do(method, record, mask)
	return errors.Is(err, satest.ErrTimeout)
}

func TestTheTrustModelLeavesAHostWhatItNeeds(t *testing.T) {
	underTrustModel(t, "", func(c *cluster, m *manager) {
		path := &mad.PathRecord{SGID: c.gid("H1"), DGID: c.gid("H2"), NumPaths: 1}
		member := &mad.MCMemberRecord{MGID: broadcastGID(ib.DefaultPKey), PortGID: c.gid("H1"), JoinState: mad.JoinFull}
		service := &mad.ServiceRecord{ServiceID: 1, GID: c.gid("H1")}
		guids := &mad.GUIDInfoRecord{LID: c.lid("H1"), GUIDs: mad.GUIDBlock{2: alias}}
		const bothEnds, serviceMask, aliasMask = mad.PathSGID | mad.PathDGID, mad.ServiceID | mad.ServiceGID, mad.GUIDRecordLID | mad.GUIDRecordBlock | mad.GUIDRecordFirst<<2
		for _, r := range []struct {
			method    mad.Method
			record    mad.Attribute
			mask      mad.ComponentMask
			isAllowed bool
		}{
			{mad.MethodGet, &mad.ClassPortInfo{}, 0, true},
			{mad.MethodGet, path, bothEnds, true}, {mad.MethodGetTable, path, bothEnds, true},
			{mad.MethodGet, path, mad.PathSGID, false}, {mad.MethodGetTable, path, mad.PathSGID, false},
			{mad.MethodSet, member, mad.MemberJoin, true}, {mad.MethodGet, member, mad.MemberMGID, true},
			{mad.MethodGetTable, member, 0, false}, {mad.MethodDelete, member, mad.MemberJoin, true},
			{mad.MethodSet, service, serviceMask, true}, {mad.MethodGet, service, serviceMask, true},
			{mad.MethodGetTable, service, 0, false}, {mad.MethodDelete, service, serviceMask, true},
			{mad.MethodSet, &mad.InformInfo{FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Trap: mad.TrapGIDInService}, 0, true},
			{mad.MethodGetTable, &mad.InformInfoRecord{}, 0, false},
			{mad.MethodSet, guids, aliasMask, true}, {mad.MethodGetTable, guids, 0, false},
			{mad.MethodGet, &mad.NodeRecord{LID: c.lid("H2")}, mad.NodeRecordLID, false},
			{mad.MethodGetTable, &mad.PortInfoRecord{}, 0, false}, {mad.MethodGetTable, &mad.LinkRecord{}, 0, false}, {mad.MethodGetTable, &mad.SMInfoRecord{}, 0, false},
		} {
			_, err := c.client("H1").Do(r.method, r.record, r.mask)
			if r.isAllowed && err != nil || !r.isAllowed && (!errors.Is(err, satest.ErrTimeout) || isDropped(c.client("H1").WithKey(siteSAKey), r.method, r.record, r.mask)) {
				t.Errorf("method %#x of %T with mask %#x: %v", uint8(r.method), r.record, r.mask, err)
			}
		}
		if lines := m.lines(fault.SAUntrusted); len(lines) != 1 {
			t.Errorf("%q", lines)
		}
	})
}

func TestTheTrustModelsOptionsBindProxiesAndAliases(t *testing.T) {
	for option, want := range map[string]string{
		"": "", "sa_etm_allow_untrusted_proxy_requests": "join service ", "sa_etm_allow_untrusted_guidinfo_rec": "alias ", "sa_etm_allow_guidinfo_rec_by_vf": "vf ",
	} {
		if option != "" {
			option += " FALSE"
		}
		underTrustModel(t, option, func(c *cluster, _ *manager) {
			vf := c.up(guest{"H2", 1}, red1, true)
			pass(soon)
			got := ""
			try := func(what string, client *satest.Client, record mad.Attribute, mask mad.ComponentMask) {
				if isDropped(client, mad.MethodSet, record, mask) {
					got += what + " "
				}
			}
			const aliasMask = mad.GUIDRecordLID | mad.GUIDRecordBlock | mad.GUIDRecordFirst<<2
			join := &mad.MCMemberRecord{MGID: broadcastGID(ib.DefaultPKey), PortGID: c.gid("H2"), JoinState: mad.JoinFull}
			try("own join", c.client("H2"), join, mad.MemberJoin)
			try("trusted join", c.client("H1").WithKey(siteSAKey), join, mad.MemberJoin)
			try("join", c.asGuest(vf), join, mad.MemberJoin)
			try("service", c.client("H1"), &mad.ServiceRecord{ServiceID: 1, GID: c.gid("H2")}, mad.ServiceID|mad.ServiceGID)
			try("alias", c.client("H1"), &mad.GUIDInfoRecord{LID: c.lid("H1")}, aliasMask)
			try("vf", c.asGuest(vf).WithKey(siteSAKey), &mad.GUIDInfoRecord{LID: c.lid("H2")}, aliasMask)
			if got != want {
				t.Errorf("with %q these are dropped: %s", option, got)
			}
		})
	}
}

func TestTheTrustModelsLimitsAreForEachEndpoint(t *testing.T) {
	underTrustModel(t, "sa_etm_max_num_mcgs 3\nsa_etm_max_num_srvcs 2\nsa_etm_max_num_event_subs 1", func(c *cluster, m *manager) {
		guests := []guest{{"H2", 0}, c.up(guest{"H2", 1}, red1, true), c.up(guest{"H2", 2}, red2, true)}
		pass(soon)
		for i, g := range guests {
			gid, _ := c.address(g)
			client, want, granted := c.asGuest(g), [3]int{3, 2, 1}, [3]int{}
			if i == 2 {
				client, want = client.WithKey(siteSAKey), [3]int{4, 4, 4}
			}
			for n := range 4 {
				_, joinErr := satest.Set(client, mad.MCMemberRecord{PortGID: gid, JoinState: mad.JoinFull, PKey: ib.DefaultPKey}, mad.MemberCreate)
				_, serviceErr := satest.Set(client, mad.ServiceRecord{ServiceID: uint64(n), GID: gid}, mad.ServiceID|mad.ServiceGID)
				_, informErr := satest.Set(client, mad.InformInfo{FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Trap: mad.TrapGIDInService + mad.TrapNumber(n)}, 0)
				for kind, err := range []error{joinErr, serviceErr, informErr} {
					if err == nil {
						granted[kind]++
					} else if !errors.Is(err, mad.StatusNoResources) {
						t.Error(err)
					}
				}
			}
			if granted != want {
				t.Errorf("%v got %v, want %v", g, granted, want)
			}
		}
		if lines := m.lines(fault.SALimit); len(lines) != 6 {
			t.Errorf("%q", lines)
		}
	})
}

func TestTheRateThresholdIsForEachEndpoint(t *testing.T) {
	withGuests(t, site{options: fmt.Sprintf("sa_rate_threshold 5\nsa_key %#x", siteSAKey)}, func(c *cluster, m *manager) {
		greedy, sibling := c.up(guest{"H2", 1}, red1, true), c.up(guest{"H2", 2}, red2, true)
		pass(time.Second)
		path := &mad.PathRecord{SGID: c.gid("H1"), DGID: c.gid("H3")}
		for range 2 {
			var asking sync.WaitGroup
			var answered [3]atomic.Int32
			for i, client := range []*satest.Client{c.asGuest(greedy), c.asGuest(sibling), c.client("H1").WithKey(siteSAKey)} {
				for range []int{20, 5, 20}[i] {
					asking.Go(func() {
						if !isDropped(client, mad.MethodGet, path, mad.PathSGID|mad.PathDGID) {
							answered[i].Add(1)
						}
					})
				}
			}
			if asking.Wait(); answered[0].Load() != 5 || answered[1].Load() != 5 || answered[2].Load() != 20 {
				t.Errorf("%d, %d and %d were answered", answered[0].Load(), answered[1].Load(), answered[2].Load())
			}
		}
		m.wantLoggedOnce(fault.SALimit, "sa_rate_threshold", "vport 1")
	})
}

func TestAGRHGivesNobodyAnothersRights(t *testing.T) {
	for _, checks := range []bool{true, false} {
		simulate(t, triangle, sim.Options{}, func(c *cluster) {
			c.virtualize(sim.Virtualization{Enabled: true}, "H2")
			m := c.bringUpWith(site{options: fmt.Sprintf("sa_check_sgid_spoofing %v\n%s", checks, guestHosts), partitions: guestTenants})
			c.up(guest{"H2", 1}, red1, true)
			c.changeAlias("H1", mad.MethodSet)
			// The simulator's ports do not lie about their GIDs, so the requests go straight to the SA.
			sees := func(host string, source ib.GUID) string {
				client := satest.Direct(m.SA().Answer, c.lid(host))
				client.SA.HasGlobal, client.SA.Global = true, transport.GlobalRoute{GID: ib.MakeGID(ib.DefaultPrefix, source)}
				records, err := client.Do(mad.MethodGetTable, &mad.MCMemberRecord{MGID: broadcastGID(redKey)}, mad.MemberMGID)
				if _, isStatus := errors.AsType[mad.Status](err); err != nil && !isStatus {
					return "dropped"
				}
				return fmt.Sprint(len(records))
			}
			want := "[1 0 0 dropped dropped]"
			if !checks {
				want = "[1 0 0 0 dropped]"
			}
			if got := fmt.Sprint([]string{sees("H2", red1), sees("H1", c.guid("H1")), sees("H1", alias), sees("H1", red1), sees("H2", red2)}); got != want {
				t.Errorf("with the check %v: %s", checks, got)
			}
			m.wantLoggedOnce(fault.SpoofedGID)
		})
	}
}

func TestGuestsWorkOnASecuredFabric(t *testing.T) {
	path := filepath.Join(t.TempDir(), "opensm.conf")
	_, err := config.Secure(config.Securing{Source: os.DevNull, Target: path})
	expect.NoError(t, err)
	options, err := os.ReadFile(path)
	expect.NoError(t, err)
	withGuests(t, site{options: string(options) + guestHosts, partitions: guestTenants}, func(c *cluster, m *manager) {
		red := []guest{c.up(guest{"H2", 1}, red1, true), c.up(guest{"H2", 2}, red2, false), c.up(guest{"H3", 1}, red3, true)}
		blue := c.up(guest{"H3", 2}, blue1, true)
		pass(soon)
		c.wantGuestPairs(redKey, red, blue)
		c.guestJoin(broadcastGID(redKey), red...)
		for _, g := range red {
			gid, _ := c.address(g)
			client, granted := c.asGuest(g), 0
			for id := range uint64(70) {
				if _, err := satest.Set(client, mad.ServiceRecord{ServiceID: id, GID: gid, PKey: redKey}, mad.ServiceID|mad.ServiceGID|mad.ServicePKey); err == nil {
					granted++
				}
			}
			if granted != 64 {
				t.Errorf("%v has got %d services", g, granted)
			}
		}
		if lines := append(m.lines(fault.SAUntrusted), m.lines(fault.SpoofedGID)...); len(lines) > 0 {
			t.Errorf("%q", lines)
		}
	})
}
