package sm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
)

// closedPartitions stands in for a stored copy that cannot be read.
const closedPartitions = "Default=0x7fff, ipoib : ALL=limited, SELF=full ;"

// keptPartitions stands in for a partition file that is missing, so that nobody gains or loses a key by that. It goes by
// the copy of the last file for as long as the ports in service agree with it, and otherwise by what they hold.
type keptPartitions struct {
	// store may be nil. path is that of its copy, and stored the copy's text.
	store        Store
	path, stored string
	// policy is nil until it has been loaded in this term. text is its source.
	policy *partition.Policy
	text   string
	// held has the keys of each port that has been looked at in this term, less the API's.
	held map[ib.GUID][]ib.PKey
	// apiKnown says that the API's partitions were known at that look.
	apiKnown bool
}

// apiPartitions is what the API has to do with the keys that ports hold.
type apiPartitions struct {
	current map[ib.PKey]intent.Partition
	// ever has the partitions that it has had since the start. Their keys may be left on ports by a master that died.
	ever map[ib.PKey]bool
	// isolated has, likewise, the GUIDs that it has made limited members of the default partition.
	isolated map[ib.GUID]bool
	known    bool
}

// follow returns the partitions to go by. It is called in each of a master's sweeps, before anything is
// written. own is the LID that this manager has had.
func (k *keptPartitions) follow(f *fabric.Fabric, seen fabric.Scope, own ib.LID, c *config.Config, api apiPartitions, faults *fault.List) *partition.Policy {
	if c.PartitionFile != "" {
		k.policy = nil
		k.save(c.PartitionText, faults)
		return c.Policy.Partitions
	}
	if k.policy == nil || k.apiKnown != api.known {
		k.held, k.apiKnown, seen = map[ib.GUID][]ib.PKey{}, api.known, fabric.Everything
		k.load(c, faults)
	}
	// Another master may have taken keys from ports that are away.
	isStale := len(k.held) == 0 && !k.policy.IsOpen() && hadAnotherMaster(f, own)
	if !k.survey(f, seen, api, !isStale) {
		// Describe writes nothing that does not parse.
		_ = k.take(c, partition.Describe(k.held, hasHostsInService(f), k.policy))
	}
	// Without the API's part, what was found is incomplete.
	if api.known && (k.stored != "" || !k.policy.IsOpen()) {
		k.save(k.text, faults)
	}
	if k.policy.IsOpen() {
		return c.Policy.Partitions
	}
	faults.Add(fault.PartitionsKept, "%s is missing or empty, but this fabric has %s. Ports keep their keys, as %s lists them, and gain none. "+
		"Restore the file, or copy that one there; to open the fabric on purpose, write %s in it. Then reload",
		c.ExpectedPartitionFile(), describePartitions(k.policy), k.path, partition.Open)
	return k.policy
}

// keptIn is the path of the partitions that stand in for the file, or "" if none do.
func (k *keptPartitions) keptIn() string {
	if k.policy == nil || k.policy.IsOpen() {
		return ""
	}
	return cmp.Or(k.path, "the manager's memory")
}

func (k *keptPartitions) take(c *config.Config, text string) (err error) {
	k.text = text
	k.policy, err = c.ParseKeptPartitions(k.path, text)
	return err
}

func (k *keptPartitions) load(c *config.Config, faults *fault.List) {
	var err error
	if k.store != nil {
		k.path, k.stored, err = k.store.LoadPartitions()
	}
	if err == nil {
		err = k.take(c, cmp.Or(k.stored, partition.Open))
	}
	if err != nil {
		faults.Add(fault.StateFile, "cannot read the partitions that were last in force, so only ports in service keep theirs: %v", err)
		_ = k.take(c, closedPartitions)
	}
}

func (k *keptPartitions) save(text string, faults *fault.List) {
	if k.store == nil || text == k.stored {
		return
	}
	// What was found is less than what somebody wrote.
	replaced := ""
	if strings.HasPrefix(text, partition.FoundTitle) && !strings.HasPrefix(k.stored, partition.FoundTitle) {
		replaced = k.stored
	}
	if err := k.store.SavePartitions(text, replaced); err != nil {
		faults.Add(fault.StateFile, "cannot store a copy of the partitions, for a start without their file: %v", err)
		return
	}
	k.stored = text
}

