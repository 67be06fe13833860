//go:build !linux

package acm

import "context"

func (*conversation) runDirectly(context.Context) bool { return false }
