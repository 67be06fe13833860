package operate

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/api/verify"
	"weft/internal/cabling"
	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// restFactor times what a comparison took passes before the next, so that a flapping fabric costs a tenth of a core.
const restFactor = 9

// planCheck compares the fabric with the configuration's cabling plan, on a goroutine that lasts only while there is work.
type planCheck struct {
	// asked counts the changes that the goroutine has not caught up with. It runs while that is not zero.
	asked atomic.Int64
	// alarms is nil until there has been a plan.
	alarms atomic.Pointer[[]fault.Standing]

	// mu guards the rest, and is held for a whole comparison.
	mu sync.Mutex
	// plan is the last good one.
	plan *cabling.Plan
	// settings and fabric are what answer and err were made of.
	settings *config.Config
	fabric   *fabric.Snapshot
	answer   api.Cabling
	err      error
	log      *fault.Log
}

// Wiring implements api.Backend.
func (b *Backend) Wiring() (api.Wiring, error) {
	s, err := b.inspect()
	if err != nil {
		return api.Wiring{}, err
	}
	return s.Wiring(), nil
}

// Cabling implements api.Backend.
func (b *Backend) Cabling() (api.Cabling, error) {
	if b.Manager.Settings().Cabling.File == "" {
		return api.Cabling{}, errNoPlan
	}
	return b.checkPlan()
}

var errNoPlan = api.Errorf(api.Conflict, "no cabling plan is given: name one, as in weft verify PLAN, or start the daemon with --plan FILE")

// wakePlanCheck never waits, as the manager's loop calls it.
func (b *Backend) wakePlanCheck() {
	c := &b.plan
	if b.Manager.Settings().Cabling.File == "" && len(c.standing()) == 0 || c.asked.Add(1) > 1 {
		return
	}
	go func() {
		for {
			served, began := c.asked.Load(), time.Now()
			// The alarms tell of any error.
			_, _ = b.checkPlan()
			time.Sleep(restFactor * time.Since(began))
			if c.asked.Add(-served) == 0 {
				return
			}
		}
	}()
}

func (c *planCheck) standing() []fault.Standing {
	if alarms := c.alarms.Load(); alarms != nil {
		return *alarms
	}
	return nil
}

// currentPlanAlarms waits for a comparison with the latest view.
func (b *Backend) currentPlanAlarms() []fault.Standing {
	// The alarms tell of any error.
	_, _ = b.Cabling()
	return b.plan.standing()
}

// checkPlan compares unless nothing has changed. While the fabric cannot be seen, the last findings stand.
func (b *Backend) checkPlan() (api.Cabling, error) {
	c := &b.plan
	c.mu.Lock()
	defer c.mu.Unlock()
	settings, view := b.Manager.Settings(), b.Manager.Seen()
	given := &settings.Cabling
	if given.Problem == "" || c.plan != nil && c.plan.Source != given.File {
		c.plan = given.Plan
	}
	switch {
	case given.File == "":
		c.settings, c.answer, c.err = nil, api.Cabling{}, errNoPlan
	case c.plan == nil:
		c.settings, c.answer, c.err = nil, api.Cabling{}, api.Errorf(api.Conflict, "%s", given.Problem)
	case view == nil:
		return api.Cabling{}, b.noView()
	case c.settings == settings && c.fabric == view.Snapshot:
		return c.answer, c.err
	default:
		c.settings, c.fabric = settings, view.Snapshot
		c.answer, c.err = verify.Compare(c.plan, new((&inspect.Subnet{View: view, Names: settings.NodeNames}).Wiring()), cabling.Auto)
		if c.err != nil {
			c.err = api.Errorf(api.Conflict, "%s", ib.Printable(c.err.Error()))
		} else if given.Problem != "" {
			c.answer.Notes = append(c.answer.Notes, "This goes by the last good plan, as "+given.Problem+".")
		}
	}
	problem := given.Problem
	if c.plan != nil && c.err != nil {
		problem = cmp.Or(problem, c.err.Error())
	}
	b.raisePlanAlarms(problem, problem != given.Problem)
	return c.answer, c.err
}
