package layout

import (
	"fmt"
	"strings"

	"github.com/opencontainers/go-digest"
)

// The layout of a bundle, and the limits that its writer and its reader share.
const (
	BundleSchema = "custody/bundle/v1"
	BundleTrial  = "trial"
	BundleImages = "images"

	MaxBundleFiles   = 200_000
	MaxBundleJournal = 512 << 20 // about 600,000 trials
)

// ErrTooManyMembers refuses a bundle past MaxBundleFiles.
var ErrTooManyMembers = fmt.Errorf("a bundle is limited to %d files", MaxBundleFiles)

// CheckMemberName refuses a path that no bundle has.
func CheckMemberName(name string) error {
	if inTrial, ok := strings.CutPrefix(name, BundleTrial+"/"); ok && MatchesAny(TrialFiles, inTrial) || MatchesAny(AttachmentFiles, name) {
		return nil
	}
	return fmt.Errorf("%.200q is not a file of a bundle", name)
}

// ImageDir holds the OCI layout of an image.
func ImageDir(manifest digest.Digest) string { return BundleImages + "/" + manifest.Encoded() }

// Index is bundle.json. It keeps a bundle from losing a part unnoticed;
// like the journal, it is covered by no signature.
type Index[File any] struct {
	Schema  string        `json:"schema"`
	Receipt digest.Digest `json:"receipt"`
	// Files lists the journal, the signatures, the upstream trials and the images' files. The receipt
	// lists the trial's files, and the plan's manifests list the inputs'.
	Files  []File `json:"files"`
	Inputs bool   `json:"inputs"`
}

// ErrTooManySignatures is the refusal past MaxSignatures.
var ErrTooManySignatures = fmt.Errorf("a receipt or plan is limited to %d signatures", MaxSignatures)
