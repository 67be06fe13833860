package wire

import (
	"math/rand/v2"
	"testing"

	"weft/internal/mad"
)

func TestPathsAreCodedAsPackageMADCodesThem(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for range 1000 {
		var record, again [valueSize]byte
		_, _ = random.Read(record[:58])
		record[44] &^= 0x70
		var want mad.PathRecord
		if err := mad.Decode(&want, record[:]); err != nil {
			t.Fatal(err)
		}
		if got := decodePath(&record); got != want {
			t.Fatalf("%x is read as %+v, want %+v", record, got, want)
		}
		if encodePath(&want, &again); again != record {
			t.Fatalf("%x is written as %x", record, again)
		}
	}
}
