package cli

import (
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newGroupsCommand() *cobra.Command {
	return managerCommand(&cobra.Command{
		Use:   "groups [MGID]",
		Short: "List the multicast groups, or one's members",
		Args:  takes(0, 1),
	}, func(c call) error {
		groups, err := client.Get[[]api.Group](c.ctx, c.manager, "groups", nil)
		if err != nil || c.arg() == "" {
			return report(c, groups, err, show.Groups)
		}
		wanted, err := netip.ParseAddr(c.arg())
		if err != nil {
			return fmt.Errorf("%q is not an MGID, such as ff12:401b:ffff::ffff:ffff", c.arg())
		}
		for _, group := range groups {
			if mgid, _ := netip.ParseAddr(group.MGID); mgid == wanted {
				return report(c, []api.Group{group}, nil, show.GroupMembers)
			}
		}
		return fmt.Errorf("there is no group %s", wanted)
	})
}
