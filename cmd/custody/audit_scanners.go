package main

import (
	"github.com/spf13/pflag"

	"github.com/custody/custody/recipes/audit"
)

// addToolFlags adds the flags for external scanners, imported reports and patches.
func addToolFlags(flags *pflag.FlagSet, tools *audit.Tools) {
	flags.BoolVar(&tools.Semgrep, "semgrep", false, "run Semgrep with custody's own rules")
	flags.StringArrayVar(&tools.SemgrepConfigs, "semgrep-config", nil, "run Semgrep with the rules in the file or folder `PATH`")
	flags.StringVar(&tools.SemgrepImage, "semgrep-image", "", "run Semgrep in the image `REF` (default: its makers' 1.180.0, by digest)")
	flags.BoolVar(&tools.OSV, "osv", false, "check dependencies with OSV-Scanner; --osv-db implies it")
	flags.StringVar(&tools.OSVDatabase, "osv-db", "", "take advisories from `PATH`: OSV's all.zip for PyPI, or a folder")
	flags.StringVar(&tools.OSVImage, "osv-image", "", "run OSV-Scanner in the image `REF` (default: its makers' 2.7.0, by digest)")
	flags.StringArrayVar(&tools.TrustedIndexes, "osv-trusted-index", nil, "take it that the index at `URL` serves PyPI's packages")
	flags.StringSliceVar(&tools.ExcludedEcosystems, "exclude-ecosystem", nil, "accept that the manifests of `NAME`, such as npm, are not checked")
	flags.StringArrayVar(&tools.Imports, "import", nil, "add the results in `FILE`: SARIF, Gitleaks JSON or CycloneDX JSON")
	flags.StringVar(&tools.Patches, "patches", "", "test the fixes that the TOML `FILE` lists")
	flags.DurationVar(&tools.Timeout, "tool-timeout", 0, "stop a scanner or a run of tests after `DURATION` (default 10m)")
	flags.Int64Var(&tools.MemoryMiB, "tool-memory", 0, "give a scanner or a run of tests `MIB` mebibytes of memory (default 4096)")
}
