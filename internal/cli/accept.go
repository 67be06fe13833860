package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
	"weft/internal/ib"
)

func newAcceptCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "accept [SWITCH:PORT]",
		Short: "Let in a device that was seen to copy a GUID, or list those",
		Long: `A device that has claimed another's GUID stays out for as long as it claims that GUID at that switch port.
This lets it in, with the LID and the partitions of the GUID. It is refused while the other device is on the fabric.
Without a name, it lists the ports.`,
		Args: takes(0, 1),
		ValidArgsFunction: completeFrom("copies", 1, func(copies []api.Copy) (words []string) {
			for _, c := range copies {
				words = append(words, ib.Printable(fmt.Sprintf("%s:%d", c.Node, c.Port)))
			}
			return words
		}),
	}, func(c call) error {
		if c.arg() == "" {
			_, err := ask(c, "copies", nil, show.Copies)
			return err
		}
		accepted, err := client.Delete[[]api.Copy](c.ctx, c.manager, "copies/"+client.Segment(c.arg()))
		return report(c, accepted, err, show.Accept)
	})
}
