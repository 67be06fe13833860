package sm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/transport"
)

// site is an administrator's files. In them, <H1> stands for that host's port GUID.
type site struct{ options, partitions, qos string }

var hostName = regexp.MustCompile(`<\w+>`)

// loader reads the files as the daemon does.
func (c *cluster) loader(s site) func() (config.Config, fault.List, error) {
	dir := c.t.TempDir()
	write := func(name, text string) string {
		text = hostName.ReplaceAllStringFunc(text, func(name string) string { return c.guid(strings.Trim(name, "<>")).String() })
		path := filepath.Join(dir, name)
		c.must(os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	options := fmt.Sprintf("perfmgr FALSE\n%s\npartition_config_file %s\n", s.options, write("partitions.conf", s.partitions))
	if s.qos != "" {
		options += "qos_policy_file " + write("qos-policy.conf", s.qos)
	}
	path := write("opensm.conf", options)
	return func() (config.Config, fault.List, error) { return config.Load(path, nil) }
}

func (c *cluster) bringUpWith(s site) *manager {
	c.t.Helper()
	m := c.startAt(s)
	m.awaitUp()
	return m
}

// startAt does not wait for the subnet to be up.
func (c *cluster) startAt(s site) *manager {
	c.t.Helper()
	var err error
	c.config, _, err = c.loader(s)()
	c.must(err)
	return c.start()
}

func (c *cluster) reload(m *manager, s site) {
	m.Reload(c.loader(s))
	pass(time.Second)
}

func (c *cluster) guid(host string) ib.GUID { return c.node(host).Ports[1].GUID }

func (c *cluster) gid(host string) ib.GID { return ib.MakeGID(c.port(host, 1).Prefix, c.guid(host)) }

func (c *cluster) keys(host string) []ib.PKey { return c.node(host).Ports[1].PKeys }

// client asks the SA from a host, by the index of its default key.
func (c *cluster) client(host string) *satest.Client {
	port, err := c.Attach(host, 0, transport.Client)
	c.must(err)
	c.t.Cleanup(func() { _ = port.Close() })
	client := satest.New(port, c.port(host, 1).MasterSMLID)
	client.SA.PKeyIndex = ib.PKeyIndex(slices.IndexFunc(c.keys(host), ib.DefaultPKey.SamePartition))
	return client
}

func broadcastGID(key ib.PKey) ib.GID {
	full := key.Full()
	return ib.GID{0xff, 0x12, 0x40, 0x1b, byte(full >> 8), byte(full), 12: 0xff, 0xff, 0xff, 0xff}
}

func (c *cluster) tryJoin(host string, mgid ib.GID, state mad.JoinState) (mad.MCMemberRecord, error) {
	return satest.Set(c.client(host), mad.MCMemberRecord{MGID: mgid, PortGID: c.gid(host), JoinState: state}, mad.MemberJoin)
}

// join returns the group once the switches know of the members.
func (c *cluster) join(mgid ib.GID, hosts ...string) (group mad.MCMemberRecord) {
	c.t.Helper()
	for _, host := range hosts {
		var err error
		group, err = c.tryJoin(host, mgid, mad.JoinFull)
		c.must(err)
	}
	pass(time.Second)
	return group
}

func (c *cluster) path(from, to string, key ib.PKey) (mad.PathRecord, error) {
	query := mad.PathRecord{SGID: c.gid(from), DGID: c.gid(to), PKey: key}
	return satest.Get(c.client(from), query, mad.PathSGID|mad.PathDGID|mad.PathPKey)
}

// receivers names a host once for each copy that it got.
func (c *cluster) receivers(outcome sim.Outcome) string {
	c.t.Helper()
	c.must(outcome.Err)
	var names []string
	for _, delivery := range outcome.Delivered {
		names = append(names, delivery.Node)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// reaches reports whether a host can get a packet to another with any key of a partition, honestly or not.
func (c *cluster) reaches(from, to string, key ib.PKey) bool {
	c.t.Helper()
	return slices.ContainsFunc([]ib.PKey{key.Full(), key.Partition()}, func(forged ib.PKey) bool {
		return c.receivers(c.Inject(from, 1, sim.Datagram{DLID: c.lid(to), PKey: forged})) == to
	})
}

// wantPairs fails unless exactly these pairs, such as "H1>H2", can talk in a partition, and have a path in it.
func (c *cluster) wantPairs(key ib.PKey, pairs string) {
	c.t.Helper()
	hosts := []string{"H0", "H1", "H2", "H3"}
	for _, from := range hosts {
		for _, to := range hosts {
			if from == to {
				continue
			}
			_, err := c.path(from, to, key)
			if want := strings.Contains(pairs, from+">"+to); c.reaches(from, to, key) != want || (err == nil) != want {
				c.t.Errorf("%s to %s in %v: packets arrive %v, and the path gives %v", from, to, key, c.reaches(from, to, key), err)
			}
		}
	}
}

func (c *cluster) wantMulticast(from string, group mad.MCMemberRecord, want string) {
	c.t.Helper()
	outcome := c.SendDatagram(from, 1, sim.Datagram{DLID: group.MLID, PKey: group.PKey, SL: group.SL, Size: 256})
	if got := c.receivers(outcome); got != want {
		c.t.Errorf("from %s it reaches %q, want %q; dropped: %v", from, got, want, outcome.Dropped)
	}
}
