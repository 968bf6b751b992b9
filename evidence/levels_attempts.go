package evidence

import (
	"fmt"

	"github.com/custody/custody/transports/phrase"
)

// attempts tells a bundle that shows its author's other tries from one that cannot.
func (v *Verified) attempts() Level {
	others, known := v.OtherTrials()
	if !known {
		return Level{"attempts", "none", "no journal tells of this trial, so other attempts cannot be counted"}
	}
	if len(others) == 0 {
		return Level{"attempts", "ok", "the journal holds no other attempt on these inputs or under this recipe's name"}
	}
	samePlan := 0
	for _, other := range others {
		if other.SamePlan {
			samePlan++
		}
	}
	detail := fmt.Sprintf("the journal holds %s on these inputs or under this recipe's name, %d of them with this plan", phrase.Counted(len(others), "other attempt"), samePlan)
	return Level{"attempts", "ok", detail}
}
