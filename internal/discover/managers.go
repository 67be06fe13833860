package discover

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/mad"
	"weft/internal/smp"
)

// Manager is another subnet manager on the fabric.
type Manager struct {
	Port fabric.PortID
	Info mad.SMInfo
}

// Managers asks each other port that has IsSM set about its manager. A port
// that does not answer has none: the bit can outlive the program.
func Managers(ctx context.Context, client *smp.Client, f *fabric.Fabric) ([]Manager, error) {
	var managers []Manager
	for id, p := range f.AllPorts() {
		if id == f.Local || !p.IsEnd || !p.Info.CapMask.Has(mad.CapIsSM) {
			continue
		}
		info := new(mad.SMInfo)
		ask(client, p.Route, 0, info, func(err error) {
			if err == nil {
				managers = append(managers, Manager{id, *info})
			}
		})
	}
	err := client.Wait(ctx)
	return managers, err
}
