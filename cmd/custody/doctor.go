package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// diagnosis is what one transport enforces here, or why it does not work.
type diagnosis struct {
	Transport string         `json:"transport"`
	Available bool           `json:"available"`
	Guards    []ledger.Guard `json:"guards"`
	Problem   string         `json:"problem,omitzero"`
}

func (a *app) doctorCommand() *cobra.Command {
	var image, only string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Probe what this machine can enforce, and say how to get the rest",
		Long: `Start a container on each transport and probe every guard from inside, as a run does.
Without --image, Docker and Podman are given an empty image of 2 KiB, which they keep.
It exits 0 whatever it finds, unless the one --transport asked for does not work.`,
		Example: "  custody doctor\n  custody doctor --transport docker --image gcc",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			cache, err := a.cache()
			if err != nil {
				return err
			}
			names := transports
			if only != "" {
				names = []string{only}
			}
			// A probe that is cancelled removes its container and its folders.
			ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
			defer release()
			context.AfterFunc(ctx, release) // a second Ctrl-C need not wait for that
			var all []diagnosis
			for _, name := range names {
				guards, err := capture.Probe(ctx, cache, name, image)
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				d := diagnosis{Transport: name, Available: err == nil, Guards: guards}
				if err != nil {
					d.Problem = err.Error()
				}
				all = append(all, d)
			}
			if a.json {
				err = a.printJSON(map[string]any{"transports": all})
			} else {
				a.printDiagnoses(all)
			}
			if only != "" && !all[0].Available {
				return cmp.Or(err, error(exitRefused))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&image, "image", record.Host, "probe in the image `REF`")
	cmd.Flags().StringVar(&only, "transport", "", "probe only the transport `T`")
	return cmd
}

func (a *app) printDiagnoses(all []diagnosis) {
	rows := [][]string{{"GUARD", "REQUESTED"}}
	limitsAreWeak := false
	for _, d := range all {
		if d.Available {
			rows[0] = append(rows[0], d.Transport)
		}
		for i, guard := range d.Guards {
			if i+1 == len(rows) {
				rows = append(rows, []string{guard.Name, guard.Requested})
			}
			rows[i+1] = append(rows[i+1], guard.Enforced)
			isLimit := slices.Contains([]string{"cpus", "memory", "processes"}, guard.Name)
			limitsAreWeak = limitsAreWeak || (isLimit && d.Transport != "process" && slices.Contains([]string{"none", "sampled"}, guard.Enforced))
		}
	}
	if len(rows) > 1 {
		a.table(rows)
	}
	if limitsAreWeak {
		a.printf("\nExact resource limits need a cgroup of your own. With cgroup v1 that takes root. With v2:\n" +
			"  systemd-run --user --scope -p Delegate=yes custody ...\n")
	}
	for _, d := range all {
		if !d.Available {
			a.printf("\n%s is not available:\n", d.Transport)
			a.printIndented(d.Problem)
		}
	}
}
