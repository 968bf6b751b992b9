// Package oracle holds the judges that turn raw observations into verdicts.
//
// It is pure: no I/O, clock, randomness, floating point or dependence on map
// order. A judge has a version in its name and never changes once released; a
// new rule is a new version beside the old one.
package oracle
