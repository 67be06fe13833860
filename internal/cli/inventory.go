package cli

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/show"
)

func newInventoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inventory [NODE[:PORT]]",
		Short: "Show firmware, cables and bit error rates",
		Long: "Show each device's model, firmware, PSID and uptime, and each cable end's vendor, part, serial, length, " +
			"temperature, optical power and bit error rates. It sends only Gets, and only to NVIDIA's chips. " +
			"With --outliers it exits 2 if there are any.\n\n" + naming,
		Args: takes(0, 1), ValidArgsFunction: completeNodes(1),
	}
	outliers := cmd.Flags().Bool("outliers", false, "only what is over a limit, or far from its like")
	firmware := cmd.Flags().Bool("firmware", false, "leave the cables unread, which is much quicker")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV")
	format := cmd.Flags().String("format", "table", "print `FORMAT`: table, csv or json")
	completeFlag(cmd, "format", cobra.FixedCompletions([]string{"table", "csv", "json"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *format != "table" && *format != "csv" && *format != "json" {
			return fmt.Errorf("--format: expected table, csv or json, not %q", *format)
		}
		return nil
	}
	lookingCommand(cmd, func(c call) error {
		all, err := readInventory(c, url.Values{"node": {c.arg()}, "outliers": {strconv.FormatBool(*outliers)}, "firmware": {strconv.FormatBool(*firmware)}})
		if err != nil {
			return err
		}
		forPeople, forSheets := show.Inventory, show.InventoryCSV
		if *outliers {
			forPeople, forSheets = show.Outliers, show.OutliersCSV
		}
		if c.json = c.json || *format == "json"; *asCSV || *format == "csv" {
			err = forSheets(c.out, all)
		} else {
			err = report(c, all, nil, forPeople)
		}
		switch {
		case err != nil || !*outliers:
			return err
		case len(all.Outliers) > 0:
			return badNews
		case all.Firmware.Known == 0:
			return errors.New("no device could be read, so nothing was compared")
		}
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "format")
	return cmd
}

// readInventory asks until every device has been read. The manager answers within seconds with what it has so far.
func readInventory(c call, query url.Values) (api.Inventory, error) {
	for {
		all, err := client.Get[api.Inventory](c.ctx, c.manager, "inventory", query)
		if err != nil || all.Pending == 0 {
			return all, err
		}
		fmt.Fprintf(c.stderr, "weft: %d devices are still to be read\n", all.Pending)
	}
}
