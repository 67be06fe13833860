package mad

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// twoCodecs is a format with a move beside its list of fields.
type twoCodecs[T any] interface {
	*T
	Format
	fields(c cursor) cursor
}

// checkCodecsAgree spoils each value that it has decoded, so that it is too wide for its fields.
func checkCodecsAgree[T comparable, P twoCodecs[T]](t *testing.T, spoil func(P)) {
	t.Helper()
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		var fast, plain T
		wire := make([]byte, SizeOf(P(&fast)))
		_, _ = random.Read(wire)
		P(&plain).fields(cursor{buf: wire, mode: decoding})
		if err := Decode(P(&fast), wire); err != nil || fast != plain || !bytes.Equal(Marshal(P(&fast)), wire) {
			t.Fatalf("%x gives %+v and %+v, and back %x: %v", wire, fast, plain, Marshal(P(&fast)), err)
		}
		spoil(&fast)
		if P(&fast).fields(cursor{buf: wire, mode: encoding}); !bytes.Equal(Marshal(P(&fast)), wire) {
			t.Fatalf("%+v gives %x and %x", fast, Marshal(P(&fast)), wire)
		}
	}
}

func TestMovesAgreeWithTheListsOfFields(t *testing.T) {
	checkCodecsAgree(t, func(h *SAHeader) { h.RMPP.Flags, h.RMPP.ResponseTime = ^h.RMPP.Flags, ^h.RMPP.ResponseTime })
	checkCodecsAgree(t, func(r *PathRecord) {
		r.reserved, r.FlowLabel, r.NumPaths, r.QoSClass, r.SL = ^r.reserved, ^r.FlowLabel, ^r.NumPaths, ^r.QoSClass, ^r.SL
		r.MTU, r.Rate, r.Lifetime = ^r.MTU, ^r.Rate, ^r.Lifetime
	})
}
