package smp

type detours struct{}

// overAnyRoute sends a request, by another route if its own does not answer.
func (c *Client) overAnyRoute(r request) { c.withAnyKey(r) }
