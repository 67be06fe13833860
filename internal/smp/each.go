package smp

import "cmp"

// Each is Stream for a caller that goes on afterwards. start calls done when its request
// has finished, and then gets the first error once all have. An error stops no other item.
func Each[T any](items []T, start func(item T, done func(error)), then func(error)) {
	if len(items) == 0 {
		then(nil)
		return
	}
	var first error
	left := len(items)
	Stream(items, func(item T, next func()) {
		start(item, func(err error) {
			first = cmp.Or(first, err)
			if left--; left == 0 {
				then(first)
			}
			next()
		})
	})
}
