package sm

import (
	"fmt"
	"strings"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/plan"
)

// addressing is what a reload to next may not change: what ports hold, or on a standby what the options have said.
func (m *Manager) addressing(next *config.Config) plan.Addressing {
	if view := m.View(); view != nil {
		return view.Policy.Addressing()
	}
	return m.latest.Load().Addressing(next.Policy.Addressing())
}

// keepAddressing is c's addressing, with the ports' own where c says nothing. last is for a fabric with none in service.
func keepAddressing(f *fabric.Fabric, c *config.Config, last plan.Addressing, faults *fault.List) plan.Addressing {
	kept, configured := c.Addressing(plan.HeldAddressing(f, last)), c.Policy.Addressing()
	var lines []string
	if kept.Prefix != configured.Prefix {
		lines = append(lines, fmt.Sprintf("subnet_prefix 0x%016x", uint64(kept.Prefix)))
	}
	if kept.LMC != configured.LMC {
		lines = append(lines, fmt.Sprint("lmc ", kept.LMC))
	}
	if kept.LMCOnEnhancedPort0 != configured.LMCOnEnhancedPort0 {
		lines = append(lines, "lmc_esp0 TRUE")
	}
	if len(lines) > 0 {
		faults.Add(fault.AddressingKept, "ports in service have %s, which no option names, and keep it; "+
			"write that in opensm.conf to make it outlast a power cut, or another value there and restart to change it", strings.Join(lines, " and "))
	}
	reportChanged(f, kept, faults)
	return kept
}

// reportChanged says how many ports in service are about to get another prefix or LMC.
func reportChanged(f *fabric.Fabric, to plan.Addressing, faults *fault.List) {
	count, first := 0, fabric.NoPort
	for id, p := range f.AllPorts() {
		if p.IsEnd && !f.OnSwitch(id) && f.InUse(id) && (p.Info.Prefix != to.Prefix && p.Info.Prefix != 0 || p.Info.LMC != to.LMC) {
			if count++; first == fabric.NoPort {
				first = id
			}
		}
	}
	if count > 0 {
		had := &f.Port(first).Info
		faults.Add(fault.LIDChanged, "%d ports in service get subnet_prefix 0x%016x and lmc %d, as the options say or else most ports have, which breaks their connections; "+
			"%s had 0x%016x and %d", count, uint64(to.Prefix), to.LMC, f.PortName(first), uint64(had.Prefix), had.LMC)
	}
}
