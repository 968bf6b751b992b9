package plandiff

import (
	"errors"

	"github.com/custody/custody/capture/libraries"
	"github.com/custody/custody/oracle/record"
)

// usesPrefix comes between a runtime's name and the path of a library.
const usesPrefix = ".uses "

// describeRuntimes names each library that differs, in place of the digest of their list.
func (s Side) describeRuntimes(other Side) (Facts, error) {
	facts := Facts{}
	for name, runtime := range s.Plan.Runtimes {
		theirs := other.Plan.Runtimes[name]
		if runtime.Libraries != theirs.Libraries && runtime.Libraries != "" && theirs.Libraries != "" {
			own, errOwn := libraries.Of(runtime, s.Blob)
			others, errOthers := libraries.Of(theirs, other.Blob)
			if err := errors.Join(errOwn, errOthers); err != nil {
				return nil, err
			}
			for _, change := range libraries.Changes(own, others, true) {
				facts[name+usesPrefix+change.Path] = change.A
			}
		}
		runtime.Libraries = ""
		if theirs.Image != "" && (runtime.Image == record.Host) != (theirs.Image == record.Host) {
			runtime.Tools = nil // an image has no fingerprints to set against them
		}
		if err := facts.addValue(name, runtime); err != nil {
			return nil, err
		}
	}
	return facts, nil
}
