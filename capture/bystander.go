package capture

import (
	"time"

	"github.com/custody/custody/oracle/record"
)

// cancellationGap is how long a scheduler or a shutdown may take between
// signalling the subjects and signalling custody.
const cancellationGap = 250 * time.Millisecond

// terminated reports whether a step may have ended of a SIGTERM, its own or its child's.
func terminated(o *record.Observation) bool {
	const sigterm = 15
	return o.Signal != nil && *o.Signal == sigterm || o.ExitCode != nil && *o.ExitCode == 128+sigterm
}

// awaitCancellation holds a packet back for a moment. A job is ended by
// signalling all its processes, and what that does to a subject is no
// observation of it: the unit must end as interrupted.
func awaitCancellation(cancelled <-chan struct{}) error {
	select {
	case <-cancelled:
		return errStopped
	case <-time.After(cancellationGap):
		return nil
	}
}
