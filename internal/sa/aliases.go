package sa

import (
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
)

// aliasKeep is how long the aliases of a port that has gone stay its own.
const aliasKeep = time.Hour

// setAlias changes an entry. The alias that was there leaves its groups and services, and the new one leaves its former port.
func (s *state) setAlias(port ib.GUID, index int, alias ib.GUID) {
	if s.aliases.At(port, index) == alias {
		return
	}
	if former, taken := s.aliases.Owner(alias); taken {
		s.setAlias(former, slices.Index(s.aliases.Table(former), alias), 0)
	}
	if old := s.aliases.At(port, index); old != 0 {
		for g, m := range s.groups.Of(port) {
			if m.GUID == old {
				s.groups.Expel(g, m)
			}
		}
		for service := range s.services.Under(old) {
			s.services.Remove(service)
		}
	}
	s.aliases.Set(port, index, alias)
}

func (s *state) clearAliases(port ib.GUID) {
	for index := len(s.aliases.Table(port)) - 1; index > 0; index-- {
		s.setAlias(port, index, 0)
	}
	delete(s.absentSince, port)
}

// mayTake reports whether a port may be given an alias. One that a partition names is for the ports that may host
// guests, even if another has taken it first. The trusted may move one from a port that is away.
func (s *state) mayTake(id fabric.PortID, alias ib.GUID, trusted bool) bool {
	v := s.current
	isNamed := v.Policy.Partitions != nil && v.Policy.Partitions.Names(alias)
	if alias == 0 || s.isDeviceGUID(alias) || isNamed && !trusted && !v.hostsGuests(id) {
		return false
	}
	owner, taken := s.aliases.Owner(alias)
	if since, away := s.absentSince[owner]; taken && away {
		return trusted || time.Since(since) >= aliasKeep
	}
	holder := v.ByGUID(owner)
	return !taken || isNamed && holder != fabric.NoPort && !v.hostsGuests(holder) && v.hostsGuests(id)
}

func (v *View) hostsGuests(id fabric.PortID) bool {
	return v.Policy.HostsGuests(v.Policy.Member(v.Fabric, id, nil))
}

func (s *state) isFreeGUID(guid ib.GUID) bool {
	_, isAlias := s.aliases.Owner(guid)
	return guid != 0 && !isAlias && !s.isDeviceGUID(guid)
}

// isDeviceGUID counts absent ports too: an alias of theirs would get their partitions.
func (s *state) isDeviceGUID(guid ib.GUID) bool {
	return belongsToDevice(s.current.Fabric, s.current.LIDMap, guid) || s.ports[guid] != nil
}

func belongsToDevice(f *fabric.Fabric, lidMap plan.LIDMap, guid ib.GUID) bool {
	_, isNode := f.FindNode(guid)
	_, hadLID := lidMap[guid]
	return isNode || hadLID
}

// ReserveAliases takes the tables that Aliases gave before a restart. Their ports count as away until they are seen.
func (s *state) ReserveAliases(tables map[ib.GUID][]ib.GUID) {
	s.change(func() {
		for port, table := range tables {
			for index, alias := range table {
				if index > 0 && alias != 0 {
					s.setAlias(port, index, alias)
				}
			}
			s.absentSince[port] = time.Now()
		}
	})
}

// AdoptAliases takes over the aliases that the ports of a scope hold and that no view has had, as far as they are
// free. A port that another manager has run has the last word. It comes before P_Keys are planned, so that a
// restart takes no partition from a port that has it through an alias.
func (s *state) AdoptAliases(f *fabric.Fabric, scope fabric.Scope, lidMap plan.LIDMap) {
	own := f.Port(f.Local).Info.LID
	s.change(func() {
		for id, p := range f.PortsIn(scope) {
			if !p.IsEnd || s.ports[p.GUID] != nil || !f.InUse(id) {
				continue
			}
			wasAnothers := p.Info.MasterSMLID != own
			if wasAnothers {
				s.clearAliases(p.GUID)
			}
			for index, alias := range p.GUIDs() {
				owner, taken := s.aliases.Owner(alias)
				if _, away := s.absentSince[owner]; index > 0 && alias != 0 && (!taken || away && wasAnothers) && !belongsToDevice(f, lidMap, alias) {
					s.setAlias(p.GUID, index, alias)
				}
			}
		}
	})
}

// checkAliases takes back each alias that a device has turned up with, that its port has no room for, or whose port has long gone.
func (s *state) checkAliases() {
	for port, since := range s.absentSince {
		if time.Since(since) >= aliasKeep {
			s.clearAliases(port)
		}
	}
	for port, table := range s.aliases.Tables() {
		id := s.current.ByGUID(port)
		for index, alias := range table {
			switch {
			case index == 0 || alias == 0:
			case s.isDeviceGUID(alias):
				s.warn(fault.DuplicateGUID, alias.String(), "port %v loses its alias %v to a device with that GUID%s", port, alias, s.whereIs(port))
				s.setAlias(port, index, 0)
			case id != fabric.NoPort && index >= int(s.current.Port(id).Info.GUIDCap):
				s.setAlias(port, index, 0)
			}
		}
	}
}
