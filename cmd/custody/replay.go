package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
)

func (a *app) replayCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "replay TARGET --out DIR",
		Short: "Verify a trial, then write its output files again, byte for byte",
		Long: `Verify a trial, by its folder or ID, or a bundle, and write its files from the record:
each case's as ROLE/CASE/PATH, tools' versions, or an audit's reports. Streams too long for
a row, and what an interrupted run had printed, go under _streams. Nothing runs.`,
		Example: "  custody replay t1 --out replayed",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return usageError(cmd, errors.New("--out is missing"))
			}
			verified, err := a.verified(args[0])
			if err == nil {
				err = evidence.CheckOutside(out, verified.Source.Path)
			}
			if err != nil {
				return err
			}
			if err := a.replay(verified, args[0], out); err != nil {
				return err
			}
			a.printFindingsOf(verified.Result)
			return a.printResult(verified.Result)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `DIR` to write to")
	return cmd
}

func (a *app) replay(verified *evidence.Verified, target, out string) error {
	if len(verified.Outputs) > 0 {
		if err := a.writeOutputs(out, verified.Result); err != nil {
			return err
		}
	}
	written, err := verified.WriteFiles(out)
	if err != nil {
		return err
	}
	if len(verified.Outputs) == 0 && written == (evidence.WrittenFiles{}) {
		return fmt.Errorf("%s verifies, and holds no output files; `custody show --rows` prints its records", target)
	}
	if written.Files > 0 {
		a.say("wrote the cases' %d output files under %s", written.Files, filepath.Join(out, "ROLE", "CASE"))
	}
	if written.Streams > 0 {
		a.say("wrote %d long or interrupted streams under %s", written.Streams, filepath.Join(out, "_streams"))
	}
	if written.DigestOnly > 0 {
		a.warn(fmt.Sprintf("%d files or streams were kept only by their digests, so they cannot be written", written.DigestOnly))
	}
	return nil
}