// survey notes the keys of the ports that it has not seen, and reports whether the policy gives those in service just what they hold.
func (k *keptPartitions) survey(f *fabric.Fabric, scope fabric.Scope, api apiPartitions, current bool) (agrees bool) {
	isAPIs := func(key ib.PKey) bool {
		return k.policy.Find(key) == nil && api.ever[key.Partition()] || !api.known && !key.SamePartition(ib.DefaultPKey)
	}
	var merged *partition.Policy
	var isolated []partition.Port
	idle, agrees := map[ib.GUID][]ib.PKey{}, current
	for id, p := range f.PortsIn(scope) {
		if _, seen := k.held[p.GUID]; !p.IsEnd || seen {
			continue
		}
		port := partition.Port{GUID: p.GUID, Aliases: p.GUIDs(), Type: f.NodeOf(id).Info.Type, IsManager: id == f.Local}
		held := slices.DeleteFunc(keysInUse(f, id), isAPIs)
		if len(held) == 0 {
			idle[p.GUID] = k.policy.KeysOf(port)
			continue
		}
		if merged == nil {
			merged = k.policy.With(api.current)
		}
		// A key that a guest has too may be the host's own, so it is kept. It does not count against the policy.
		kept := held
		held = withoutGuests(p, held, func(key ib.PKey) bool { return slices.Contains(merged.KeysOf(port), key) })
		// The last master's port was a full member of the default partition, whatever its file said.
		wasManager := id == f.Local || p.Info.CapMask.Has(mad.CapIsSM) || p.Info.MasterSMLID == p.Info.LID
		if api.isolated[p.GUID] && !slices.Contains(held, ib.DefaultPKey) {
			isolated = append(isolated, port)
		}
		gives := func(isManager bool) bool {
			port.IsManager = isManager
			given := slices.DeleteFunc(merged.KeysOf(port), isAPIs)
			if api.isolated[p.GUID] {
				// The last master may have died before it wrote the isolation, or its end.
				return sameKeys(withFullDefault(held), withFullDefault(given))
			}
			// A table that is full has had no room for the rest.
			return sameKeys(held, given) || isFull(f, id) && !slices.ContainsFunc(held, func(key ib.PKey) bool { return !slices.Contains(given, key) })
		}
		fits := gives(false) || wasManager && gives(true)
		// Aliases bring their partitions only to a port that may host guests.
		port.Aliases = nil
		k.held[p.GUID], agrees = kept, agrees && (fits || gives(false))
		for _, v := range p.Virtualization.Guests() {
			held := slices.DeleteFunc(f.VPortKeys(id, &v), isAPIs)
			if _, seen := k.held[v.Info.GUID]; seen || !v.IsActive() || len(held) == 0 || v.Info.GUID == 0 {
				continue
			}
			given := slices.DeleteFunc(k.policy.KeysOf(partition.Port{GUID: v.Info.GUID, Type: ib.Adapter, IsVirtual: true}), isAPIs)
			// A vport may have less than the policy's membership, for its host or for its isolation.
			isGiven := func(key ib.PKey) bool { return slices.Contains(given, key) || slices.Contains(given, key.Full()) }
			if len(held) != len(given) || slices.ContainsFunc(held, func(key ib.PKey) bool { return !isGiven(key) }) {
				k.held[v.Info.GUID], agrees = held, false
			} else if k.policy.Names(v.Info.GUID) || len(held) > 1 {
				k.held[v.Info.GUID] = held
			}
		}
	}
	k.discountIsolation(isolated, agrees)
	// A policy that the fabric contradicts is out of date, and gives nothing to the ports that are coming up.
	if agrees {
		maps.Copy(k.held, idle)
	}
	return agrees
}

// discountIsolation notes for isolated ports the default key that they get back when that ends:
// the policy's if the fabric agrees with it, and otherwise the full one only if all other ports have it.
func (k *keptPartitions) discountIsolation(isolated []partition.Port, agrees bool) {
	if len(isolated) == 0 {
		return
	}
	limited := 0
	for _, keys := range k.held {
		if !slices.Contains(keys, ib.DefaultPKey) {
			limited++
		}
	}
	for _, port := range isolated {
		if agrees && slices.Contains(k.policy.KeysOf(port), ib.DefaultPKey) || !agrees && limited == len(isolated) {
			k.held[port.GUID] = withFullDefault(k.held[port.GUID])
		}
	}
}

