package operate

import (
	"cmp"
	"fmt"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
)

// flagsAfter lays those of a request, which has been checked, over a partition's.
// A default is not stored, so that a state stays in the oldest format that can hold it.
func flagsAfter(was, asked intent.Flags, hasSL bool) intent.Flags {
	was.MTU, was.Rate = cmp.Or(asked.MTU, was.MTU), cmp.Or(asked.Rate, was.Rate)
	if hasSL {
		was.SL = asked.SL
	}
	return partition.WithoutDefaults(was)
}

// notesOnFlags says what has changed, and which of the flags that were asked for have no effect.
func (o *outcome) notesOnFlags(asked *api.PartitionChange) (notes []string) {
	p := o.applied.Policy.Partitions.Find(o.key)
	if p == nil {
		return nil
	}
	now, file := flagsOf(p), flagsOf(o.applied.File.Find(o.key))
	if was := flagsOf(o.earlier.Policy.Partitions.Find(o.key)); was != nil && *was != *now {
		note := "The partition now has " + now.String()
		if was.MTU != 0 && now.MTU != 0 {
			note += ", and its members are told to join again"
		}
		notes = append(notes, note)
	}
	switch {
	case asked.MTU == 0 && asked.Gbps == 0:
	case now.MTU == 0:
		notes = append(notes, "The MTU and rate are those of the IPoIB broadcast group, and have no effect until the partition has IPoIB")
	case cmp.Or(asked.MTU, now.MTU) != now.MTU || cmp.Or(asked.Gbps, now.Gbps) != now.Gbps:
		notes = append(notes, fmt.Sprintf("The broadcast group keeps %d bytes and %g Gb/s, by %s", now.MTU, now.Gbps, o.backend.origin(o.applied)))
	}
	switch {
	case asked.SL == nil || *asked.SL == now.SL:
	case !o.applied.Policy.QoS:
		notes = append(notes, fmt.Sprintf("SL %d has no effect while QoS is off, so the partition uses SL 0: turn QoS on with -Q", *asked.SL))
	case file != nil:
		notes = append(notes, fmt.Sprintf("The partition keeps SL %d, by %s", now.SL, o.backend.origin(o.applied)))
	default:
		notes = append(notes, fmt.Sprintf("The partition has SL %d, by a rule of the QoS policy", now.SL))
	}
	var unfit []ib.GUID
	for guid := range o.step.After.Partitions[o.key].Members {
		if id := o.applied.EndpointByGUID(guid).Port; id != fabric.NoPort && (o.applied.Rate(id).Mbps() < p.Flags().Rate.Mbps() || o.applied.Port(id).MTUCap() < p.Flags().MTU) {
			unfit = append(unfit, guid)
		}
	}
	if len(unfit) > 0 {
		notes = append(notes, "Refused by the broadcast group, having a slower link or a smaller MTU: "+o.someOf(intent.Union(unfit)))
	}
	return notes
}
