package store_test

import (
	"maps"
	"testing"

	"weft/internal/smp/mkey"
	"weft/internal/store"
)

func FuzzSharedKeys(f *testing.F) {
	f.Add(store.FormatSharedKeys(mkey.Keys{1: {Key: 2}, 3: {Key: 4, Next: 5}}))
	f.Fuzz(func(t *testing.T, text []byte) {
		keys, err := store.ParseSharedKeys(text)
		if err != nil {
			return
		}
		if back, err := store.ParseSharedKeys(store.FormatSharedKeys(keys)); err != nil || !maps.Equal(back, keys) {
			t.Errorf("%d keys came back as %d, %v", len(keys), len(back), err)
		}
	})
}
