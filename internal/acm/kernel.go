package acm

import (
	"context"
	"io"
	"sync"
	"time"

	"weft/internal/acm/wire"
)

const (
	// kernelPatience is well inside the 2 s after which the kernel gives up on its own. The lookup goes on, for the next time.
	kernelPatience = time.Second
	// maxKernelQueries bounds those that wait for the SA. Further ones are declined.
	maxKernelQueries = 4096
	// maxKernelMessage is twenty times a query.
	maxKernelMessage = 4096
)

// ServeKernel answers the kernel's path queries until the socket fails, or is closed as ctx ends. One Read or Write moves one message.
func (s *Service) ServeKernel(ctx context.Context, socket io.ReadWriteCloser) error {
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	var queries sync.WaitGroup
	defer queries.Wait()
	buffer, room := make([]byte, maxKernelMessage), make(chan struct{}, maxKernelQueries)
	// The kernel asks the SA itself if a reply is lost.
	reply := func(message []byte) { _, _ = socket.Write(message) }
	for {
		n, err := socket.Read(buffer)
		if err != nil {
			return err
		}
		switch q, ok := wire.ParseKernel(buffer[:n]); {
		case !ok:
		case !q.Understood || len(room) == cap(room):
			reply(q.Decline())
		default:
			room <- struct{}{}
			queries.Go(func() {
				reply(s.answerKernel(ctx, &q))
				<-room
			})
		}
	}
}

// answerKernel counts what it declines as no data and not as an error, since the kernel then asks the SA.
func (s *Service) answerKernel(ctx context.Context, q *wire.KernelQuery) []byte {
	ctx, cancel := context.WithTimeout(ctx, kernelPatience)
	defer cancel()
	onPort := func(e *endpoint) bool { return e.isOn(q.Device, q.Port) }
	r := s.view.Load().resolvePath(ctx, &q.Path, patience{}, onPort)
	if r.status == wire.BadSource {
		r = s.lookAgain(ctx).resolvePath(ctx, &q.Path, patience{}, onPort)
	}
	defer s.count(&r)
	if r.status != wire.OK {
		s.options.Log.Debug("declined to the kernel", "dgid", q.Path.DGID, "pkey", q.Path.PKey, "status", r.status)
		r.status = wire.NoData
		return q.Decline()
	}
	return q.Answer(&r.path)
}
