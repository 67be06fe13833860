package sa_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/transport/ibsim"
	"weft/test/rig"
)

// dumpingManager is a real manager on a simulator of its own, and a client on the same port.
type dumpingManager struct {
	*rig.Process
	client *satest.Client
	self   mad.NodeRecord
	path   string
}

func startDumping(t *testing.T, start func(*rig.Host, ...string) *rig.Process, args ...string) *dumpingManager {
	sim, dir := rig.WeftSim(t, "fattree:2x4"), t.TempDir()
	options := rig.File(t, "sa_db_dump TRUE\nsweep_interval 1\ndump_files_dir "+dir+"\n")
	m := &dumpingManager{Process: start(sim.On(""), append(args, "-F", options)...), path: filepath.Join(dir, "opensm-sa.dump")}
	m.WaitLog("SUBNET UP")
	port, err := ibsim.Open(ibsim.Options{SocketName: sim.SocketName})
	must(t, err)
	t.Cleanup(func() { _ = port.Close() })
	m.client = satest.New(port, 1)
	m.self, err = satest.Get(m.client, mad.NodeRecord{LID: 1}, mad.NodeRecordLID)
	must(t, err)
	return m
}

// registerOneOfEach ends with the service, which comes last in a dump too.
func (m *dumpingManager) registerOneOfEach(t *testing.T) {
	own, alias := ib.MakeGID(ib.DefaultPrefix, m.self.Info.PortGUID), ib.MakeGID(ib.DefaultPrefix, someAlias)
	aliases, mask := aliasRequest(0, 1, someAlias)
	set := func(record mad.Attribute, mask mad.ComponentMask) error {
		_, err := m.client.Do(mad.MethodSet, record, mask)
		return err
	}
	info := interestIn(mad.TrapLocalChange)
	info.Producer, info.ResponseTime = 0x010203, 19
	must(t, errors.Join(
		set(&aliases, mask),
		set(&mad.MCMemberRecord{MGID: defaultBroadcast, PortGID: alias, JoinState: mad.JoinFull | mad.JoinSendOnly}, mad.MemberJoin),
		set(&mad.MCMemberRecord{
			MGID: plainMGID(1), PortGID: own, JoinState: mad.JoinSendOnlyFull, PKey: ib.DefaultPKey,
			QKey: 0x1234, SL: 3, FlowLabel: 0x56789, TrafficClass: 4, HopLimit: 5, Scope: 2, Lifetime: 6, RateSelector: mad.Exactly, Rate: rate10,
		}, mad.MemberCreate|byRate),
		set(&info, 0),
		set(&mad.ServiceRecord{
			ServiceID: 0x0102, GID: own, PKey: ib.DefaultPKey, Lease: mad.EndlessLease, Key: [16]byte{1, 15: 2}, Name: [64]byte{'a', ' ', '#'},
			Data8: [16]uint8{3, 15: 4}, Data16: [8]uint16{5, 7: 6}, Data32: [4]uint32{7, 3: 8}, Data64: [2]uint64{9, 10},
		}, wholeService),
	))
}

// dump waits for one that has a service with that ID.
func (m *dumpingManager) dump(id string) (text string) {
	m.WaitUntil("a dump", func() bool {
		data, _ := os.ReadFile(m.path)
		text = string(data)
		return strings.Contains(text, "id=0x000000000000"+id)
	})
	return text
}

var (
	// incidental is the time, and the Q_Key, which ibsim does not pass on.
	incidental = regexp.MustCompile(`(modified_time|remote_qkey)=\S+`)
	// lastData lies beyond byte 224 of a request, which is all that ibsim's library gives OpenSM intact.
	lastData = regexp.MustCompile(`:0x\w+ modified_time=`)
)

// comparableLines leaves out what is incidental, the empty alias blocks that only OpenSM writes, and a service with ID 0xffff.
func comparableLines(dump string) []string {
	return slices.DeleteFunc(strings.Split(incidental.ReplaceAllString(dump, ""), "\n\n"), func(line string) bool {
		return strings.Contains(line, "guid0=0x0000000000000000") || strings.Contains(line, "id=0x000000000000ffff")
	})
}

func TestOpenSMAndWeftWriteAndReadTheSameDump(t *testing.T) {
	t.Parallel()
	rig.Need(t, "opensm", "ibsim-run")
	managers := []func(*rig.Host, ...string) *rig.Process{(*rig.Host).OpenSM, (*rig.Host).Weft}
	var dumps [2]string
	for i, start := range managers {
		m := startDumping(t, start)
		m.registerOneOfEach(t)
		dumps[i] = m.dump("0102")
		m.Kill()
	}
	intact := func(dump string) []string { return comparableLines(lastData.ReplaceAllString(dump, " modified_time=")) }
	if diff := cmp.Diff(intact(dumps[0]), intact(dumps[1])); diff != "" {
		t.Errorf("-OpenSM +weft:\n%s", diff)
	}
	for i, start := range managers {
		m := startDumping(t, start, "-S", rig.File(t, dumps[1-i]))
		// OpenSM writes no dump until something changes.
		_, err := satest.Set(m.client, mad.ServiceRecord{ServiceID: 0xffff}, mad.ServiceID|mad.ServiceGID)
		must(t, err)
		if diff := cmp.Diff(comparableLines(dumps[1-i]), comparableLines(m.dump("ffff"))); diff != "" {
			t.Errorf("manager %d, -read +wrote:\n%s", i, diff)
		}
		m.Kill()
	}
}
