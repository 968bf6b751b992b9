package ledger

import (
	"slices"
	"strings"
)

// The files that may be in a trial, and beside it in a bundle. A # stands for a digest's 64 digits.
var (
	trialFiles = []string{
		"blobs/sha256/#", "owners/#.json", "packets/sha256/#", "printed/#.step", "printed/#.stdout", "printed/#.stderr",
		planFile, headerFile, receiptFile, preregistrationFile, markerFile, attributesFile,
	}
	attachmentFiles = []string{
		bundleInputs + "/#", BundleIndex, bundleJournal, signaturesDir + "/#" + signatureSuffix,
		upstreamDir + "/#" + upstreamSuffix,
		"images/#/oci-layout", "images/#/index.json", "images/#/manifest.json", "images/#/blobs/sha256/#",
	}
)

// matchesAny stands in for a regular expression, which took most of the time to list a large trial.
func matchesAny(patterns []string, name string) bool {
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
