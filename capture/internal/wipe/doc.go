// Package wipe removes what a subject left in a folder. Unlike os.RemoveAll it
// copes with folders that have no permissions and with any depth of nesting.
// It follows no links, and expects that nothing else is writing there.
package wipe
