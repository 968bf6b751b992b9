package audit

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger/store"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit/internal/propose"
	"github.com/custody/custody/transports/secrets"
	"github.com/custody/custody/transports/userfile"
)

// semgrepImage is Semgrep 1.180.0.
const semgrepImage = "semgrep/semgrep@sha256:529ee8a277ec8adc5b534d7c74eea0a47e9de21d62852b6ba7ac6ba9566845c3"

//go:embed semgrep.yaml
var ownSemgrepRules []byte

// semgrepArguments switch off every way in which a file can ask not to be scanned, its size included.
var semgrepArguments = []string{
	judge.Semgrep, "scan", "--json", "--quiet", "--metrics=off", "--disable-version-check", "--jobs=2", "--no-rewrite-rule-ids",
	"--disable-nosem", "--no-git-ignore", "--x-ignore-semgrepignore-files", "--max-target-bytes=0",
	"--config", "/inputs/" + judge.SemgrepRules, ".",
}

// prepareSemgrep reads each rule file once. The digest and the scan are both of that copy.
func (p *planner) prepareSemgrep() error {
	if !p.Tools.runsSemgrep() {
		return nil
	}
	var rules []capture.InputFile
	add := func(name string, text []byte) {
		// Numbered, since Semgrep passes over hidden files and two may share a name.
		rules = append(rules, capture.DataFile(strconv.Itoa(len(rules)+1)+"-"+name+".yaml", text))
	}
	if p.Tools.Semgrep {
		add("custody", ownSemgrepRules)
	}
	for _, config := range p.Tools.SemgrepConfigs {
		files, err := ruleFiles(config)
		if err != nil {
			return fmt.Errorf("--semgrep-config %s: %w", config, err)
		}
		for _, file := range files {
			text, err := userfile.Read(file, maxOperatorFile)
			if err != nil {
				return fmt.Errorf("--semgrep-config: %w", err)
			}
			// A rule that looks for a certain token then looks for its marker, which is what the tree holds.
			add(judge.OperatorRules, []byte(secrets.MaskTokens(string(text))))
		}
	}
	if err := p.addScannerRuntime(judge.Semgrep, p.Tools.SemgrepImage, semgrepImage, judge.Semgrep); err != nil {
		return err
	}
	p.spec.Scanners.Semgrep, p.spec.Scanners.Arguments[judge.Semgrep] = true, semgrepArguments
	_, err := p.draft.AddInput(judge.SemgrepRules, rules, record.Input{})
	return err
}

// ruleFiles lists a file, or the rule files in a folder as Semgrep would choose them.
func ruleFiles(config string) (files []string, err error) {
	info, err := os.Stat(config)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such file or folder; rules are never fetched from a registry or a URL, so save them first")
	} else if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		return []string{config}, nil
	}
	err = fs.WalkDir(os.DirFS(config), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(entry.Name(), ".semgrep")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		ext := filepath.Ext(name)
		fixture := slices.Contains([]string{".test", ".fixed"}, filepath.Ext(strings.TrimSuffix(name, ext)))
		if hidden || fixture || entry.IsDir() || ext != ".yaml" && ext != ".yml" {
			return nil
		}
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%s is a link or a special file; copy it there, or name it by itself", name)
		}
		files = append(files, filepath.Join(config, name))
		return nil
	})
	if err == nil && len(files) == 0 {
		err = errors.New("it holds no .yaml or .yml file")
	}
	return files, err
}

func (p *planner) stageSemgrepTree() error {
	if !p.Tools.runsSemgrep() {
		return nil
	}
	texts := p.maskedTexts()
	maps.DeleteFunc(texts, func(name, _ string) bool { return judge.SteersSemgrep(name) })
	return p.stageTexts(judge.SemgrepTree, texts)
}

// withoutRules keeps of Semgrep's output what the judge reads. The rest repeats the
// operator's rules (metadata, fixes, patterns that do not parse), which may not be theirs to publish.
func withoutRules(stdout, stderr string) (string, string) {
	report := judge.ParseSemgrep(stdout)
	if report == nil {
		return "", stderr
	}
	for i := range report.Results {
		extra := &report.Results[i].Extra
		cwe := judge.FirstCWE(string(extra.Metadata.CWE))
		extra.Message, extra.Metadata.CWE = secrets.Mask(extra.Message), fmt.Appendf(nil, `"CWE-%d"`, cwe)
		if judge.AboutSecret(cwe) {
			extra.Message = ""
		}
	}
	for i := range report.Errors {
		fault := &report.Errors[i]
		if fault.RuleID != "" || !slices.Contains(report.Paths.Scanned, fault.Path) {
			fault.Message = ""
		}
	}
	kept, err := json.Marshal(report)
	if err != nil {
		return "", stderr
	}
	return string(kept), "" // a whole report lists the errors too
}

// citer reads the staged tree and not the repository, which a resumed audit may not have.
func citer(cache string) capture.Performer {
	return func(_ context.Context, effect replay.Effect, packet *store.PacketWriter) error {
		request, ok := effect.Request.(*judge.CiteRequest)
		if !ok {
			return errors.New("the request is not for citations")
		}
		tree, err := propose.Staged(capture.Staged(request.Tree, cache))
		if err != nil {
			return err
		}
		for _, citation := range tree.Cite(request) {
			if err := packet.Add(citation, judge.MaxCitationBytes); err != nil {
				return err
			}
		}
		return nil
	}
}
