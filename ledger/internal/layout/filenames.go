package layout

import (
	"slices"
	"strings"
)

// The files that may be in a trial, and beside it in a bundle. A # stands for a digest's 64 digits.
var (
	TrialFiles = []string{
		"blobs/sha256/#", "owners/#.json", "packets/sha256/#", "printed/#.step", "printed/#.stdout", "printed/#.stderr", "printed/#.#.calls",
		PlanFile, HeaderFile, ReceiptFile, PreregistrationFile, MarkerFile, AttributesFile, RecipeFile, TablesFile, ToolsFile,
	}
	AttachmentFiles = []string{
		BundleInputs + "/#", BundleIndex, BundleJournal, SignaturesDir + "/#" + SignatureSuffix,
		UpstreamDir + "/#" + UpstreamSuffix, "pack/pack.json", "pack/inputs.tar.zst",
		"images/#/oci-layout", "images/#/index.json", "images/#/manifest.json", "images/#/blobs/sha256/#",
	}
)

// MatchesAny stands in for a regular expression, which took most of the time to list a large trial.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

func matches(pattern, name string) bool {
	const digits = 64
	literal, more, hasDigest := strings.Cut(pattern, "#")
	rest, found := strings.CutPrefix(name, literal)
	if !hasDigest {
		return found && rest == ""
	}
	return found && len(rest) >= digits && strings.TrimLeft(rest[:digits], "0123456789abcdef") == "" && matches(more, rest[digits:])
}

// What lies beside trials, in a ledger or a bundle.
const (
	BundleIndex     = "bundle.json"
	BundleJournal   = "journal"
	BundleInputs    = "inputs/sha256"
	SignaturesDir   = "signatures"
	SignatureSuffix = ".sigstore.json"
	UpstreamDir     = "upstream"
	UpstreamSuffix  = ".custody"
)

// The limits on what is stored. Writers and readers share them, so custody
// never writes what it would refuse to read.
const (
	// MaxRecordBytes bounds one line of a packet, and a plan or receipt.
	MaxRecordBytes    = 64 << 20
	MaxSignatures     = 64
	MaxSignatureBytes = 1 << 20
	MaxSmallFileBytes = 64 << 10 // owner records and journal lines
	MaxPacketBytes    = 64 << 30 // a packet's records, decompressed
	MaxTrialFiles     = 400_000  // what fits in a receipt
	MaxKeptFiles      = 150_000  // no output is stored past so many, which leaves room in a bundle
	MaxWindowBytes    = 8 << 20  // zstd's window
)
