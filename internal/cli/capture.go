package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"weft/internal/ib"
	"weft/internal/sm"
	"weft/internal/transport"
	"weft/internal/transport/capture"
)

type captureFlags struct {
	path     string
	showKeys bool
}

func (c *captureFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.path, "capture", "", "write every MAD to `FILE`, for tshark or Wireshark, with keys blanked")
	flags.BoolVar(&c.showKeys, "capture-keys", false, "leave M_Keys, SM_Keys and SA keys in the capture")
}

func (c *captureFlags) check() error {
	if c.path == "" && c.showKeys {
		return errors.New("--capture-keys needs --capture FILE")
	}
	return nil
}

// wrap closes port if it fails. A port that is one of all has its GUID given, for the name of its file. manager is made after its port.
func (c *captureFlags) wrap(port transport.Port, guid ib.GUID, manager *atomic.Pointer[sm.Manager], log *slog.Logger) (transport.Port, error) {
	if c.path == "" {
		return port, nil
	}
	path := c.path
	if extension := filepath.Ext(path); guid != 0 {
		path = strings.TrimSuffix(path, extension) + "-" + guid.String() + extension
	}
	file, err := capture.Create(path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--capture: %w", err), port.Close())
	}
	own := func(index ib.PKeyIndex) capture.Own { return ownAddress(manager.Load(), index) }
	return capture.Wrap(port, file, capture.Options{ShowKeys: c.showKeys, Own: own, Log: log}), nil
}

func ownAddress(manager *sm.Manager, index ib.PKeyIndex) capture.Own {
	own := capture.Own{PKey: ib.DefaultPKey}
	if manager != nil {
		if view := manager.Seen(); view != nil {
			port := view.Port(view.Local)
			if own.LID = port.Info.LID; int(index) < len(port.PKeys) {
				own.PKey = port.PKeys[index]
			}
		}
	}
	return own
}
