package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/store/etcd"
)

const stateFolderHelp = "$OSM_CACHE_DIR, or else " + store.DefaultState

// storeFlag is empty for the local folder.
type storeFlag string

func (f *storeFlag) register(flags *pflag.FlagSet) {
	flags.StringVar((*string)(f), "store", "",
		"share the API's partitions, drains and M_Keys with other managers at `URL`, etcd://HOST:PORT[,...][/PREFIX] or etcds:// (default: the state folder)")
}

// open gives options their stores. release is for when the manager has ended.
func (f storeFlag) open(ctx context.Context, folder store.Dir, options *sm.Options) (release func(), err error) {
	if f == "" {
		options.Intents = folder
		return func() {}, nil
	}
	address, err := etcd.ParseAddress(string(f), os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("--store: %w", err)
	}
	shared := etcd.Open(ctx, address, folder, options.Log)
	options.Intents, options.SharedKeys = shared, shared
	return shared.Close, nil
}
