// Package lineage connects a trial with those whose outputs it takes as inputs: how outputs
// are laid out as files, where an upstream trial is found, and whether it gave those bytes.
//
// Planning and verifying both use it. No receipt depends on it, and it runs nothing.
package lineage
