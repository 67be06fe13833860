package etcd

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// maxText bounds what a value unpacks to.
const maxText = 32 << 20

// document is one key of etcd, whose value is compressed text. It is replaced
// whole, and only if nobody else has done so since it was read.
type document[T any] struct {
	key    string
	parse  func([]byte) (T, error)
	format func(T) ([]byte, error)
	// value is as of revision, which is zero while etcd has no such key. It stays if the key goes.
	value    T
	revision int64
}

// read fetches the value only if it has changed.
func (d *document[T]) read(ctx context.Context, kv clientv3.KV) error {
	answer, err := kv.Txn(ctx).If(d.unchanged()).Else(clientv3.OpGet(d.key)).Commit()
	if err != nil || answer.Succeeded {
		return err
	}
	found := answer.Responses[0].GetResponseRange().GetKvs()
	if len(found) == 0 {
		d.revision = 0
		return nil
	}
	text, err := unpack(found[0].Value)
	if err != nil {
		return fmt.Errorf("%s: it is damaged: %w", d.key, err)
	}
	value, err := d.parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", d.key, err)
	}
	d.value, d.revision = value, found[0].ModRevision
	return nil
}

func (d *document[T]) unchanged() clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(d.key), "=", d.revision)
}

// write reports false if the key has changed since it was read.
func (d *document[T]) write(ctx context.Context, kv clientv3.KV, value T) (written bool, err error) {
	text, err := d.format(value)
	if err != nil {
		return false, err
	}
	answer, err := kv.Txn(ctx).If(d.unchanged()).Then(clientv3.OpPut(d.key, pack(text))).Commit()
	if err != nil || !answer.Succeeded {
		return false, err
	}
	d.value, d.revision = value, answer.Header.Revision
	return true, nil
}

func pack(text []byte) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	// A buffer takes every write.
	_, _ = w.Write(text)
	_ = w.Close()
	return packed.String()
}

func unpack(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, maxText+1))
	if len(text) > maxText {
		return nil, errors.New("it unpacks to over 32 MiB")
	}
	return text, err
}
