package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/recipes/audit"
)

// isOutput reports whether target names what --out wrote, and not a trial.
func (a *app) isOutput(target string) bool {
	_, noTrial := evidence.Open(target, a.ledgerDir)
	_, noResult := os.Stat(filepath.Join(target, "result.json"))
	return noTrial != nil && noResult == nil || filepath.Ext(target) == ".json"
}

// verifiedAudit is for the commands that act on an audit, and so must have its trial.
func (a *app) verifiedAudit(target string) (*evidence.Verified, error) {
	trial, err := a.verified(target)
	if err != nil && a.isOutput(target) {
		return nil, fmt.Errorf("%s is an audit's output, which cannot be verified; name its trial, which `custody log` lists, or a bundle from `custody export`", target)
	}
	return trial, err
}

// auditResult takes output files too.
func (a *app) auditResult(target string) (*audit.Result, error) {
	if a.isOutput(target) {
		return audit.ReadResult(target)
	}
	trial, err := a.verified(target)
	if err != nil {
		return nil, err
	}
	return audit.ResultOf(trial.Result)
}
