package plan

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"weft/internal/ib"
)

type keys = []ib.PKey

func TestArrange(t *testing.T) {
	const def = ib.DefaultPKey
	for name, c := range map[string]struct{ held, former, wanted, want keys }{
		"new keys follow the default":          {keys{def, 0, 0, 0}, nil, keys{def, 1, 2}, keys{def, 1, 2, 0}},
		"keys stay where they are":             {keys{def, 0, 2, 1}, nil, keys{def, 1, 2}, keys{def, 0, 2, 1}},
		"also when their membership changes":   {keys{def, 0, 2, 0}, nil, keys{0x7fff, 0x8002}, keys{0x7fff, 0, 0x8002, 0}},
		"an index freed now is not reused":     {keys{def, 1, 0, 0}, nil, keys{def, 2}, keys{def, 0, 2, 0}},
		"nor one freed earlier":                {keys{def, 0, 0, 0}, keys{def, 1, 2, 0}, keys{def, 3}, keys{def, 0, 0, 3}},
		"nor a hole that another manager left": {keys{def, 0, 2, 0}, nil, keys{def, 2, 3}, keys{def, 0, 2, 3}},
		"until there is no other":              {keys{def, 1, 0, 3}, keys{def, 1, 2, 3}, keys{def, 3, 4}, keys{def, 0, 4, 3}},
		"a key returns to its index":           {keys{def, 0, 0, 0}, keys{def, 1, 2, 0}, keys{def, 2}, keys{def, 0, 2, 0}},
		"indx0 moves the default":              {keys{def, 1, 0, 0}, nil, keys{2, def, 1}, keys{2, 1, def, 0}},
		"a full table keeps the default":       {keys{def, 1}, nil, keys{2, 1, def}, keys{2, def}},
		"a full table keeps its keys":          {keys{def, 5}, nil, keys{def, 1, 5}, keys{def, 5}},
	} {
		if got := arrange(c.held, c.former, nil, c.wanted); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestArrangeGrantsOnlyWhatIsWantedAndIsStable(t *testing.T) {
	key := rapid.SampledFrom(keys{1, 2, 3, 4, 0x8001, 0x8002, 0x8003, 0x8004, 0x7fff, 0xffff})
	entry := rapid.OneOf(key, rapid.SampledFrom(keys{0, 0x8000}))
	rapid.Check(t, func(t *rapid.T) {
		held := rapid.SliceOfN(entry, 1, 10).Draw(t, "held")
		former := rapid.SliceOfN(entry, len(held), len(held)).Draw(t, "former")
		wanted := rapid.SliceOfNDistinct(key, 1, 8, rapid.ID).Draw(t, "wanted")
		common := rapid.SliceOfN(entry, 0, 12).Draw(t, "common")
		table := arrange(held, former, common, wanted)
		granted := slices.DeleteFunc(slices.Clone(table), func(k ib.PKey) bool { return k == 0 })
		for i, k := range granted {
			if !slices.Contains(wanted, k) || slices.Index(granted, k) != i {
				t.Fatalf("%v has %v", table, k)
			}
		}
		hasDefault := func(list keys) bool { return slices.ContainsFunc(list, ib.DefaultPKey.SamePartition) }
		if len(granted) != min(len(wanted), len(held)) || hasDefault(wanted) != hasDefault(table) {
			t.Fatalf("%v lacks a key", table)
		}
		if again := arrange(table, held, common, wanted); !slices.Equal(again, table) {
			t.Fatalf("%v became %v", table, again)
		}
	})
}
