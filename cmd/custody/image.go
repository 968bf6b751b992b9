package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/image"
)

func (a *app) imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "image",
		Short:   "Pull, import, list and prune the runtime images in the cache",
		Example: "  custody image pull debian:12\n  custody image import gcc.tar --name gcc\n  custody image list",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.imagePullCommand(), a.imageImportCommand(), a.imageSaveCommand(), a.imageListCommand(), a.imageRemoveCommand(), a.imagePruneCommand())
	return cmd
}

// withImages gives a command the cache's images.
func (a *app) withImages(run func(*cobra.Command, *image.Store, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cache, err := a.cache()
		if err != nil {
			return err
		}
		return run(cmd, image.Open(cache), args)
	}
}

func (a *app) imagePullCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "pull REF",
		Short:   "Download an image by tag or digest, and print its pinned reference",
		Example: "  custody image pull debian:12",
		Args:    takes(1, 1),
		RunE: a.withImages(func(cmd *cobra.Command, store *image.Store, args []string) error {
			a.say("pulling %s", args[0])
			info, err := store.Pull(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printEither(info, "%s\n", info.Name)
		}),
	}
}

func (a *app) imageImportCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "import FILE --name NAME",
		Short: "Add an OCI layout, `docker save` output, a SIF file or a root file system tar, and print its digest",
		Long: `Add an image under a name, and print its digest.

FILE is an OCI layout (a folder or a tar), the output of docker save, a SIF file, or a root
file system as a tar. A tar may be compressed; - is standard input.`,
		Example: "  custody image import gcc.tar --name gcc\n  docker save my-tools | custody image import - --name tools",
		Args:    takes(1, 1),
		RunE: a.withImages(func(cmd *cobra.Command, store *image.Store, args []string) (err error) {
			var info image.Info
			switch {
			case name == "":
				return usageError(cmd, errors.New("--name is missing"))
			case args[0] == "-":
				info, err = store.ImportStream(cmd.InOrStdin(), name)
			default:
				info, err = store.Import(args[0], name)
			}
			if err != nil {
				return err
			}
			a.say("imported %s (%s); use it as image = %q, or with --image %[1]s", name, byteSize(info.Size), name)
			return a.printEither(info, "%s\n", info.Digest)
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "the `NAME` by which recipes refer to the image")
	return cmd
}

func (a *app) imageSaveCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "save REF --out FILE",
		Short:   "Write an image as a tar that keeps its digest, for image import or docker load",
		Example: "  custody image save gcc --out gcc.tar",
		Args:    takes(1, 1),
		RunE: a.withImages(func(cmd *cobra.Command, store *image.Store, args []string) error {
			if out == "" {
				return usageError(cmd, errors.New("--out is missing"))
			}
			digest, err := store.Resolve(args[0])
			if err != nil {
				return err
			}
			err = createFile(out, 0o644, func(w io.Writer) error { return store.Save(digest, w) })
			if err != nil {
				return err
			}
			return a.printEither(map[string]string{"digest": digest, "path": out}, "%s\n", digest)
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "the new `FILE` to write")
	return cmd
}

func (a *app) imageListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the images in the cache",
		Example: "  custody image list",
		Args:    takes(0, 0),
		RunE: a.withImages(func(_ *cobra.Command, store *image.Store, _ []string) error {
			infos, err := store.List()
			if err != nil {
				return err
			}
			if a.json || len(infos) == 0 {
				return a.printEither(map[string]any{"images": infos}, "The cache holds no image. Add one with `custody image pull` or `custody image import`.\n")
			}
			rows := [][]string{{"NAME", "DIGEST", "SIZE"}}
			for _, info := range infos {
				rows = append(rows, []string{cmp.Or(info.Name, "(none)"), info.Digest, cmp.Or(info.Problem, byteSize(info.Size))})
			}
			a.table(rows)
			return nil
		}),
	}
}

func (a *app) imageRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME...",
		Aliases: []string{"rm"},
		Short:   "Forget imported names or pulled references; prune then deletes their images",
		Example: "  custody image remove gcc\n  custody image prune",
		Args:    takes(1, 1000),
		RunE: a.withImages(func(_ *cobra.Command, store *image.Store, args []string) error {
			for _, name := range args {
				if err := store.Remove(name); err != nil {
					return err
				}
			}
			return a.printEither(map[string]any{"removed": args}, "`custody image prune` deletes the images that now have no name.\n")
		}),
	}
}

func (a *app) imagePruneCommand() *cobra.Command {
	var alsoPinned bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete the images that have no name and that no trial pins",
		Long: `Delete the images that have no name, unpacked copies that were changed, and
what interrupted imports left. An image loses its name by image remove or by
another import under it, and one from a bundle has none.

It spares an image that a running sandbox holds, and one that a trial pins, in
this ledger or in any other that has used the cache. Trials and inputs are not touched.`,
		Example: "  custody image prune",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			cache, err := a.cache()
			if err != nil {
				return err
			}
			var pinned map[string]string
			if !alsoPinned {
				if pinned, err = capture.PinnedImages(cache, ledger.At(a.ledgerDir)); err != nil {
					return fmt.Errorf("cannot tell which images trials pin (--pinned prunes without asking): %w", err)
				}
			}
			pruned, err := image.Open(cache).Prune(slices.Collect(maps.Keys(pinned))...)
			if err != nil {
				return err
			}
			for _, digest := range pruned.Removed {
				a.say("removed %s", digest)
			}
			for _, digest := range pruned.InUse {
				a.say("kept %s, which a running trial uses", digest)
			}
			for _, digest := range pruned.Pinned {
				a.say("kept %s, which %s pins; --pinned deletes it too", digest, pinned[digest])
			}
			return a.printEither(pruned, "freed %s\n", byteSize(pruned.Freed))
		},
	}
	cmd.Flags().BoolVar(&alsoPinned, "pinned", false, "also delete those that trials pin, which then cannot be reproduced here")
	return cmd
}
