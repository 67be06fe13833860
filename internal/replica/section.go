package replica

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"
)

// The limits on what a peer may offer. A full subnet's model is about a tenth of each.
const (
	maxBlob    = 1 << 20
	maxParts   = 1 << 17
	maxSection = 256 << 20
	// maxText bounds what a section of text unpacks to.
	maxText = 512 << 20
)

const (
	// refsPerList and linesPerPart are averages. Content decides where each ends, so a small change leaves the others as they were.
	refsPerList, linesPerPart = 32, 128
	// longestPart ends one of text that no line has ended.
	longestPart = 64 << 10
)

// ID names a blob by its content.
type ID [12]byte

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return errDamaged
	}
	_, err := hex.Decode(id[:], text)
	return err
}

// Ref is a blob's ID, and its size as it travels.
type Ref struct {
	ID   ID
	Size uint32
}

const refSize = len(ID{}) + 4

func (r Ref) append(to []byte) []byte {
	return binary.BigEndian.AppendUint32(append(to, r.ID[:]...), r.Size)
}

func parseRef(b []byte) Ref { return Ref{ID(b[:len(ID{})]), binary.BigEndian.Uint32(b[len(ID{}):])} }

func idOf(content []byte) ID {
	sum := sha256.Sum256(content)
	return ID(sum[:len(ID{})])
}

// Part is a piece of a section, packed.
type Part struct {
	id     ID
	packed []byte
}

func (p Part) ref() Ref { return Ref{p.id, uint32(len(p.packed))} }

var packers = sync.Pool{New: func() any {
	// The level is a valid one.
	w, _ := flate.NewWriter(nil, flate.BestSpeed)
	return w
}}

// NewPart packs some content of at most 1 MiB.
func NewPart(content []byte) Part {
	var packed bytes.Buffer
	w := packers.Get().(*flate.Writer)
	defer packers.Put(w)
	w.Reset(&packed)
	// A buffer takes every write.
	_, _ = w.Write(content)
	_ = w.Close()
	return Part{idOf(content), bytes.Clone(packed.Bytes())}
}

var errDamaged = errors.New("a part of the copy is damaged")

// unpacker is used again, as making one costs more than a part does.
type unpacker struct{ reader io.ReadCloser }

func (u *unpacker) unpack(id ID, packed []byte) ([]byte, error) {
	if u.reader == nil {
		u.reader = flate.NewReader(nil)
	}
	if err := u.reader.(flate.Resetter).Reset(bytes.NewReader(packed), nil); err != nil {
		return nil, errDamaged
	}
	content, err := io.ReadAll(io.LimitReader(u.reader, maxBlob+1))
	if err != nil || len(content) > maxBlob || idOf(content) != id {
		return nil, errDamaged
	}
	return content, nil
}

// Section is one kind of state, in parts. Its top blob lists blobs that list the parts. It never changes.
type Section struct {
	top   Ref
	parts []ID
	blobs map[ID][]byte
}

// Ref is the same for a section and its copy. It is zero for nil.
func (s *Section) Ref() Ref {
	if s == nil {
		return Ref{}
	}
	return s.top
}

// NewSection has the parts in that order.
func NewSection(parts []Part) *Section {
	s := &Section{blobs: make(map[ID][]byte, len(parts))}
	add := func(to []byte, p Part) []byte {
		s.blobs[p.id] = p.packed
		return p.ref().append(to)
	}
	var top, list []byte
	for i, p := range parts {
		if s.parts, list = append(s.parts, p.id), add(list, p); p.id[0]%refsPerList == 0 || len(list) >= longestPart || i == len(parts)-1 {
			top, list = add(top, NewPart(list)), nil
		}
	}
	s.top = parseRef(add(nil, NewPart(top)))
	return s
}

// NewText is a section of lines. It packs only the parts that earlier, which may be nil, does not have.
func NewText(text []byte, earlier *Section) *Section {
	var parts []Part
	first, at := 0, 0
	for line := range bytes.Lines(text) {
		if at += len(line); len(line) > 1 && crc32.ChecksumIEEE(line)%linesPerPart == 0 || at-first >= longestPart || at == len(text) {
			for content := range slices.Chunk(text[first:at], maxBlob) {
				part := Part{id: idOf(content)}
				if part.packed = earlier.blob(part.id); part.packed == nil {
					part = NewPart(content)
				}
				parts = append(parts, part)
			}
			first = at
		}
	}
	return NewSection(parts)
}

func (s *Section) blob(id ID) []byte {
	if s == nil {
		return nil
	}
	return s.blobs[id]
}

// Each unpacks the parts in turn, until take fails.
func (s *Section) Each(take func(content []byte) error) error {
	var u unpacker
	total := 0
	for _, id := range s.parts {
		content, err := u.unpack(id, s.blobs[id])
		if total += len(content); err == nil && total > maxText {
			err = errors.New("the copy unpacks to over 512 MiB")
		}
		if err == nil {
			err = take(content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Text is all parts together.
func (s *Section) Text() ([]byte, error) { return s.TextUpTo(maxText) }

// TextUpTo is Text for a section that has to be smaller, as a few bytes can unpack to many.
func (s *Section) TextUpTo(limit int) (text []byte, err error) {
	err = s.Each(func(content []byte) error {
		if len(text)+len(content) > limit {
			return fmt.Errorf("the copy unpacks to over %d MiB", limit>>20)
		}
		text = append(text, content...)
		return nil
	})
	return text, err
}
