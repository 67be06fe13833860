package capture_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/internal/transport/capture"
	"weft/test/rig"
)

const secret = 0x5ec2e75ec2e75ec2

var secretBytes = binary.BigEndian.AppendUint64(nil, secret)

// echo receives what was last sent.
type echo struct{ last transport.Packet }

func (e *echo) Send(p transport.Packet) error      { e.last = p; return nil }
func (e *echo) Receive() (transport.Packet, error) { return e.last, nil }
func (e *echo) Close() error                       { return nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wrap(file io.WriteCloser, showKeys bool, log io.Writer) transport.Port {
	return capture.Wrap(&echo{}, file, capture.Options{
		ShowKeys: showKeys, Log: slog.New(slog.NewTextHandler(log, nil)),
		Own: func(ib.PKeyIndex) capture.Own { return capture.Own{LID: 7, PKey: 0x8005} },
	})
}

// record sends and receives each packet, and returns the file's name.
func record(t *testing.T, showKeys bool, packets ...transport.Packet) string {
	path := filepath.Join(t.TempDir(), "mads.pcap")
	file, err := capture.Create(path)
	must(t, err)
	port := wrap(file, showKeys, t.Output())
	for _, p := range packets {
		before := bytes.Clone(p.MAD)
		must(t, port.Send(p))
		received, err := port.Receive()
		if must(t, err); !bytes.Equal(received.MAD, before) {
			t.Error("the packet itself was changed")
		}
	}
	must(t, port.Close())
	return path
}

func smp(method mad.Method, payload mad.Attribute) transport.Packet {
	p := mad.NewDirectedSMP("\x01", method, payload.ID(), 0)
	p.MKey = secret
	mad.Encode(payload, p.Data[:])
	return transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&p)}
}

// table is an SA message with count copies of a record.
func table(method mad.Method, record mad.Attribute, count int) transport.Packet {
	stride := (mad.SizeOf(record) + 7) / 8 * 8
	h := mad.SAHeader{Key: secret, Header: mad.Header{BaseVersion: 1, Class: mad.ClassSA, ClassVersion: 2, Method: method, Attr: record.ID()}}
	if count > 1 {
		h.RecordWords, h.RMPP = uint16(stride/8), mad.RMPP{Version: 1, Type: mad.RMPPTypeData, Flags: mad.RMPPActive}
	}
	message := make([]byte, mad.SAHeaderSize+count*stride)
	mad.Encode(&h, message)
	for i := range count {
		mad.Encode(record, message[mad.SAHeaderSize+i*stride:])
	}
	return transport.Packet{Peer: transport.Address{LID: 9, QP: ib.QP1, SL: 3}, MAD: message}
}

