package record

import "github.com/opencontainers/go-digest"

// Manifest lists an input's files, sorted by path.
type Manifest []Entry

// Entry is a regular file if it has a digest, a link if it has a target, and otherwise an empty folder.
type Entry struct {
	Path       Bytes         `json:"path"`
	Digest     digest.Digest `json:"digest,omitzero"`
	Size       int64         `json:"size,omitzero"`
	Executable bool          `json:"executable,omitzero"`
	Link       Bytes         `json:"link,omitzero"`
}
