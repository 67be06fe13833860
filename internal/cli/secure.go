package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"weft/internal/cli/secure"
	"weft/internal/config"
	"weft/internal/store"
)

func newSecureCommand() *cobra.Command {
	var request config.Securing
	cmd := &cobra.Command{
		Use:   "secure FILE",
		Short: "Write an options file with fresh secrets, for untrusted tenants",
		Long: `Write this host's options to FILE, with fresh secrets, an M_Key for each port, and the SA's
enhanced trust model. Only its owner can read it. Every other line is kept, and so are the
site's own protection level, lease and limits.

It sends nothing to the fabric. It says how to put the file in force, and how the stock tools
get the keys. To rotate the secrets, run it again.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("expected the FILE to write, such as /etc/opensm/opensm.conf with --force")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flag("level").Changed && (request.Level < 1 || request.Level > 3) {
				return fmt.Errorf("--level: expected 1, 2 or 3, not %d; at level 0 any host can read the keys", request.Level)
			}
			request.Target = args[0]
			secured, err := config.Secure(request)
			if err != nil {
				return err
			}
			return secure.Explain(cmd.OutOrStdout(), request.Target, &secured, store.FoldersFrom(os.Getenv).State)
		},
	}
	cmd.Flags().StringVarP(&request.Source, "config", "F", "", "keep the options of `SOURCE` (default: FILE if it exists, or opensm.conf in /etc/opensm or /etc/rdma)")
	cmd.Flags().BoolVar(&request.Replace, "force", false, "replace FILE if it exists")
	cmd.Flags().Uint8Var(&request.Level, "level", 0, "the M_Keys' protection `LEVEL`: 1 lets hosts read the fabric; 2 does not, but keeps moved cables down (default: the site's, or 1)")
	return cmd
}
