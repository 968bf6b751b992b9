package evidence

import (
	"fmt"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/phrase"
)

// clockSkew is how far an authority's clock may be ahead of the author's without remark.
const clockSkew = time.Minute

func (v *Verified) signature() Level {
	if v.policy != nil {
		level := Level{"signature", "ok", "the receipt is signed by " + v.policy.Signer()}
		if !v.signedAt.IsZero() {
			level.Detail += ", timestamped " + v.signedAt.Format(time.RFC3339)
		}
		return level
	}
	found := "unsigned"
	count := v.Signatures()
	if count > 0 {
		found = phrase.Counted(count, "signature") + " present (check with --key or --identity)"
	}
	if others := len(v.signatures) - count; others > 0 {
		found += fmt.Sprintf(", and %d not about this receipt", others)
	}
	return Level{"signature", "none", found + "; the signer was not checked, and consistency does not prove that the trial ran"}
}

func (v *Verified) preregistration() Level {
	level := Level{"pre-registration", "none", "the plan was not signed before it ran"}
	if v.Trial.Preregistration == nil {
		if v.Trial.Receipt == nil && len(v.Trial.Units()) == 0 {
			level.Detail = "none is bound yet; the run binds a signature on the plan when it starts"
		}
		return level
	}
	signature, err := sign.Parse(v.Trial.Preregistration, sign.Plan(v.Trial.Header.Plan))
	if err != nil {
		level.Detail = "preregistration.json is no signature on this plan: " + err.Error()
		return level
	}
	var seen time.Time
	if v.policy != nil {
		seen, err = v.policy.Check(signature)
	}
	level.State = "partial"
	switch {
	case v.policy == nil:
		level.Detail = "self-attested: every unit binds a signature on the plan, whose signer was not checked"
	case err != nil:
		level.Detail = "self-attested: every unit binds a signature on the plan, but it does not check as that of " + v.policy.Signer()
	case seen.IsZero() && signature.Dated():
		level.Detail = "self-attested: every unit binds the same signer's signature on the plan; check its timestamp with --trusted-root"
	case seen.IsZero():
		level.Detail = "self-attested: every unit binds the same signer's signature on the plan, which has no timestamp"
	case v.startedBefore(seen.Add(-clockSkew)):
		level.Detail = "the plan's timestamp, " + seen.Format(time.RFC3339) + ", is later than the recorded start of a unit"
	default:
		level.State = "ok"
		level.Detail = "the same signer's plan existed by " + seen.Format(time.RFC3339) + " and every unit binds it; that cannot exclude earlier runs"
	}
	return v.noteEarlierWork(level)
}

func (v *Verified) startedBefore(limit time.Time) bool {
	for _, unit := range v.Trial.Units() {
		if started, err := time.Parse(time.RFC3339, unit.Owner.Started); err != nil || started.Before(limit) {
			return true
		}
	}
	return false
}

// noteEarlierWork adds what the evidence itself shows of observations from before the trial.
func (v *Verified) noteEarlierWork(level Level) Level {
	adopted := 0
	for _, units := range v.Summary.Units {
		adopted += units.Adopted
	}
	if adopted > 0 {
		level.State = "partial"
		level.Detail += "; " + phrase.Counted(adopted, "unit") + " came from earlier trials"
	}
	if v.Source.Journal == nil {
		return level
	}
	earlier, inputs := 0, capture.InputsDigest(v.Plan)
	for _, entry := range v.Source.Journal.Entries {
		if entry.Trial == v.Trial.Header.Trial && entry.Event == ledger.EventClosed {
			break
		}
		if entry.Trial != v.Trial.Header.Trial && entry.Event == ledger.EventClosed && entry.Inputs == inputs {
			earlier++
		}
	}
	if earlier > 0 {
		level.Detail += "; the journal shows " + phrase.Counted(earlier, "earlier trial") + " on the same inputs"
	}
	return level
}
