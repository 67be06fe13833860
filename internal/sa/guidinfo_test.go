package sa_test

import (
	"fmt"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
)

const someAlias ib.GUID = 0xa

func aliasRequest(host, index int, alias ib.GUID) (mad.GUIDInfoRecord, mad.ComponentMask) {
	r := mad.GUIDInfoRecord{LID: hostLID(host), Block: uint8(index / 8)}
	r.GUIDs[index%8] = alias
	return r, mad.GUIDRecordLID | mad.GUIDRecordBlock | mad.GUIDRecordFirst<<(index%8)
}

// setAlias returns what the entry then holds.
func (c *cluster) setAlias(host, index int, alias ib.GUID) ib.GUID {
	c.t.Helper()
	request, mask := aliasRequest(host, index, alias)
	answer, err := satest.Set(c.from(host), request, mask)
	must(c.t, err)
	return answer.GUIDs[index%8]
}

func (c *cluster) joinAs(host int, alias ib.GUID) (mad.MCMemberRecord, error) {
	request := mad.MCMemberRecord{MGID: blueBroadcast, PortGID: ib.MakeGID(c.policy.Prefix, alias), JoinState: mad.JoinFull}
	return satest.Set(c.from(host), request, mad.MemberJoin)
}

func TestAliasesAreUniqueAndNoDevicesGUID(t *testing.T) {
	c := newCluster(t)
	c.lidMap[0xab5e27] = ib.LIDRange{Base: 99}
	expect(t, "chosen", c.setAlias(blueHost, 2, someAlias), someAlias)
	expect(t, "again", c.setAlias(blueHost, 2, someAlias), someAlias)
	expect(t, "at another index", c.setAlias(blueHost, 3, someAlias), 0)
	expect(t, "beyond GUIDCap", c.setAlias(blueHost, 12, 0xb), 0)
	for _, taken := range []ib.GUID{someAlias, hostGUID(blueHost), hostGUID(redHost), hostGUID(blueHost) - 1, 0xab5e27} {
		expect(t, taken.String(), c.setAlias(redHost, 1, taken), 0)
	}
	tables, version := c.Aliases()
	expect(t, "tables", fmt.Sprintf("%d", tables), "map[2097155:[2097155 0 10]]")
	expect(t, "version", version, 1)
	expect(t, "one warning for each port", c.warnings(fault.DuplicateGUID), 2)
}

func TestAssignedAliasesAreTheSameFromEveryManager(t *testing.T) {
	var aliases [2]ib.GUID
	for i := range aliases {
		c := newCluster(t)
		configure(t, &c.rules, "sm_assigned_guid 0x77")
		c.publish()
		for range i {
			c.setAlias(redHost, 9, 0)
		}
		aliases[i] = c.setAlias(blueHost, 9, 0)
		expect(t, "asked again", c.setAlias(blueHost, 9, 0), aliases[i])
	}
	expect(t, "alias", aliases[0], aliases[1])
	expect(t, "start", aliases[0]>>32, 0x00140577)

	c := newCluster(t)
	configure(t, &c.rules, "sm_assigned_guid 0x77")
	c.publish()
	c.setAlias(redHost, 1, aliases[0])
	expect(t, "when that is taken", c.setAlias(blueHost, 9, 0), aliases[0]+1)
}

func TestWhoMayChangeAliases(t *testing.T) {
	c := newCluster(t)
	for _, method := range []mad.Method{mad.MethodSet, mad.MethodDelete} {
		try := func(from *satest.Client, host, index int, without mad.ComponentMask) mad.Status {
			request, mask := aliasRequest(host, index, someAlias)
			return statusOf(from.Do(method, &request, mask&^without))
		}
		expect(t, "a neighbour", try(c.from(managerHost), blueHost, 1, 0), mad.StatusDenied)
		expect(t, "a stranger", try(c.from(redHost), blueHost, 1, 0), mad.StatusNoRecords)
		expect(t, "the trusted", try(c.trusted(), blueHost, 1, 0), mad.StatusOK)
		expect(t, "the port's own GUID", try(c.from(blueHost), blueHost, 0, 0), mad.StatusRequestInvalid)
		expect(t, "no such block", try(c.from(blueHost), blueHost, 16, 0), mad.StatusNoRecords)
		expect(t, "no such port", try(c.trusted(), 50, 1, 0), mad.StatusNoRecords)
		expect(t, "no block given", try(c.from(blueHost), blueHost, 1, mad.GUIDRecordBlock), mad.StatusInsufficientComponents)
	}
	tables, _ := c.Aliases()
	expect(t, "left", len(tables), 0)
}

func TestGUIDInfoRecords(t *testing.T) {
	c := newCluster(t)
	c.setAlias(blueHost, 9, someAlias)
	show := func(host int, want mad.GUIDInfoRecord, mask mad.ComponentMask) string {
		return list(ask(t, c.from(host), want, mask), func(r mad.GUIDInfoRecord) string {
			return fmt.Sprintf("%d.%d:%x,%x", r.LID, r.Block, uint64(r.GUIDs[0]), uint64(r.GUIDs[1]))
		})
	}
	want, _ := aliasRequest(blueHost, 9, someAlias)
	expect(t, "red", show(redHost, want, 0), "1.0:200001,0 1.1:0,0 4.0:200007,0 4.1:0,0")
	expect(t, "by LID", show(managerHost, want, mad.GUIDRecordLID), "2.0:200003,0 2.1:0,a")
	expect(t, "by GUID", show(managerHost, want, mad.GUIDRecordFirst<<1), "2.1:0,a")
}

func TestAnAliasInGroupsAndServices(t *testing.T) {
	c := newCluster(t)
	c.setAlias(blueHost, 1, someAlias)
	expect(t, "a proxy's", c.ok(c.joinAs(blueHost, someAlias)).ProxyJoin, false)
	c.ok(c.join(blueHost, blueBroadcast, mad.JoinSendOnly))
	expect(t, "tree", fmt.Sprint(c.TakeGroups(true)[1]), "{49153 0 [{0x0000000000200003 true}]}")
	service := c.service(blueHost, 1, "")
	service.GID = ib.MakeGID(c.policy.Prefix, someAlias)
	expect(t, "service", c.register(blueHost, service), mad.StatusOK)
	request, mask := aliasRequest(blueHost, 1, 0)
	expect(t, "deleting a member", statusOf(satest.Delete(c.from(blueHost), request, mask)), mad.StatusDenied)

	c.setAlias(blueHost, 1, 0xb)
	expect(t, "after it was replaced", c.members(blueBroadcast), "3")
	c.ok(c.joinAs(blueHost, 0xb))
	c.port(redHost).GUID = 0xb
	c.publish()
	expect(t, "after a port came with its GUID", c.members(blueBroadcast), "3")
	expect(t, "warnings", c.warnings(fault.DuplicateGUID), 1)

	c.setAlias(blueHost, 1, someAlias)
	c.plugBlueHost(false)
	expect(t, "while its port is away", c.setAlias(limitedBlueHost, 1, someAlias), 0)
	request, mask = aliasRequest(limitedBlueHost, 1, someAlias)
	moved, err := satest.Set(c.trusted(), request, mask)
	must(t, err)
	expect(t, "moved by the trusted", moved.GUIDs[1], someAlias)
}
