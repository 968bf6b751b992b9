package evidence

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/ledger"
)

// clockSkew is how far an authority's clock may be ahead of the author's without remark.
const clockSkew = time.Minute

// Signed says where a signature went, and what it is over.
type Signed struct {
	// Subject is "receipt", or "plan" for a pre-registration.
	Subject string        `json:"subject"`
	Digest  ledger.Digest `json:"digest"`
	// Path is the signature's file in the ledger, or the bundle that now holds it.
	Path      string `json:"path"`
	Signature []byte `json:"-"`
}

// Sign signs a sealed trial's receipt. Of a trial that has not begun to run it
// signs the plan, and runs of that plan in the same ledger then bind the signature.
func (v *Verified) Sign(ctx context.Context, signer sign.Signer) (*Signed, error) {
	subject, err := v.subject()
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(ctx, subject)
	if err != nil {
		return nil, err
	}
	return v.Attach(signature)
}

// subject is what may be signed now. It is asked first, since signing may publish a log entry.
func (v *Verified) subject() (sign.Subject, error) {
	switch id := v.Trial.Header.Trial; {
	case v.bundle != nil && v.bundle.Unpacked():
		return sign.Subject{}, fmt.Errorf("%s is an unpacked bundle; sign the trial or the bundle's file, then export again", v.Source.Path)
	case v.bundle == nil && v.Source.ledger == nil:
		return sign.Subject{}, fmt.Errorf("%s has no ledger to keep a signature in", v.Source.Path)
	case v.Trial.Receipt != nil:
		return sign.Receipt(v.Trial.ReceiptDigest), nil
	case len(v.Trial.Units()) > 0 || v.Trial.Preregistration != nil:
		return sign.Subject{}, fmt.Errorf("trial %s has begun to run, so it is too late to pre-register its plan; finish it with `custody run --trial %[1]s`, then sign its receipt", id)
	}
	return sign.Plan(v.Trial.Header.Plan), nil
}

// Attach is Sign for a signature that was made elsewhere, such as by cosign. It
// must be about this receipt or plan; who made it is not checked.
func (v *Verified) Attach(signature []byte) (*Signed, error) {
	subject, err := v.subject()
	if err != nil {
		return nil, err
	}
	if _, err := sign.Parse(signature, subject); err != nil {
		return nil, fmt.Errorf("the signature does not fit %s: %w", v.Source.Path, err)
	}
	signed := &Signed{Subject: "plan", Digest: subject.Digest(), Path: v.Source.Path, Signature: signature}
	if v.Trial.Receipt != nil {
		signed.Subject = "receipt"
		if !v.holds(signature) {
			v.signatures = append(v.signatures, signature)
		}
	}
	if v.bundle != nil {
		_, err = v.Export(v.Source.Path, ExportOptions{WithInputs: v.bundle.HasInputs(), WithImage: len(v.bundle.ImageFiles()) > 0})
	} else {
		signed.Path, err = v.Source.ledger.AddSignature(subject.Digest(), signature)
	}
	return signed, err
}

// RequireSigner fails unless the signer whom the policy names has signed the
// receipt, in one of the trial's signatures or in a detached one. Levels then
// says so, and checks the pre-registration against the same signer.
func (v *Verified) RequireSigner(policy *sign.Policy, detached ...[]byte) error {
	var reasons []string
	if v.Trial.Receipt == nil {
		return fmt.Errorf("%s is open, so it has no receipt that %s could have signed", v.Source.Path, policy.Signer())
	}
	for _, data := range append(detached, v.signatures...) {
		seen, err := checkSignature(data, sign.Receipt(v.Trial.ReceiptDigest), policy)
		if err == nil {
			v.policy, v.signedAt = policy, seen
			return nil
		}
		reasons = append(reasons, fmt.Sprintf("%.8s: %.300s", ledger.Sum(data).Encoded(), strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	if reasons == nil && v.Trial.Preregistration != nil {
		return fmt.Errorf("%s has no signature on its receipt, only on its plan; its author signs it again once it has run", v.Source.Path)
	}
	if reasons == nil {
		return fmt.Errorf("%s has no signature, and one by %s is required; a detached one goes with --signature FILE", v.Source.Path, policy.Signer())
	}
	return fmt.Errorf("%s has no valid signature by %s (%s)", v.Source.Path, policy.Signer(), strings.Join(reasons, "; "))
}

func checkSignature(data []byte, subject sign.Subject, policy *sign.Policy) (seen time.Time, err error) {
	signature, err := sign.Parse(data, subject)
	if err != nil {
		return seen, err
	}
	return policy.Check(signature)
}

// Signer is the one whom RequireSigner found, or "".
func (v *Verified) Signer() string {
	if v.policy == nil {
		return ""
	}
	return v.policy.Signer()
}

// Signatures counts the trial's signatures that are about its receipt, whoever made them.
func (v *Verified) Signatures() (count int) {
	for _, data := range v.signatures {
		if _, err := sign.Parse(data, sign.Receipt(v.Trial.ReceiptDigest)); err == nil {
			count++
		}
	}
	return count
}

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
		found = counted(count, "signature") + " present (check with --key or --identity)"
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
		level.Detail += "; " + counted(adopted, "unit") + " came from earlier trials"
	}
	if v.Source.Journal == nil {
		return level
	}
	earlier, inputs := 0, v.Plan.InputsDigest()
	for _, entry := range v.Source.Journal.Entries {
		if entry.Trial == v.Trial.Header.Trial && entry.Event == ledger.EventClosed {
			break
		}
		if entry.Trial != v.Trial.Header.Trial && entry.Event == ledger.EventClosed && entry.Inputs == inputs {
			earlier++
		}
	}
	if earlier > 0 {
		level.Detail += "; the journal shows " + counted(earlier, "earlier trial") + " on the same inputs"
	}
	return level
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
