package share

import (
	"context"
	"net/http"
	"time"
)

// lastWords is how long a request that was ended may take to say so.
const lastWords = time.Second

type clientKey struct{}

// WithClient says whose share a request counts against.
func WithClient(ctx context.Context, client string) context.Context {
	return context.WithValue(ctx, clientKey{}, client)
}

// Client is "" on a listener that does not tell clients apart.
func Client(ctx context.Context) string {
	client, _ := ctx.Value(clientKey{}).(string)
	return client
}

// Serve runs a request in one of the places, and reports false if it gets none. If it is evicted, its context ends.
func (p *Places) Serve(w http.ResponseWriter, r *http.Request, serve func(*http.Request)) bool {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	leave, ok := p.Take(Client(ctx), cancel)
	if !ok {
		return false
	}
	defer leave()

	// A context does not reach a handler that waits for a slow client.
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		// These fail only for a writer that has no deadlines.
		control := http.NewResponseController(w)
		if r.ContentLength != 0 {
			_ = control.SetReadDeadline(time.Now())
		}
		_ = control.SetWriteDeadline(time.Now().Add(lastWords))
	})
	defer func() {
		// The writer may not be used once the handler has returned.
		if !stop() {
			<-interrupted
		}
	}()
	serve(r.WithContext(ctx))
	return true
}
