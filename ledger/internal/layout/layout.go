// Package layout holds the names, limits and checks that the ledger's reader and its writer share.
package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
)

// CheckDigest runs before a digest from a trial becomes a path.
func CheckDigest(d digest.Digest) error {
	if sum, named := strings.CutPrefix(string(d), "sha256:"); !named || len(sum) != 64 || strings.Trim(sum, "0123456789abcdef") != "" {
		return fmt.Errorf("%.80q is not a SHA-256 digest", d)
	}
	return nil
}

// BareCause is an error without its path, for a message that names the file itself.
func BareCause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// The files of a trial.
const (
	PlanFile            = "plan.json"
	HeaderFile          = "trial.json"
	PreregistrationFile = "preregistration.json"
	RecipeFile          = "recipe.toml"
	TablesFile          = "tables.tar.zst"
	ToolsFile           = "tools.json"
	ReceiptFile         = "receipt.json"
	MarkerFile          = "COMPLETE"
	AttributesFile      = ".gitattributes"
	OwnersDir           = "owners"
	PacketsDir          = "packets/sha256"
	BlobsDir            = "blobs/sha256"
	PrintedDir          = "printed"

	// Attributes keeps git from converting line ends in a committed trial.
	Attributes = "* -text\n"
)

// The versions of the documents.
const (
	HeaderSchema = "custody/trial/v1"
	// UpstreamHeaderSchema is that of a trial.json which names upstream trials.
	UpstreamHeaderSchema = "custody/trial/v2"
	OwnerSchema          = "custody/owner/v1"
	PacketSchema         = "custody/packet/v1"
	ReceiptSchema        = "custody/receipt/v1"
	JournalSchema        = "custody/journal/v1"
)

// OwnerPath is that of the owner record of the unit with this key.
func OwnerPath(key string) string { return OwnersDir + "/" + key + ".json" }

// PacketPath is that of a packet in a trial.
func PacketPath(d digest.Digest) string { return PacketsDir + "/" + d.Encoded() }

// BlobPath is that of a blob in a trial.
func BlobPath(d digest.Digest) string { return BlobsDir + "/" + d.Encoded() }

// Marker is the content of MarkerFile.
func Marker(receipt digest.Digest) []byte {
	return []byte(string(receipt) + "\n")
}

// desktopFiles are what Finder, Explorer, Dolphin and Synology's drives drop into the folders they show, in lower case.
var desktopFiles = []string{".ds_store", ".localized", "icon\r", "thumbs.db", "ehthumbs.db", "ehthumbs_vista.db", "desktop.ini", ".directory", "@eadir"}

// LeftByDesktop also knows the files in which macOS and Windows keep another file's attributes on a foreign file system.
func LeftByDesktop(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(desktopFiles, name) || strings.HasPrefix(name, "._") || strings.HasSuffix(name, "zone.identifier") || strings.HasPrefix(name, "thumbs.db:")
}

// Subfolders lists those of dir, which need not exist.
func Subfolders(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() && !LeftByDesktop(entry.Name()) {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs, err
}

// HeaderSchemaFor keeps the first version for a trial that names no upstream trials.
func HeaderSchemaFor(upstream int) string {
	if upstream > 0 {
		return UpstreamHeaderSchema
	}
	return HeaderSchema
}
