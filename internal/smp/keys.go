package smp

type keyChooser struct{}

// withAnyKey sends a request on its route, with each key that the port at the far end may have.
func (c *Client) withAnyKey(r request) { c.requester.Submit(&r) }
