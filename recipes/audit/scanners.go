package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/audit/internal/scanners"
	"github.com/custody/custody/transports/image"
	"github.com/custody/custody/transports/secrets"
)

const (
	defaultToolTimeout = 10 * time.Minute
	defaultToolMemory  = 4096 // MiB
)

// Tools are the operator's choices of other programs: scanners to run, reports to import and patches to test.
type Tools struct {
	// Semgrep runs custody's own rules, and SemgrepConfigs the rules in these files and folders.
	Semgrep        bool
	SemgrepConfigs []string
	// OSV checks dependencies. Naming a database implies it.
	OSV                bool
	OSVDatabase        string
	TrustedIndexes     []string
	ExcludedEcosystems []string
	// The images replace the pinned ones of the tools' makers.
	SemgrepImage, OSVImage string

	// Imports names reports in Gitleaks JSON, CycloneDX JSON or SARIF.
	Imports []string
	// Patches names a TOML list of patches.
	Patches string

	// Timeout and MemoryMiB bound each run of a scanner or of tests.
	Timeout   time.Duration
	MemoryMiB int64
}

func (t *Tools) runsSemgrep() bool { return t.Semgrep || len(t.SemgrepConfigs) > 0 }
func (t *Tools) runsOSV() bool     { return t.OSV || t.OSVDatabase != "" }

func (p *planner) checkTools() error {
	t := &p.Tools
	switch {
	case t.Timeout < 0 || t.Timeout > 24*time.Hour:
		return errors.New("--tool-timeout must be positive, and at most 24h")
	case t.MemoryMiB != 0 && (t.MemoryMiB < 16 || t.MemoryMiB > 1<<20):
		return errors.New("--tool-memory must be from 16 to 1048576 MiB")
	case t.SemgrepImage != "" && !t.runsSemgrep():
		return errors.New("--semgrep-image needs --semgrep or --semgrep-config")
	case (t.OSVImage != "" || t.ExcludedEcosystems != nil) && !t.runsOSV():
		return errors.New("--osv-image and --exclude-ecosystem need --osv-db")
	case t.TrustedIndexes != nil && !t.runsOSV() && t.Imports == nil:
		return errors.New("--osv-trusted-index needs --osv-db or --import")
	}
	for _, name := range t.ExcludedEcosystems {
		if !slices.Contains(scanners.Ecosystems(), name) {
			return fmt.Errorf("--exclude-ecosystem: %q is not one of %s", name, strings.Join(scanners.Ecosystems(), ", "))
		}
	}
	if t.runsSemgrep() || t.runsOSV() || len(t.Imports) > 0 {
		p.spec.Scanners = &judge.Scanners{Arguments: map[string][]string{}}
	}
	return nil
}

// addRuntime pins a runtime for a number of steps. Nothing in it may run as root.
func (p *planner) addRuntime(name, ref string, steps int64, programs ...string) error {
	timeout, limits := cmp.Or(p.Tools.Timeout, defaultToolTimeout), capture.DefaultLimits()
	limits.TimeoutNS, limits.BuildTimeoutNS = int64(timeout), int64(timeout)
	limits.UnitTimeoutNS = steps*int64(timeout) + int64(time.Minute)
	limits.MemoryBytes = cmp.Or(p.Tools.MemoryMiB, defaultToolMemory) << 20
	limits.OutputBytes, limits.ScratchBytes, limits.Processes = 32<<20, limits.MemoryBytes/2, 512
	limits.ExecScratch = name == judge.PatchRuntime // tests run in a copy of the tree, and may start its scripts
	runtime := record.Runtime{Limits: limits, Require: []string{"non_root"}}
	if err := capture.Pin(&runtime, p.cache, ref, p.run.Transport, programs); err != nil {
		return err
	}
	p.draft.Plan.Runtimes[name] = runtime
	return nil
}

// addScannerRuntime pins the operator's image for a scanner, or else its makers'.
func (p *planner) addScannerRuntime(name, chosen, pinned, program string) error {
	err := p.addRuntime(name, cmp.Or(chosen, pinned), 2, program)
	if errors.Is(err, image.ErrMissing) {
		return fmt.Errorf("%s: %w; or build one with `make image-%[1]s`, and pass --%[1]s-image %[1]s", name, err)
	} else if err != nil {
		return fmt.Errorf("--%s-image: %w", name, err)
	}
	return nil
}

// maskedTexts returns the text files of the snapshot, by path.
func (p *planner) maskedTexts() map[string]string {
	texts := make(map[string]string, len(p.tree.Files))
	for _, file := range p.tree.Files {
		texts[file.Path] = file.Text
	}
	return texts
}

// stageTexts makes an input of masked texts. Files that are not text are never staged, since nothing can mask them.
func (p *planner) stageTexts(name string, texts map[string]string) error {
	executable := map[string]bool{}
	for _, file := range p.snapshot.Files {
		executable[file.Path] = file.Executable
	}
	var files []capture.InputFile
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		file := capture.DataFile(path, []byte(texts[path]))
		file.Executable = executable[path]
		files = append(files, file)
	}
	_, err := p.draft.AddInput(name, files, record.Input{})
	return err
}

// addToolEffects lets a run perform what the tools need, and keeps what must not be stored out of their records.
func addToolEffects(run *capture.Options, cache string) {
	addPerformer(run, judge.CiteEffect, citer(cache))
	run.Mask = func(unit string, o *record.Observation) {
		stdout, stderr := string(o.Stdout), secrets.Mask(string(o.Stderr))
		switch unit {
		case judge.Semgrep:
			stdout, stderr = withoutRules(stdout, stderr)
		case judge.OSV:
			stdout = secrets.MaskTokens(stdout)
		default:
			stdout = secrets.Mask(stdout)
		}
		replace := func(stored *record.Bytes, masked string) {
			o.Masked, *stored = o.Masked || string(*stored) != masked, record.Bytes(masked)
		}
		replace(&o.Stdout, stdout)
		replace(&o.Stderr, stderr)
		for i := range o.Files {
			replace(&o.Files[i].Data, secrets.MaskTokens(string(o.Files[i].Data)))
		}
	}
}
