package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
)

const statusStale = "stale"

// holdsClaims reports whether the target of export is a claims file or a paper's bundle, rather than a trial.
func holdsClaims(target string) bool {
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular() && (strings.EqualFold(filepath.Ext(target), ".toml") || claims.IsPaper(target))
}

func evaluateClaims(path string, signer *verifier) (*claims.Ledger, error) {
	file, err := claims.Load(path)
	if err != nil {
		return nil, err
	}
	return file.Evaluate(signer.policy)
}

func (a *app) exportPaper(path string, f *exportFlags) (*evidence.Exported, error) {
	if f.format != "bundle" {
		return nil, errors.New("a paper is exported as a bundle; --format ro-crate takes one trial")
	}
	judged, err := evaluateClaims(path, &verifier{})
	if err != nil {
		return nil, err
	}
	return judged.Export(f.out, f.options)
}

// paperVerification is what verify --json prints of a paper.
type paperVerification struct {
	Path string `json:"path"`
	// Status is "supported", "unsupported", "stale" or "invalid".
	Status string         `json:"status"`
	Error  string         `json:"error,omitzero"`
	Stale  []string       `json:"stale"`
	Ledger *claims.Ledger `json:"ledger,omitzero"`
}

func checkPaper(path string, f *verifier) paperVerification {
	judged, err := evaluateClaims(path, f)
	if err != nil {
		return paperVerification{Path: path, Status: statusInvalid, Error: err.Error()}
	}
	v := paperVerification{Path: path, Status: judged.Status, Stale: judged.Stale, Ledger: judged}
	if len(judged.Stale) > 0 {
		v.Status = statusStale
	}
	if at := slices.IndexFunc(judged.Evidence, (*claims.Evidence).Invalid); at >= 0 {
		v.Status, v.Error = statusInvalid, path+": "+judged.Evidence[at].Problem
	}
	return v
}

func (a *app) verifyPaper(path string, f *verifier) error {
	if f.detached != nil {
		return errors.New("--signature is of one trial; a paper's trials carry their own")
	}
	v := checkPaper(path, f)
	if a.json {
		if err := a.printJSON(v); err != nil {
			return err
		}
	}
	if v.Status == statusInvalid {
		fmt.Fprintln(a.stderr, "custody:", safe(v.Error))
		return exitRefused
	}
	if !a.json {
		a.printPaper(v.Ledger)
	}
	if v.Status != claims.Supported {
		return exitGate
	}
	return nil
}

func (a *app) printPaper(judged *claims.Ledger) {
	rows := [][]string{{"EVIDENCE", "STATUS", "RECEIPT", "LABELS"}}
	for _, e := range judged.Evidence {
		rows = append(rows, []string{e.Name, e.Status, string(e.Receipt), e.LabelList()})
	}
	a.table(append(rows, nil))
	a.printJudgement(judged)
	if len(judged.Stale) == 0 {
		a.printf("Every stored value, table and figure was worked out again from the raw records, and is the same.\n")
	}
}