// withFullDefault has the full key in place of those of the default partition.
func withFullDefault(keys []ib.PKey) []ib.PKey {
	const key = ib.DefaultPKey
	at := slices.IndexFunc(keys, key.SamePartition)
	if at < 0 {
		return keys
	}
	return slices.Insert(slices.DeleteFunc(slices.Clone(keys), key.SamePartition), at, key)
}

func hasHostsInService(f *fabric.Fabric) bool {
	for id, p := range f.AllPorts() {
		if p.IsEnd && id != f.Local && !f.OnSwitch(id) && f.InUse(id) {
			return true
		}
	}
	return false
}

// hadAnotherMaster goes by the switches in service.
func hadAnotherMaster(f *fabric.Fabric, own ib.LID) bool {
	return slices.ContainsFunc(f.Switches, func(sw fabric.Switch) bool {
		port0 := f.Node(sw.Node).Port0
		return f.InUse(port0) && f.Port(port0).Info.MasterSMLID != own
	})
}

// isFull reports whether an end port's P_Key table, or its switch port's, has no free entry.
func isFull(f *fabric.Fabric, id fabric.PortID) bool {
	full := func(table []ib.PKey) bool {
		return len(table) > 0 && !slices.ContainsFunc(table, func(key ib.PKey) bool { return !key.IsValid() })
	}
	p := f.Port(id)
	return full(p.PKeys) || p.Peer != fabric.NoPort && f.Filters(p.Peer) && full(f.Port(p.Peer).PKeys)
}

// keysInUse are an end port's own, with which it can send now. The first is the one at index 0, or else the default key.
func keysInUse(f *fabric.Fabric, id fabric.PortID) []ib.PKey {
	p, table := f.Port(id), plan.HostPKeys(f, id)
	var keys []ib.PKey
	switch filtered := p.Peer != fabric.NoPort && f.Filters(p.Peer); {
	case !f.InUse(id):
	case filtered && table == nil:
		keys = f.Port(p.Peer).PKeys
	case filtered && f.Port(p.Peer).PKeys == nil:
		keys = table
	default:
		keys = f.PassedKeys(id, table)
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key ib.PKey) bool { return !key.IsValid() })
	if at := slices.IndexFunc(keys, ib.DefaultPKey.SamePartition); at > 0 && (len(table) == 0 || keys[0] != table[0]) {
		keys[0], keys[at] = keys[at], keys[0]
	}
	return keys
}

// withoutGuests takes out of a host's keys those that another manager may have put among them for its guests, as vport 0 has the physical table.
func withoutGuests(p *fabric.Port, keys []ib.PKey, isOwn func(ib.PKey) bool) []ib.PKey {
	guests := p.Virtualization.Guests()
	if len(guests) == 0 || len(p.PKeys) == 0 || !slices.Equal(p.OwnPKeys(), p.PKeys) {
		return keys
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key ib.PKey) bool {
		return key != p.PKeys[0] && !isOwn(key) && slices.ContainsFunc(guests, func(v fabric.VPort) bool { return slices.Contains(v.PKeys, key) })
	})
}

func sameKeys(a, b []ib.PKey) bool {
	return len(a) == len(b) && a[0].SamePartition(b[0]) && !slices.ContainsFunc(a, func(key ib.PKey) bool { return !slices.Contains(b, key) })
}

func describePartitions(policy *partition.Policy) string {
	const named = 8
	var keys []string
	for _, p := range policy.Partitions[1:min(len(policy.Partitions), 1+named)] {
		keys = append(keys, p.Key.String())
	}
	if more := len(policy.Partitions) - 1 - named; more > 0 {
		keys = append(keys, fmt.Sprintf("and %d more", more))
	}
	if len(keys) == 0 {
		return "limited members of the default partition"
	}
	return "partitions (" + strings.Join(keys, ", ") + ")"
}
