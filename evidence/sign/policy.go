package sign

import (
	"crypto"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/signature"
)

// Trust names the signer whom the person verifying expects: a key, or an
// identity with its issuer and a trusted root.
type Trust struct {
	// Key is the path of a public key.
	Key string
	// TrustedRoot is the path of a Sigstore trusted root. Beside a key it serves to check timestamps.
	TrustedRoot string
	// Identity and Issuer are compared exactly with the signer's certificate.
	Identity, Issuer string
}

// Policy is a Trust with its files loaded.
type Policy struct {
	signer   string
	keyless  bool
	root     *root.TrustedRoot
	material root.TrustedMaterialCollection
	who      verify.PolicyOption
	// all is set, in place of the rest, for a policy that All made.
	all []*Policy
}

// All is the policy that requires a signature from each of several signers.
func All(first *Policy, more ...*Policy) *Policy {
	all := new(Policy)
	var signers []string
	for _, policy := range append([]*Policy{first}, more...) {
		all.all, signers = append(all.all, policy.Each()...), append(signers, policy.signer)
	}
	all.signer = strings.Join(signers, " and ")
	return all
}

// Each gives a policy for each signer whom this one requires.
func (p *Policy) Each() []*Policy {
	if p.all != nil {
		return p.all
	}
	return []*Policy{p}
}

// Load returns nil if the Trust is empty.
func (t Trust) Load() (*Policy, error) {
	p := &Policy{keyless: t.Key == ""}
	var err error
	switch {
	case t == Trust{}:
		return nil, nil
	case t.Key != "" && t.Identity+t.Issuer != "":
		return nil, errors.New("name the signer either by --key or by --identity and --issuer")
	case t.Key != "":
		err = p.trustKey(t.Key)
	case t.TrustedRoot == "" || t.Identity == "" || t.Issuer == "":
		return nil, errors.New("a keyless signer takes all of --trusted-root, --identity and --issuer; otherwise give --key")
	default:
		err = p.trustIdentity(t.Identity, t.Issuer)
	}
	if err == nil && t.TrustedRoot != "" {
		err = p.trustRoot(t.TrustedRoot)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Policy) trustKey(path string) error {
	public, err := loadPublicKey(path)
	if err != nil {
		return err
	}
	verifier, err := signature.LoadVerifier(public, crypto.SHA256)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// The hint in a signature is the signer's own word, so it selects nothing.
	p.material = append(p.material, root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		return root.NewExpiringKey(verifier, time.Time{}, time.Time{}), nil
	}))
	sum, err := fingerprint(public)
	p.signer, p.who = "key "+sum.String(), verify.WithKey()
	return err
}

func (p *Policy) trustIdentity(identity, issuer string) error {
	expected, err := verify.NewShortCertificateIdentity(issuer, "", identity, "")
	p.signer, p.who = fmt.Sprintf("%s (issuer %s)", identity, issuer), verify.WithCertificateIdentity(expected)
	return err
}

func (p *Policy) trustRoot(path string) error {
	text, err := ReadFile(path)
	if err != nil {
		return err
	}
	if p.root, err = root.NewTrustedRootFromJSON(text); err != nil {
		return fmt.Errorf("%s is not a Sigstore trusted root (`cosign trusted-root create` makes one): %w", path, err)
	}
	p.material = append(p.material, p.root)
	return nil
}

// Signer describes whom the policy expects.
func (p *Policy) Signer() string { return p.signer }

// Check requires the signature to be an expected signer's. It returns the
// earliest time at which a trusted authority saw it, or the zero time.
func (p *Policy) Check(s *Signature) (seen time.Time, err error) {
	for _, one := range p.Each() {
		if seen, err = one.check(s); err == nil {
			break
		}
	}
	return seen, err
}

func (p *Policy) check(s *Signature) (seen time.Time, err error) {
	switch byKey := s.bundle.GetVerificationMaterial().GetPublicKey() != nil; {
	case byKey && p.keyless:
		return seen, errors.New("it was made with a key; check it with --key")
	case !byKey && !p.keyless:
		return seen, errors.New("it is keyless; check it with --trusted-root, --identity and --issuer")
	}
	verifier, err := verify.NewVerifier(p.material, p.requirements(s)...)
	if err != nil {
		return seen, err
	}
	sum, err := hex.DecodeString(s.subject.digest.Encoded())
	if err != nil {
		return seen, err
	}
	result, err := verifier.Verify(s.bundle, verify.NewPolicy(verify.WithArtifactDigest("sha256", sum), p.who))
	if err != nil {
		return seen, err
	}
	for _, stamp := range result.VerifiedTimestamps {
		if seen.IsZero() || stamp.Timestamp.Before(seen) {
			seen = stamp.Timestamp.UTC()
		}
	}
	return seen, nil
}

// requirements follow from the root wherever a certificate is trusted, so that
// stripping a log entry from a signature cannot lower them.
func (p *Policy) requirements(s *Signature) []verify.VerifierOption {
	if !p.keyless && (p.root == nil || !s.Dated()) {
		return []verify.VerifierOption{verify.WithNoObserverTimestamps()}
	}
	options := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(p.root.RekorLogs()) > 0 && (p.keyless || s.logged()) {
		options = append(options, verify.WithTransparencyLog(1))
	}
	if len(p.root.CTLogs()) > 0 && p.keyless {
		options = append(options, verify.WithSignedCertificateTimestamps(1))
	}
	return options
}
