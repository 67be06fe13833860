// Package capture writes the MADs that pass a port to a pcap file that Wireshark decodes.
// The port never waits for the file: what the file cannot take in time is left out, and counted.
package capture

import (
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	// maxWaiting is the bytes of messages that may wait for the file.
	maxWaiting = 16 << 20
	// batchSize is about the most that one write takes.
	batchSize = 256 << 10
	// closeWait is how long Close waits for a slow file.
	closeWait = time.Second
)

// Own is the local end of a packet, which the port does not show.
type Own struct {
	LID  ib.LID
	PKey ib.PKey
}

// Options adjust a capture.
type Options struct {
	// ShowKeys leaves M_Keys, SM_Keys, SA keys and service keys in the file.
	ShowKeys bool
	// Own gives the port's LID, and the key at an index. Any goroutine calls it, and it must not block.
	Own func(ib.PKeyIndex) Own
	Log *slog.Logger
}

type port struct {
	transport.Port
	options Options
	// entries is drained by write, which ends when closing is closed, and then closes written.
	entries          chan *entry
	closing, written chan struct{}
	close            func()
	// waiting is the bytes in entries. skipped counts the messages left out since the last that was not, and lost all of them.
	waiting       atomic.Int64
	skipped, lost atomic.Uint64
	failed        atomic.Bool
}

// Wrap is inner, with all that it sends and receives copied to file. Closing it closes both.
func Wrap(inner transport.Port, file io.WriteCloser, options Options) transport.Port {
	p := &port{
		Port: inner, options: options, entries: make(chan *entry, maxWaiting/mad.Size), closing: make(chan struct{}), written: make(chan struct{}),
	}
	p.close = sync.OnceFunc(p.finish)
	go func() {
		defer close(p.written)
		err := p.write(file)
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
		if err != nil {
			p.failed.Store(true)
			options.Log.Error("the capture has ended: "+err.Error(), fault.CaptureLoss.Attr())
		}
	}()
	return p
}

// Send notes the packet first, so that it comes before its answer.
func (p *port) Send(packet transport.Packet) error {
	p.note(&packet, true)
	return p.Port.Send(packet)
}

func (p *port) Receive() (transport.Packet, error) {
	packet, err := p.Port.Receive()
	if err == nil && !packet.Undelivered {
		p.note(&packet, false)
	}
	return packet, err
}

func (p *port) Close() error {
	defer p.close()
	return p.Port.Close()
}

func (p *port) finish() {
	close(p.closing)
	select {
	case <-p.written:
	case <-time.After(closeWait):
		p.options.Log.Warn("the capture file is too slow, and lacks its end", fault.CaptureLoss.Attr())
	}
	if lost := p.lost.Load(); lost > 0 {
		p.options.Log.Warn("the capture has gaps", "messages", lost, fault.CaptureLoss.Attr())
	}
}

func (p *port) note(packet *transport.Packet, sent bool) {
	if p.failed.Load() {
		return
	}
	size := max(len(packet.MAD), mad.Size)
	if p.waiting.Add(int64(size)) > maxWaiting {
		p.waiting.Add(-int64(size))
		p.skipped.Add(1)
		p.lost.Add(1)
		return
	}
	e := &entry{
		at: time.Now(), message: make([]byte, size), length: len(packet.MAD),
		peer: packet.Peer, sent: sent, own: p.options.Own(packet.Peer.PKeyIndex), lost: p.skipped.Swap(0),
	}
	copy(e.message, packet.MAD)
	// There is room: the channel holds as many of the smallest entries as may wait.
	p.entries <- e
}

// write flushes whenever it has caught up, so that the file can be followed.
func (p *port) write(file io.Writer) error {
	batch, size := fileHeader(), int64(0)
	for {
		n, err := file.Write(batch)
		if err != nil {
			// tshark complains of a file that ends within a record.
			if f, ok := file.(interface{ Truncate(int64) error }); ok && size > 0 {
				_ = f.Truncate(size + int64(n-n%recordSize))
			}
			return err
		}
		size += int64(n)
		select {
		case e := <-p.entries:
			batch = p.encode(batch[:0], e)
		case <-p.closing:
			if batch = batch[:0]; len(p.entries) == 0 {
				return nil
			}
		}
		for len(batch) < batchSize && len(p.entries) > 0 {
			batch = p.encode(batch, <-p.entries)
		}
	}
}

func (p *port) encode(batch []byte, e *entry) []byte {
	p.waiting.Add(-int64(len(e.message)))
	if !p.options.ShowKeys {
		blankKeys(e.message)
	}
	return e.appendTo(batch)
}
