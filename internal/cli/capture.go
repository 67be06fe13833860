package cli

import (
	"errors"
	"fmt"
	"log/slog"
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
	// manager is nil until it has been made, which is after its port.
	manager atomic.Pointer[sm.Manager]
}

func (c *captureFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&c.path, "capture", "", "write every MAD to `FILE`, for tshark or Wireshark, with keys blanked")
	flags.BoolVar(&c.showKeys, "capture-keys", false, "leave M_Keys, SM_Keys and SA keys in the capture")
}

// wrap closes port if it fails.
func (c *captureFlags) wrap(port transport.Port, log *slog.Logger) (transport.Port, error) {
	if c.path == "" && c.showKeys {
		return nil, errors.Join(errors.New("--capture-keys needs --capture FILE"), port.Close())
	}
	if c.path == "" {
		return port, nil
	}
	file, err := capture.Create(c.path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--capture: %w", err), port.Close())
	}
	return capture.Wrap(port, file, capture.Options{ShowKeys: c.showKeys, Own: c.own, Log: log}), nil
}

func (c *captureFlags) own(index ib.PKeyIndex) capture.Own {
	own := capture.Own{PKey: ib.DefaultPKey}
	if manager := c.manager.Load(); manager != nil {
		if view := manager.View(); view != nil {
			port := view.Port(view.Local)
			if own.LID = port.Info.LID; int(index) < len(port.PKeys) {
				own.PKey = port.PKeys[index]
			}
		}
	}
	return own
}
