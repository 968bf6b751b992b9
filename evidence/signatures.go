package evidence

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
)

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
		_, err = v.Export(v.Source.Path, ExportOptions{WithInputs: v.bundle.HasInputs(), WithImage: len(v.bundle.ImageFiles()) > 0, inPlace: true})
	} else {
		signed.Path, err = store.AddSignature(v.Source.ledger, subject.Digest(), signature)
	}
	return signed, err
}

// RequireSigner fails unless every signer whom the policy names has signed the
// receipt, in one of the trial's signatures or in a detached one. Levels then
// says so, and checks the pre-registration against the same signers.
func (v *Verified) RequireSigner(policy *sign.Policy, detached ...[]byte) error {
	if v.Trial.Receipt == nil {
		return fmt.Errorf("%s is open, so it has no receipt that %s could have signed", v.Source.Path, policy.Signer())
	}
	var times []time.Time
	for _, signer := range policy.Each() {
		seen, err := v.signedBy(signer, slices.Concat(detached, v.signatures))
		if err != nil {
			return err
		}
		times = append(times, seen)
	}
	// The receipt had all its signatures by the latest of their times, if each has one.
	v.policy, v.signedAt = policy, time.Time{}
	if !slices.ContainsFunc(times, time.Time.IsZero) {
		v.signedAt = slices.MaxFunc(times, time.Time.Compare)
	}
	return nil
}

func (v *Verified) signedBy(signer *sign.Policy, signatures [][]byte) (seen time.Time, err error) {
	var reasons []string
	for _, data := range signatures {
		if seen, err = checkSignature(data, sign.Receipt(v.Trial.ReceiptDigest), signer); err == nil {
			return seen, nil
		}
		reasons = append(reasons, fmt.Sprintf("%.8s: %.300s", ledger.Sum(data).Encoded(), strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	if reasons == nil && v.Trial.Preregistration != nil {
		return seen, fmt.Errorf("%s has no signature on its receipt, only on its plan; its author signs it again once it has run", v.Source.Path)
	}
	if reasons == nil {
		return seen, fmt.Errorf("%s has no signature, and one by %s is required; a detached one goes with --signature FILE", v.Source.Path, signer.Signer())
	}
	return seen, fmt.Errorf("%s has no valid signature by %s (%s)", v.Source.Path, signer.Signer(), strings.Join(reasons, "; "))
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
