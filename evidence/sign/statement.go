// Package sign makes and checks Sigstore signatures over receipts and plans. A
// signature is a Sigstore bundle around an in-toto statement, which cosign reads
// and writes too.
//
// It is the only package that imports sigstore-go. Checking is offline and reads
// no clock, and trusts only the keys and roots that the caller gives.
package sign

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/opencontainers/go-digest"
	"github.com/sigstore/sigstore-go/pkg/bundle"
)

// maxBytes bounds a signature, a key and a trusted root.
const maxBytes = 1 << 20

// The in-toto predicate types.
const (
	ReceiptType = "https://github.com/custody/custody/receipt/v1"
	PlanType    = "https://github.com/custody/custody/plan/v1"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
)

// Subject is what a signature is over.
type Subject struct {
	file, predicateType string
	digest              digest.Digest
}

// Receipt is the subject by which one vouches for a sealed trial.
func Receipt(d digest.Digest) Subject { return Subject{"receipt.json", ReceiptType, d} }

// Plan is the subject by which one pre-registers a plan.
func Plan(d digest.Digest) Subject { return Subject{"plan.json", PlanType, d} }

// Digest is that of the signed file.
func (s Subject) Digest() digest.Digest { return s.digest }

// String names the signed file with its digest.
func (s Subject) String() string { return s.file + " " + s.digest.String() }

// statement has an empty predicate: the signed file says it all, and a copy could disagree with it.
func (s Subject) statement() ([]byte, error) {
	if err := s.digest.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.file, err)
	}
	return json.Marshal(map[string]any{
		"_type":         statementType,
		"subject":       []any{map[string]any{"name": s.file, "digest": map[string]string{"sha256": s.digest.Encoded()}}},
		"predicateType": s.predicateType,
		"predicate":     map[string]any{},
	}, json.Deterministic(true))
}

// Signature is well formed and names its subject. Who made it is unknown until a Policy has checked it.
type Signature struct {
	subject Subject
	bundle  *bundle.Bundle
}

// Parse reads a Sigstore bundle, and requires its statement to be about subject.
func Parse(data []byte, subject Subject) (*Signature, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("a signature is limited to %d KiB", maxBytes>>10)
	}
	parsed := new(bundle.Bundle)
	if err := parsed.UnmarshalJSON(data); err != nil {
		return nil, fmt.Errorf("not a Sigstore bundle: %w", err)
	}
	envelope, err := parsed.Envelope()
	if err != nil {
		return nil, errors.New("not an attestation; with cosign, use attest-blob and not sign-blob")
	}
	statement, err := envelope.Statement()
	if err != nil {
		return nil, fmt.Errorf("not an in-toto statement: %w", err)
	}
	// Neither sigstore-go nor cosign looks at the predicate type.
	if statement.GetPredicateType() != subject.predicateType {
		return nil, fmt.Errorf("its predicate type is %.200q, not %s", statement.GetPredicateType(), subject.predicateType)
	}
	for _, named := range statement.GetSubject() {
		if "sha256:"+named.GetDigest()["sha256"] == subject.digest.String() {
			return &Signature{subject, parsed}, nil
		}
	}
	return nil, fmt.Errorf("it is over another file than %s", subject)
}

// Dated reports whether the signature carries a timestamp or a log entry, trusted or not.
func (s *Signature) Dated() bool {
	stamps := s.bundle.GetVerificationMaterial().GetTimestampVerificationData().GetRfc3161Timestamps()
	return len(stamps) > 0 || s.logged()
}

func (s *Signature) logged() bool {
	return len(s.bundle.GetVerificationMaterial().GetTlogEntries()) > 0
}
