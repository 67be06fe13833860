package cli

import (
	"io"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
	"weft/internal/watch"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is wrong with the fabric, and what to do",
		Long: "Say what is wrong with the fabric: one finding for each cause, the gravest first, and what to do about it.\n" +
			"It asks a running weft, or with none looks once by itself, beside any manager and with Gets only.\nThe exit status is 2 if there are findings.",
		Args: takes(0, 0),
	}
	all := cmd.Flags().Bool("all", false, "list every finding and detail, and not only the first of each kind")
	return lookingCommandBy(watch.Rules{Brief: true, Once: true}, cmd, func(c call) error {
		// A weft that cannot look has still to say why, and that may be the finding.
		if err := c.refresh(); err != nil && !isBlind(c) {
			return err
		}
		diagnosis, err := client.Post[api.Diagnosis](c.ctx, c.manager, "doctor", api.Done{})
		if err = report(c, diagnosis, err, func(w io.Writer, d api.Diagnosis) { show.Diagnosis(w, d, *all) }); err == nil && len(diagnosis.Findings) > 0 {
			return badNews
		}
		return err
	})
}

func isBlind(c call) bool {
	status, err := client.Get[api.Status](c.ctx, c.manager, "status", nil)
	return err == nil && !status.HasView
}
