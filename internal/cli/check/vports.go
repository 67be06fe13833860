package check

import (
	"strings"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
)

// leastGRHHopLimit is the least for which hosts add a GRH.
const leastGRHHopLimit = 2

var virtualModes = [...]string{
	config.ServeVPorts:   "Those are served whose port has virtualization on. It is turned on nowhere (virt_enabled auto).",
	config.EnableVPorts:  "Virtualization is turned on for every port that has it, one port first (virt_enabled 2).",
	config.DisableVPorts: "Virtualization is turned off on every port, so functions stay Down (virt_enabled 1).",
	config.IgnoreVPorts:  "None is served: they get no routes, and their keys leave the switch ports (virt_enabled 0).",
}

// vports has a section only for a site whose files speak of them.
func (r *report) vports() {
	c, mentioned := r.Config, r.Config.Policy.Partitions.NamesAllVPorts()
	for _, s := range c.Changed() {
		mentioned = mentioned || strings.HasPrefix(s.Option.Name, "virt_")
	}
	if c.SA.Trust.On && !c.SA.HasSecretKey() {
		r.Warnings.Add(fault.IgnoredOptions, "sa_enhanced_trust_model with the default sa_key, which every host knows: it keeps out either no host, or your own tools too; weft secure makes a key")
	}
	if !mentioned {
		return
	}
	r.heading("Virtual ports")
	r.line(1, "%s", virtualModes[c.Virtual.Mode])
	if !r.Config.Virtual.Serves() {
		return
	}
	r.line(1, "ALL and ALL_VCAS stand for every vport, and ALL_CAS for none.")
	r.line(1, "One that a partition names is served only on a full member of the default partition, or a port in guest_host_guids.")
	r.line(1, "Their paths have the hop limit %d.", c.SA.VPortHopLimit)
	if c.SA.VPortHopLimit < leastGRHHopLimit {
		r.Warnings.Add(fault.IgnoredOptions, "virt_default_hop_limit is %d; below %d hosts send no GRH, so a vport that shares a LID cannot be reached", c.SA.VPortHopLimit, leastGRHHopLimit)
	}
}

// vportMembers precedes a partition's other members. It says nothing unless the file has ALL_VCAS.
func (r *report) vportMembers(key ib.PKey) (found bool) {
	s := r.standingsOf(partition.Port{Type: ib.Adapter, IsVirtual: true})[key]
	if s == 0 || !r.Config.Policy.Partitions.NamesAllVPorts() {
		return false
	}
	r.line(2, "%s: all vports", s)
	return true
}
