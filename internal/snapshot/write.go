package snapshot

import (
	"bufio"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"weft/internal/ib"
)

// Version is that of the format. A reader refuses a later one.
const Version = 1

// magic starts the first line.
const magic = "weft snapshot"

// The words for a question without an answer, and for no data.
const silent, noData = "silent", "-"

var typeNames = map[ib.NodeType]string{ib.Adapter: "adapter", ib.Switch: "switch", ib.Router: "router"}

// Write compresses the snapshot into w. It never writes a key.
func (s *Snapshot) Write(w io.Writer) error {
	if answers, silences := s.Count(); answers+silences > MaxAnswers {
		return fmt.Errorf("the fabric gave %d answers, and a snapshot holds at most %d", answers+silences, MaxAnswers)
	}
	packed := gzip.NewWriter(w)
	out, keys := bufio.NewWriterSize(packed, 1<<16), newBlanker()
	fmt.Fprintf(out, "%s %d\ntaken %s\nby %s\n", magic, Version, s.Taken.UTC().Format(time.RFC3339), ib.Printable(s.By))
	if s.Anonymised {
		fmt.Fprintln(out, "anonymised")
	}
	fmt.Fprintf(out, "local %d\n", s.LocalPort)
	for i := range s.Devices {
		s.Devices[i].write(out, i, keys)
	}
	fmt.Fprintln(out, "end")
	return errors.Join(out.Flush(), packed.Close())
}

func (d *Device) write(out *bufio.Writer, index int, keys *blanker) {
	info, description := d.Identity()
	fmt.Fprintf(out, "device %d %s %d # %v %q\n", index, typeNames[d.Type], len(d.Peers)-1, info.NodeGUID, description.String())
	for port, peer := range d.Peers {
		if peer.Port != 0 {
			fmt.Fprintf(out, "link %d %d %d\n", port, peer.Device, peer.Port)
		}
	}
	for _, q := range d.Questions() {
		if !mayBeWritten(q) {
			continue
		}
		fmt.Fprintf(out, "get %d %02x %04x %x %s ", q.Agent, uint8(q.Class), uint16(q.Attr), q.Modifier, hexOf(q.Data))
		if a := keys.blank(q, d.Answers[q]); a.Silent {
			fmt.Fprintln(out, silent)
		} else {
			fmt.Fprintf(out, "%x %s\n", uint16(a.Status), hexOf(a.Data))
		}
	}
}

func hexOf(data string) string {
	if data == "" {
		return noData
	}
	return hex.EncodeToString([]byte(data))
}
