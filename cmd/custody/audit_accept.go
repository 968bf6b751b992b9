package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/recipes/audit"
)

func (a *app) acceptCommand() *cobra.Command {
	var acceptance audit.Acceptance
	var file string
	cmd := &cobra.Command{
		Use:   "accept TARGET FINDING --reason TEXT --expires DAY --accepted FILE",
		Short: "Accept a finding's risk until a day, or until its file changes",
		Long: `Add an entry to your file of accepted risks. FINDING is an ID from the audit, or FILE:LINE.
Later audits apply the file with --accepted. It must lie outside the audited repository.`,
		Example: `  custody audit accept pr-7 app.py:12 --reason "Only staff reach it" --expires 2030-06-30 --accepted ../accepted.toml`,
		Args:    takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return usageError(cmd, errors.New("--accepted is missing"))
			}
			if err := evidence.CheckOutside(file); err != nil {
				return err
			}
			trial, err := a.verifiedAudit(args[0])
			if err != nil {
				return err
			}
			acceptance.Finding = args[1]
			entry, err := audit.Accept(trial.Result, acceptance, file)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]string{"status": "accepted", "path": file, "entry": entry})
			}
			a.say("added to %s:", file)
			_, err = fmt.Fprint(a.stdout, safeLines(entry))
			return err
		},
	}
	cmd.Flags().StringVar(&acceptance.Reason, "reason", "", "the `TEXT` that says why")
	cmd.Flags().StringVar(&acceptance.Expires, "expires", "", "the last day on which it holds, as `YYYY-MM-DD`")
	cmd.Flags().StringVar(&file, "accepted", "", "the TOML `FILE` to add to")
	return cmd
}