func TestKeysAreBlankedAndNothingElse(t *testing.T) {
	trap := mad.Notice{Generic: true, Trap: mad.TrapBadMKey}
	copy(trap.Details[14:], secretBytes)
	service := mad.ServiceRecord{ServiceID: 5, Key: [16]byte(bytes.Repeat(secretBytes, 2))}
	port, manager := mad.PortInfo{MKey: secret, Prefix: ib.DefaultPrefix}, mad.SMInfo{GUID: 3, Key: secret, Activity: 1 << 31}
	congestion := make([]byte, mad.Size)
	mad.Encode(&mad.CongestionHeader{Header: mad.Header{Class: mad.ClassCongestion, Attr: mad.AttrCongestionKeyInfo}, Key: secret}, congestion)
	mad.Encode(&mad.CongestionKeyInfo{Key: secret, Protected: true}, congestion[mad.CongestionDataOffset:])
	for name, p := range map[string]transport.Packet{
		"vendor key": {MAD: slices.Concat(mad.Marshal(&mad.Header{Class: mad.ClassVendor}), secretBytes, make([]byte, mad.Size-mad.VendorDataOffset))},
		"CC_Key":     {MAD: congestion},
		"PortInfo":   smp(mad.MethodSet, &port), "SMInfo": smp(mad.MethodGetResp, &manager), "trap": smp(mad.MethodTrap, &trap),
		"report":   table(mad.MethodReport, &trap, 1),
		"query":    table(mad.MethodGet, &mad.PortInfoRecord{Info: port}, 1),
		"ports":    table(mad.MethodGetTableResp, &mad.PortInfoRecord{LID: 1, Info: port}, 30),
		"managers": table(mad.MethodGetTableResp, &mad.SMInfoRecord{LID: 1, Info: manager}, 30),
		"services": table(mad.MethodGetTableResp, &service, 30),
	} {
		keyless := p
		keyless.MAD = bytes.ReplaceAll(p.MAD, secretBytes, make([]byte, 8))
		blanked, want, shown := packetsOf(t, record(t, false, p)), packetsOf(t, record(t, true, keyless)), packetsOf(t, record(t, true, p))
		if diff := cmp.Diff(want, blanked); diff != "" || !bytes.Contains(shown, secretBytes) {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

const fileHeader, recordSize, timesSize = 24, 322, 24

// packetsOf leaves out the times.
func packetsOf(t *testing.T, path string) (packets []byte) {
	b, err := os.ReadFile(path)
	must(t, err)
	for b = b[fileHeader:]; len(b) > 0; b = b[recordSize:] {
		packets = append(packets, b[timesSize:recordSize]...)
	}
	return packets
}

func TestTsharkDecodes(t *testing.T) {
	rig.Need(t, "tshark")
	path := record(t, false, smp(mad.MethodSet, &mad.PortInfo{MKey: secret, LID: 0x44}), table(mad.MethodGetTableResp, &mad.PortInfoRecord{}, 6))
	args := []string{"-r", path, "-T", "fields", "-E", "separator=,"}
	for _, field := range strings.Fields("lrh.vl lrh.sl lrh.slid lrh.dlid bth.p_key mad.mgmtclass rmpp.segmentnumber rmpp.payloadlength") {
		args = append(args, "-e", "infiniband."+field)
	}
	output, err := exec.Command("tshark", append(args, "-e", "_ws.malformed")...).Output()
	must(t, err)
	want := `0x0f,0,65535,65535,65535,0x81,,,
0x0f,0,65535,65535,65535,0x81,,,
0x00,3,7,9,32773,0x03,0x00000001,0x000001ec,
0x00,3,7,9,32773,0x03,0x00000002,0x00000000,
0x00,3,7,9,32773,0x03,0x00000003,0x00000034,
0x00,3,9,7,32773,0x03,0x00000001,0x000001ec,
0x00,3,9,7,32773,0x03,0x00000002,0x00000000,
0x00,3,9,7,32773,0x03,0x00000003,0x00000034,
`
	if diff := cmp.Diff(want, string(output)); diff != "" {
		t.Error(diff)
	}
}

func TestTheFileIsPrivate(t *testing.T) {
	dir := t.TempDir()
	old, linked, link := filepath.Join(dir, "old"), filepath.Join(dir, "linked"), filepath.Join(dir, "link")
	must(t, errors.Join(os.WriteFile(old, []byte("x"), 0o644), os.WriteFile(linked, []byte("x"), 0o644), os.Symlink(linked, link)))
	for _, path := range []string{filepath.Join(dir, "new"), old, link} {
		file, err := capture.Create(path)
		must(t, err)
		must(t, file.Close())
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || info.Size() != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	pipe := filepath.Join(dir, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	if _, err := capture.Create(pipe); err == nil || !strings.Contains(err.Error(), "nobody reads") {
		t.Errorf("a pipe without a reader: %v", err)
	}
}

// disk takes nothing until it is ready, and no more than its room.
type disk struct {
	bytes.Buffer
	ready chan struct{}
	room  int
}

func (d *disk) Write(b []byte) (int, error) {
	if <-d.ready; len(b) > d.room-d.Len() {
		n, _ := d.Buffer.Write(b[:d.room-d.Len()])
		return n, syscall.ENOSPC
	}
	return d.Buffer.Write(b)
}

func (d *disk) Truncate(size int64) error { d.Buffer.Truncate(int(size)); return nil }
func (d *disk) Close() error              { return nil }

func TestASlowFileLeavesGapsAndDelaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		file := &disk{ready: make(chan struct{}), room: 1 << 30}
		port := wrap(file, false, &log)
		for range 20 {
			must(t, port.Send(transport.Packet{MAD: make([]byte, 1<<20)}))
		}
		close(file.ready)
		synctest.Wait()
		must(t, port.Send(smp(mad.MethodGet, &mad.NodeInfo{})))
		must(t, port.Close())
		const lossOffset = 28
		last := file.Bytes()[file.Len()-recordSize:]
		if lost := binary.BigEndian.Uint16(last[lossOffset:]); lost != 4 || !strings.Contains(log.String(), "messages=4") {
			t.Errorf("the last record says %d lost; the log: %s", lost, &log)
		}
	})
}

func TestAStuckFileDoesNotHoldUpTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		file := &disk{ready: make(chan struct{}), room: 1 << 30}
		defer close(file.ready)
		if must(t, wrap(file, false, &log).Close()); !strings.Contains(log.String(), "too slow") {
			t.Errorf("the log: %s", &log)
		}
	})
}

func TestAFullDiskEndsTheCaptureAtAWholeRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		file := &disk{ready: make(chan struct{}), room: 1000}
		close(file.ready)
		port := wrap(file, false, &log)
		for range 10 {
			must(t, port.Send(smp(mad.MethodGet, &mad.NodeInfo{})))
			synctest.Wait()
		}
		must(t, port.Close())
		if file.Len() != fileHeader+3*recordSize || strings.Count(log.String(), "no space left") != 1 {
			t.Errorf("%d bytes; the log: %s", file.Len(), &log)
		}
	})
}

func FuzzAnyMessageMakesWholeRecords(f *testing.F) {
	f.Add([]byte{})
	f.Add(smp(mad.MethodTrap, &mad.Notice{}).MAD[:70])
	f.Add(table(mad.MethodGetTableResp, &mad.Notice{}, 9).MAD[:443])
	f.Add(table(mad.MethodGetTableResp, &mad.ServiceRecord{}, 2).MAD[:30])
	f.Fuzz(func(t *testing.T, message []byte) {
		file := &disk{ready: make(chan struct{}), room: 1 << 30}
		close(file.ready)
		port := wrap(file, false, t.Output())
		must(t, port.Send(transport.Packet{MAD: message}))
		if must(t, port.Close()); file.Len() == fileHeader || file.Len()%recordSize != fileHeader {
			t.Errorf("the file has %d bytes", file.Len())
		}
	})
}
