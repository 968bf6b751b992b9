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
	// Order ranks the entry's time of modification, from 1 for the oldest, in an input where
	// tools such as make may compare them. Such a manifest may list folders that are not empty.
	Order int `json:"order,omitzero" since:"2"`
}

// IsFolder reports whether the entry is neither a file nor a link.
func (e Entry) IsFolder() bool { return e.Digest == "" && e.Link == "" }
