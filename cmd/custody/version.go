package main

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/custody/custody/capture"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print custody's version and platform",
		Example: "  custody version --json",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			about := map[string]string{"version": capture.Version(), "go": runtime.Version(), "platform": platform}
			return a.printEither(about, "custody %s (%s, %s)\n", capture.Version(), runtime.Version(), platform)
		},
	}
}

// manCommand serves `make dist` and packagers.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIR",
		Short:   "Write a manual page for each command",
		Example: "  custody man /usr/local/share/man/man1",
		Hidden:  true,
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "custody " + capture.Version()}, args[0])
		},
	}
}
