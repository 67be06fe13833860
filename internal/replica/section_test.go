package replica

import (
	"bytes"
	"slices"
	"testing"

	"weft/test/expect"
)

func TestTextReadsBack(t *testing.T) {
	for name, text := range map[string][]byte{
		"nothing":            nil,
		"no line end":        []byte("a\nb"),
		"empty lines":        bytes.Repeat([]byte("\n"), 3*longestPart),
		"many lines":         lines(1, 10_000),
		"a line over a blob": slices.Concat(lines(1, 10), make([]byte, 2*maxBlob+1), lines(2, 10)),
	} {
		s := NewText(text, nil)
		if !bytes.Equal(textOf(t, s), text) {
			t.Errorf("%s: the text differs", name)
		}
		if ref := s.Ref(); ref == (Ref{}) || ref != NewText(text, s).Ref() || ref == NewText(append(text, 'x'), s).Ref() {
			t.Errorf("%s: the Ref does not go by the content", name)
		}
	}
}

func TestANewLineLeavesTheOtherBlobs(t *testing.T) {
	text := lines(1, 10_000)
	old := NewText(text, nil)
	for at := 0; at <= len(text); at += 17 * 1000 {
		changed := 0
		for id := range NewText(slices.Concat(text[:at], lines(uint64(2+at), 1), text[at:]), old).blobs {
			if old.blob(id) == nil {
				changed++
			}
		}
		// The line may split a part, and that a list. The top changes too.
		if changed < 3 || changed > 6 {
			t.Errorf("a line at %d changes %d blobs of %d", at, changed, len(old.blobs))
		}
	}
}

func TestAPartThatIsNotWhatItsIDSaysIsRefused(t *testing.T) {
	good := NewPart(lines(1, 10))
	for _, bad := range []Part{
		{good.id, NewPart(lines(2, 10)).packed}, {good.id, good.packed[:len(good.packed)/2]}, {good.id, nil}, NewPart(make([]byte, maxBlob+1)),
	} {
		_, err := NewSection([]Part{bad}).Text()
		expect.Error(t, err, "damaged")
	}
}

func TestUnpackingEndsAtTheLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it unpacks 512 MiB")
	}
	taken := 0
	err := NewSection(slices.Repeat([]Part{NewPart(make([]byte, maxBlob))}, 2*maxText/maxBlob)).Each(func(content []byte) error {
		taken += len(content)
		return nil
	})
	if expect.Error(t, err, "over 512 MiB"); taken != maxText {
		t.Errorf("%d bytes were taken", taken)
	}
}
