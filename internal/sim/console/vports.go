package console

import (
	"maps"
	"math"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/sim"
)

func (a *arguments) vportIndex() ib.VPortIndex {
	return ib.VPortIndex(a.number("a vport's index", math.MaxUint16))
}

func (c *Console) vportUp(args *arguments) action {
	t := args.port()
	function := sim.VPort{Index: args.vportIndex(), GUID: ib.GUID(args.number("a GUID", math.MaxUint64))}
	if function.Shared = args.more(); function.Shared {
		if word := args.word("shared"); !strings.EqualFold(word, "shared") {
			args.fail("expected shared or nothing, not %q", word)
		}
	}
	return func() error { return c.network.VPortUp(t.node, t.port, function) }
}

func (c *Console) vportDown(args *arguments) action {
	t, index := args.port(), args.vportIndex()
	return func() error { return c.network.VPortDown(t.node, t.port, index) }
}

// traitWords has a word that sets nothing, by which a port goes back to having no trait.
func traitWords(t *sim.VPortTraits) map[string]*bool {
	return map[string]*bool{
		"plain": new(bool), "general-info": &t.ByGeneralInfo, "cleared-by-one": &t.ClearedByOne, "traps-once": &t.TrapsOnce,
		"flags-own-sets": &t.FlagsOwnSets, "generic-traps": &t.GenericTraps, "through-armed": &t.ThroughArmed,
		"activate-vport0": &t.ActivateVPort0, "shared-pkeys": &t.SharedPKeys, "needs-union": &t.NeedsUnion,
		"hidden-until-active": &t.HiddenUntilActive, "reset-disables": &t.LinkResetDisables, "reset-clears": &t.LinkResetClears,
		"disable-keeps": &t.DisableKeepsActive, "low-index": &t.LowIndex, "low-index-refuses": &t.LowIndexRefuses,
		"breaks-link": &t.BreaksLink, "breaks-vport0": &t.BreaksVPort0,
	}
}

func (c *Console) virtualization(args *arguments) action {
	t, word := args.port(), args.word("on or off")
	on := strings.EqualFold(word, "on")
	if !on && !strings.EqualFold(word, "off") {
		args.fail("expected on or off, not %q", word)
	}
	var traits sim.VPortTraits
	words, hasTraits := traitWords(&traits), args.more()
	for args.more() {
		word = args.word("a trait")
		if trait := words[strings.ToLower(word)]; trait != nil {
			*trait = true
		} else {
			args.fail("expected one of %s, not %q", strings.Join(slices.Sorted(maps.Keys(words)), ", "), word)
		}
	}
	return func() error {
		if hasTraits {
			if err := c.network.SetVPortTraits(t.node, t.port, traits); err != nil {
				return err
			}
		}
		return c.network.EnableVirtualization(t.node, t.port, on)
	}
}

func (c *Console) dumpVPorts(v *sim.VirtualState) {
	if v == nil {
		return
	}
	settings, words := []string{map[bool]string{true: "on", false: "off"}[v.Enabled]}, traitWords(&v.VPortTraits)
	for _, word := range slices.Sorted(maps.Keys(words)) {
		if *words[word] {
			settings = append(settings, word)
		}
	}
	c.say("#\tvirtualization %s, capacity %d top %d", strings.Join(settings, " "), v.Capacity, v.Top)
	for _, vp := range v.VPorts {
		if !vp.Up {
			continue
		}
		kind := "lid"
		if vp.Shared {
			kind = "shared lid"
		}
		c.say("#\tvport %d guid %x %s %d %v pkeys %v", vp.Index, uint64(vp.GUID), kind, vp.LID, vp.State, vp.PKeys)
	}
}
