package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
	"weft/internal/api/verify"
	"weft/internal/cabling"
)

var scopes = []string{string(cabling.Auto), string(cabling.Whole), string(cabling.Part)}

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [PLAN]",
		Short: "Compare the cabling with a plan",
		Long: `Compare the cabling with a plan: a topology file, a shape, or a spreadsheet's CSV with a row
for each cable, such as L2:2,H9. Without PLAN, the plan is that of --plan in 'weft run' or
'weft watch'. With no weft running, it looks by itself, with Gets only.

The exit status is 0 if the cabling matches, and 2 with findings.`,
		Args: takes(0, 1), ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep the list current, until interrupted")
	scope := cmd.Flags().String("scope", string(cabling.Auto), "whether the plan is for the `whole` fabric or a part; auto goes by how many cables it has")
	completeFlag(cmd, "scope", cobra.FixedCompletions(scopes, cobra.ShellCompDirectiveNoFileComp))
	var plan *cabling.Plan
	// A slip in the plan is told before the fabric is looked at.
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case !slices.Contains(scopes, *scope):
			return fmt.Errorf("--scope is auto, whole or part, not %q", *scope)
		case len(args) > 0:
			plan, err = cabling.Load(args[0])
		case cmd.Flag("scope").Changed:
			err = errors.New("--scope needs a PLAN")
		}
		return err
	}
	return lookingCommand(cmd, func(c call) error {
		compare := func() (api.Cabling, error) {
			if plan == nil {
				return client.Get[api.Cabling](c.ctx, c.manager, "cabling", nil)
			}
			wiring, err := client.Get[api.Wiring](c.ctx, c.manager, "wiring", nil)
			if err != nil {
				return api.Cabling{}, err
			}
			return verify.Compare(plan, &wiring, cabling.Scope(*scope))
		}
		if err := c.refresh(); err != nil {
			return err
		}
		answer, err := compare()
		if err == nil && *follow {
			answer, err = followCabling(c, newCablingScreen(c, cmd.OutOrStdout()), answer, compare)
		} else {
			err = report(c, answer, err, show.Cabling)
		}
		if err == nil && len(answer.Findings) > 0 {
			return badNews
		}
		return err
	})
}
