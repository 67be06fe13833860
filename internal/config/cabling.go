package config

import (
	"fmt"
	"os"

	"weft/internal/cabling"
	"weft/internal/fault"
	"weft/internal/ib"
)

// Cabling is the plan that the fabric is compared with.
type Cabling struct {
	// File is empty for none.
	File string
	// Plan is nil if Problem says why it cannot be used.
	Plan    *cabling.Plan
	Problem string
}

var cablingOptions = []Option{{
	Name: "cabling_plan", Flag: "plan", IsOwnFlag: true, IsExtra: true, Help: "raise an alarm where the cabling differs from the topology or CSV in `FILE`",
	set: text(func(c *Config) *string { return &c.Cabling.File }),
}}

// loadCabling only warns, as a plan is no reason to leave a subnet down.
func (c *Config) loadCabling(warnings *fault.List) {
	given := &c.Cabling
	if given.File == "" {
		return
	}
	var err error
	// A pipe would hold up the start, and be empty at a reload.
	if info, statErr := os.Stat(given.File); statErr == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: not a regular file", given.File)
	} else {
		given.Plan, err = cabling.Load(given.File)
	}
	if err != nil {
		given.Problem = ib.Printable("the cabling plan cannot be used: " + err.Error())
		warnings.Add(fault.PlanFile, "%s", given.Problem)
		return
	}
	c.sources.read = append(c.sources.read, FileRead{given.File, "cabling_plan"})
}
