package sm

import (
	"fmt"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

// CheckChange is the refusal that Change would meet before its edit, as far as that is known without asking the store.
func (m *Manager) CheckChange() error {
	switch failure := m.state.Kept().StateErr; {
	case m.machine.State() != ib.SMMaster:
		return ErrNotMaster
	case failure != nil:
		return fmt.Errorf("%w: %w", ErrNotStored, failure)
	case m.IsUnsure():
		return ErrUnsure
	default:
		return nil
	}
}

// CheckReload is the configuration that a reload would take up, and its warnings.
func (m *Manager) CheckReload(load func() (config.Config, fault.List, error)) (*config.Config, fault.List, error) {
	next, warnings, err := load()
	if err == nil {
		err = m.latest.Load().CheckReload(&next, m.addressing(&next))
	}
	return &next, warnings, err
}

// TrialOf is what the loop would want after a view, with a configuration and a stored state.
func TrialOf(v *subnet.View, c *config.Config, stored intent.State) subnet.Trial {
	file := c.Policy.Partitions
	if c.PartitionFile == "" {
		file = v.File
	}
	return subnet.Trial{
		Policy: &withAdded(withKept(c, v.Policy.Addressing(), file), stored.Partitions).Policy,
		File:   file, Intent: stored, AvoidThrottled: c.Health.AvoidThrottled,
		DropsVPorts: !c.Virtual.Serves(),
	}
}
