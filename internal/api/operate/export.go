package operate

import (
	"slices"

	"weft/internal/api"
	"weft/internal/policy/partition"
	"weft/internal/subnet"
)

// ExportPartitions implements api.Backend.
func (b *Backend) ExportPartitions() (api.PartitionExport, error) {
	a, err := b.applied()
	if err != nil {
		return api.PartitionExport{}, err
	}
	// A file from an old copy could give back a key that was revoked.
	if a.Guessed {
		return api.PartitionExport{}, b.notKnown()
	}
	var ports []partition.Port
	for e := range a.Endpoints() {
		if e.IsVirtual() {
			ports = append(ports, a.MemberOf(e.Endpoint))
		} else if !e.IsAlias {
			port := a.Policy.Member(a.Fabric, e.Port, a.Aliases[e.GUID])
			port.IsManager = port.IsManager || slices.ContainsFunc(a.OtherManagers, func(m subnet.Manager) bool { return m.Info.GUID == e.GUID })
			ports = append(ports, port)
		}
	}
	text, notes := a.Policy.Partitions.Export(ports)
	return api.PartitionExport{Text: text, Notes: notes}, nil
}
