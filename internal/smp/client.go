// Package smp gets and sets devices' attributes over directed routes.
package smp

import (
	"context"
	"time"

	"weft/internal/mad"
	"weft/internal/transport"
)

// Client queues requests, and runs them side by side in Wait. One goroutine
// owns it. Callbacks run inside Wait, one at a time. They may queue more, and must not block.
//
// A callback's error is nil, a mad.Status from a device that refused, or one
// that leaves it unknown whether the request arrived. Only on success is the
// attribute overwritten, with the device's answer.
type Client struct {
	requester *transport.Requester
	counts    Counts
	keys      keyChooser
	detours   detours
	// spare is the last request that has finished.
	spare *request
}

// Counts are totals of requests, not counting repeats.
type Counts struct{ Gets, Sets int }

// Since is the requests made after the earlier counts were taken.
func (c Counts) Since(earlier Counts) Counts {
	return Counts{Gets: c.Gets - earlier.Gets, Sets: c.Sets - earlier.Sets}
}

// NewClient sends through requester.
func NewClient(requester *transport.Requester) *Client {
	c := &Client{requester: requester}
	requester.TraceWith(c.traceOverdue)
	return c
}

// Counts is how many requests were queued so far.
func (c *Client) Counts() Counts { return c.counts }

// Get reads an attribute from the far end of route.
func (c *Client) Get(route mad.Route, modifier uint32, attr mad.Attribute, done func(error)) {
	c.counts.Gets++
	c.overAnyRoute(request{route: route, method: mad.MethodGet, modifier: modifier, attr: attr, done: done})
}

// Ask is a Get that carries data, which the answer replaces.
func (c *Client) Ask(route mad.Route, modifier uint32, data *mad.SMData, done func(error)) {
	c.counts.Gets++
	c.overAnyRoute(request{route: route, method: mad.MethodGet, modifier: modifier, attr: data, hasData: true, done: done})
}

// Set writes an attribute.
func (c *Client) Set(route mad.Route, modifier uint32, attr mad.Attribute, done func(error)) {
	c.counts.Sets++
	c.overAnyRoute(request{route: route, method: mad.MethodSet, modifier: modifier, attr: attr, done: done})
}

// Wait returns when nothing is left to do, or with ctx's error.
func (c *Client) Wait(ctx context.Context) error { return c.requester.Wait(ctx) }

// WaitLonger is Wait for requests that a device may take up to timeout to answer.
func (c *Client) WaitLonger(ctx context.Context, timeout time.Duration) error {
	return c.requester.WaitLonger(ctx, timeout)
}

// streamDepth is enough requests to keep one agent busy.
const streamDepth = 4

// Stream starts one request for each item, a few at a time, so that a table of
// hundreds of blocks on thousands of switches is never all in memory. start
// calls next when its request has finished.
func Stream[T any](items []T, start func(item T, next func())) { stream(items, streamDepth, start) }

// StreamWide is Stream for items that are each another device's, and so fills the window.
func StreamWide[T any](items []T, start func(item T, next func())) {
	stream(items, transport.MaxInFlight, start)
}

func stream[T any](items []T, depth int, start func(item T, next func())) {
	var next func()
	next = func() {
		if len(items) > 0 {
			item := items[0]
			items = items[1:]
			start(item, next)
		}
	}
	for range depth {
		next()
	}
}
