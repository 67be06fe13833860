package operate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"weft/internal/api"
	"weft/internal/cabling"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
)

const (
	// maxPlanAlarms is how many findings have an alarm of their own. One more stands for the rest.
	maxPlanAlarms = 15
	// maxCablesInAlarm lets an alarm spell out a swap.
	maxCablesInAlarm = 2
)

// raisePlanAlarms brings status, events and the log up to date. isNews is false for a problem that the configuration has logged.
func (b *Backend) raisePlanAlarms(problem string, isNews bool) {
	c, since := &b.plan, map[fault.Key]time.Time{}
	was := c.standing()
	for _, alarm := range was {
		since[alarm.Key()] = alarm.Since
	}
	logged := miscablings(withoutDisabled(c.answer.Findings, b.Manager.Intent()), since)
	all := logged
	if problem != "" {
		if all = append(all, fault.Fault{Code: fault.PlanFile, Text: problem}); isNews {
			logged = all
		}
	}
	if c.log == nil {
		c.log = fault.NewLog(b.Manager.Log)
	}
	c.log.Update(logged)
	now := make([]fault.Standing, len(all))
	for i, f := range all {
		began, lasts := since[f.Key()]
		if delete(since, f.Key()); !lasts {
			began = time.Now()
			b.history.log.Post(api.Event{Kind: "alarm", Code: string(f.Code), Warning: true, Text: f.Text})
		}
		now[i] = fault.Standing{Fault: f, Since: began}
	}
	for _, alarm := range was {
		if _, isOver := since[alarm.Key()]; isOver {
			b.history.log.Post(api.Event{Kind: "cleared", Code: string(alarm.Code), Text: "no longer so: " + alarm.Text})
		}
	}
	if len(was) > 0 && len(now) == 0 && c.plan != nil {
		b.Manager.Log.Info("no alarm about the cabling is left", "plan", c.answer.Plan)
	}
	c.alarms.Store(&now)
}

// withoutDisabled leaves out the cables that are missing only because they are disabled.
func withoutDisabled(findings []api.Miscabling, state intent.State) []api.Miscabling {
	isFault := func(cable api.WrongCable) bool {
		if cable.Got != nil || cable.Want == nil {
			return true
		}
		_, disabled := state.DisabledLink(placeOfEnd(cable.At), placeOfEnd(*cable.Want))
		return !disabled
	}
	return slices.DeleteFunc(slices.Clone(findings), func(finding api.Miscabling) bool {
		return finding.Kind == string(cabling.MissingCable) && !slices.ContainsFunc(finding.Cables, isFault)
	})
}

// miscablings keeps each alarm that stands for as long as its finding does, so that none is called cleared only to make room.
func miscablings(findings []api.Miscabling, standing map[fault.Key]time.Time) fault.List {
	var old, fresh fault.List
	for _, finding := range findings {
		// A host that is switched off is listed, and is no alarm.
		if finding.Kind == string(cabling.MissingHost) {
			continue
		}
		f := fault.Fault{Code: fault.Miscabled, Text: finding.Text}
		if n := len(finding.Cables); n <= maxCablesInAlarm && n > 0 && finding.Cables[0].Text != finding.Text {
			var cables []string
			for _, cable := range finding.Cables {
				cables = append(cables, cable.Text)
			}
			f.Text += ": " + strings.Join(cables, "; ")
		}
		// weft doctor finds these by itself, and tells by the port that they are the same.
		if kind := cabling.Kind(finding.Kind); len(finding.Cables) > 0 && (kind == cabling.MissingSwitch || kind == cabling.MissingCable || kind == cabling.Slow) {
			f.At = ib.NodePort(placeOfEnd(finding.Cables[0].At))
		}
		if _, stands := standing[f.Key()]; stands {
			old = append(old, f)
		} else {
			fresh = append(fresh, f)
		}
	}
	all := slices.Concat(old, fresh)
	if len(all) > maxPlanAlarms {
		all = append(all[:maxPlanAlarms], fault.Fault{Code: fault.Miscabled, Subject: "more", Text: fmt.Sprintf("the cabling has %d findings in all; weft verify lists them", len(all))})
	}
	return all
}
