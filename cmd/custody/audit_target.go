package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/custody/custody/evidence"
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
