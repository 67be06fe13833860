package fabric

import (
	"iter"
	"slices"
)

// Scope is the ports that a step of the pipeline looks at. The zero value has none.
type Scope struct {
	all bool
	// ports is in order, and has each once.
	ports []PortID
}

// Everything is the scope of a full sweep.
var Everything = Scope{all: true}

// IsEverything reports whether s is Everything.
func (s Scope) IsEverything() bool { return s.all }

// IsEmpty reports whether s has no port.
func (s Scope) IsEmpty() bool { return !s.all && len(s.ports) == 0 }

// Has reports whether a port is in the scope.
func (s Scope) Has(id PortID) bool {
	_, found := slices.BinarySearch(s.ports, id)
	return found || s.all
}

// With is s and some more ports. It passes over NoPort.
func (s Scope) With(ports ...PortID) Scope {
	if s.all {
		return s
	}
	all := slices.DeleteFunc(slices.Concat(s.ports, ports), func(id PortID) bool { return id == NoPort })
	slices.Sort(all)
	return Scope{ports: slices.Compact(all)}
}

// Union has the ports of both.
func (s Scope) Union(other Scope) Scope {
	if other.all {
		return other
	}
	return s.With(other.ports...)
}

// Without has the ports of s that another lacks. Neither may be Everything unless the other is.
func (s Scope) Without(other Scope) Scope {
	return Scope{ports: slices.DeleteFunc(slices.Clone(s.ports), other.Has)}
}

// WithPeers adds to a scope the other end of each link.
func (f *Fabric) WithPeers(s Scope) Scope {
	peers := make([]PortID, len(s.ports))
	for i, id := range s.ports {
		peers[i] = f.Port(id).Peer
	}
	return s.With(peers...)
}

// PortsIn yields the ports of a scope. Everything leaves out those of absent nodes, which have no link or address.
func (f *Fabric) PortsIn(s Scope) iter.Seq2[PortID, *Port] {
	if s.all {
		return f.AllPorts()
	}
	return func(yield func(PortID, *Port) bool) {
		for _, id := range s.ports {
			if int(id) >= f.ports.len || !yield(id, f.Port(id)) {
				return
			}
		}
	}
}

// PortSet is a set that is brought up to date a scope at a time.
type PortSet map[PortID]bool

// Forget takes out the ports of a scope, which are about to be judged again.
func (set PortSet) Forget(s Scope) {
	if s.all {
		clear(set)
	}
	for _, id := range s.ports {
		delete(set, id)
	}
}
