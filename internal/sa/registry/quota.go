package registry

import (
	"fmt"
	"slices"

	"weft/internal/ib"
)

// A port may hold 3 times as much of anything as is still free, and a partition 7 times. So
// one alone gets three quarters or seven eighths, and each that follows still finds some.
const portShare, partitionShare = 3, 7

// Tenancy names the partitions whose share a port draws on. It is empty where there are no tenants.
type Tenancy func(port ib.GUID) []ib.PKey

// LimitError says that a port may have no more of something.
type LimitError struct {
	Port ib.GUID
	What string
	// Partition is zero unless it is the partition that has too much. Held is how much that is.
	Partition ib.PKey
	Held      int
	// Subnet says that there is no more for anyone.
	Subnet bool
}

func (e *LimitError) Error() string {
	switch {
	case e.Subnet:
		return fmt.Sprintf("the subnet has reached the limit of %d %s", e.Held, e.What)
	case e.Partition != 0:
		return fmt.Sprintf("partition %v has reached its share of %d %s, as port %v asks for more", e.Partition, e.Held, e.What, e.Port)
	default:
		return fmt.Sprintf("port %v has reached its limit of %d %s", e.Port, e.Held, e.What)
	}
}

// quota counts one kind of thing by the port that asked for it, and by that port's partitions.
type quota struct {
	what           string
	perPort, inAll int
	// lower takes the place of perPort, unless it is zero.
	lower       uint32
	tenancy     Tenancy
	accounts    map[ib.GUID]account
	byPartition map[ib.PKey]int
	total       int
}

// account is what a port holds, and the partitions that this was last counted against.
type account struct {
	held       int
	partitions []ib.PKey
}

func newQuota(what string, perPort, inAll int, tenancy Tenancy) quota {
	return quota{what: what, perPort: perPort, inAll: inAll, tenancy: tenancy, accounts: map[ib.GUID]account{}, byPartition: map[ib.PKey]int{}}
}

func (q *quota) check(port ib.GUID) error {
	if q.total >= q.inAll {
		return &LimitError{Port: port, What: q.what, Held: q.inAll, Subnet: true}
	}
	return q.checkShare(port, q.inAll-q.total)
}

// checkShare refuses a partition's port only if all of its partitions have had their share: a neighbour in a common one must not starve it.
func (q *quota) checkShare(port ib.GUID, free int) error {
	held := q.accounts[port].held
	if held >= min(q.perPort, portShare*free) || q.lower != 0 && int64(held) >= int64(q.lower) {
		return &LimitError{Port: port, What: q.what, Held: held}
	}
	if q.total < partitionShare*free {
		return nil
	}
	partitions := q.tenancy(port)
	if len(partitions) == 0 || slices.ContainsFunc(partitions, func(key ib.PKey) bool { return q.byPartition[key] < partitionShare*free }) {
		return nil
	}
	return &LimitError{Port: port, What: q.what, Partition: partitions[0], Held: q.byPartition[partitions[0]]}
}

// recount moves what a port holds to the partitions that it is in now.
func (q *quota) recount(port ib.GUID) {
	if held := q.accounts[port].held; held > 0 {
		q.add(port, -held)
		q.add(port, held)
	}
}

func (q *quota) add(port ib.GUID, n int) {
	a, open := q.accounts[port]
	if !open {
		a.partitions = q.tenancy(port)
	}
	q.total, a.held = q.total+n, a.held+n
	for _, key := range a.partitions {
		if q.byPartition[key] += n; q.byPartition[key] == 0 {
			delete(q.byPartition, key)
		}
	}
	if q.accounts[port] = a; a.held == 0 {
		delete(q.accounts, port)
	}
}
