package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/recipes"
)

type exportFlags struct {
	out, format string
	sources     producerFlags
	options     evidence.ExportOptions
	about       evidence.Publication
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	f.options.Restage = recipes.Restage
	cmd := &cobra.Command{
		Use:   "export TARGET --out FILE.custody",
		Short: "Write a trial, its signatures and the journal as one file to publish",
		Long: `Verify a sealed trial and write it as a bundle, with its signatures and the
ledger's whole journal. The same three always give the same bytes. Every command
that reads a trial takes the bundle as it is. If TARGET is a claims file, the bundle
is a paper's: the claims, their values, and all their evidence.

It refuses while the plan, an output or an input seems to hold a secret, and names the
place. It says what else the bundle discloses.

With --with-inputs and --with-image, reproduce needs nothing else. --format
ro-crate writes a Process Run Crate: a zip file if --out ends in .zip, else a folder.`,
		Example: `  custody export t1 --out t1.custody
  custody export t1 --out t1.custody --with-inputs --with-image
  custody export claims.toml --out paper.custody
  custody export t1 --out t1.zip --format ro-crate --license CC-BY-4.0`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return usageError(cmd, err)
			}
			exported, err := a.export(args[0], &f)
			if err != nil {
				return err
			}
			for _, disclosed := range exported.Discloses {
				a.say("it discloses %s", disclosed)
			}
			for _, warning := range exported.Warnings {
				a.warn(warning)
			}
			if exported.Digest == "" {
				return a.printEither(exported, "wrote %s (%s)\n", exported.Path, byteSize(exported.Bytes))
			}
			return a.printEither(exported, "wrote %s (%s, %s)\n", exported.Path, byteSize(exported.Bytes), exported.Digest)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "the `FILE` to write")
	flags.StringVar(&f.format, "format", "bundle", "the `FORMAT`: bundle or ro-crate")
	flags.BoolVar(&f.options.WithInputs, "with-inputs", false, "add the plan's inputs")
	flags.BoolVar(&f.options.WithImage, "with-image", false, "add the plan's image, or the one that pack made")
	f.sources.addSources(flags)
	addAllowSecret(flags, &f.options.AllowSecrets)
	flags.StringVar(&f.about.License, "license", "", "the crate's licence, as an SPDX `ID` or a URL")
	flags.StringArrayVar(&f.about.Authors, "author", nil, "the `NAME` of one of the crate's authors")
	return cmd
}

func addAllowSecret(flags *pflag.FlagSet, allowed *[]string) {
	flags.StringArrayVar(allowed, "allow-secret", nil, "publish the file, variable or other place with this `NAME` or glob, although it seems to hold a secret")
}

func (f *exportFlags) check() error {
	switch {
	case f.out == "" || f.out == "-":
		return errors.New("--out must name a file")
	case f.format != "bundle" && f.format != "ro-crate":
		return fmt.Errorf("unknown format %q: choose bundle or ro-crate", f.format)
	case f.format == "bundle" && slices.Contains([]string{".zip", ".gz", ".tgz", ".zst", ".xz"}, strings.ToLower(filepath.Ext(f.out))):
		return errors.New("a bundle is a plain tar, so name it NAME.custody; --format ro-crate writes a .zip")
	case f.format == "bundle" && (f.about.License != "" || f.about.Authors != nil):
		return errors.New("--license and --author go with --format ro-crate")
	case f.sources.sources != nil && !f.options.WithInputs:
		return errors.New("--source goes with --with-inputs")
	}
	return nil
}

func (a *app) export(target string, f *exportFlags) (*evidence.Exported, error) {
	var err error
	if f.options.Sources, err = f.sources.namedSources(); err != nil {
		return nil, err
	}
	if f.options.WithInputs || f.options.WithImage {
		if f.options.Cache, err = a.cache(); err != nil {
			return nil, err
		}
	}
	if holdsClaims(target) {
		return a.exportPaper(target, f)
	}
	verified, err := a.verified(target)
	if err != nil {
		return nil, err
	}
	if f.format == "ro-crate" {
		return verified.ExportCrate(f.out, f.options, f.about)
	}
	return verified.Export(f.out, f.options)
}
