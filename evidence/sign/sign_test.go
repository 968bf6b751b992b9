package sign

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/sigstore/sigstore-go/pkg/testing/data"

	"github.com/custody/custody/evidence/internal/sigstoretest"
)

var receipt = Receipt(digest.FromString("a receipt"))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func password(text string) func() (string, error) {
	return func() (string, error) { return text, nil }
}

func newKey(t testing.TB) (key *Key, publicPath string) {
	private, public, err := GenerateKey("")
	if err != nil {
		t.Fatal(err)
	}
	return must(LoadKey(write(t, private), nil)), write(t, public)
}

func checked(signature []byte, subject Subject, trust Trust) (time.Time, error) {
	parsed, err := Parse(signature, subject)
	if err != nil {
		return time.Time{}, err
	}
	return must(trust.Load()).Check(parsed)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestSigners(t *testing.T) {
	service, stranger := sigstoretest.Start(t), sigstoretest.Start(t)
	key, public := newKey(t)
	_, otherKey := newKey(t)
	byKey := Signer{Key: key}
	stamped := Signer{Key: key, Timestamp: service.Timestamp}
	keyless := Signer{IdentityToken: sigstoretest.Token + "\r\n", Fulcio: service.Fulcio, Timestamp: service.Timestamp}
	logged := Signer{IdentityToken: sigstoretest.Token, Fulcio: service.Fulcio, Rekor: service.Rekor}
	root, rootWithLog := service.TrustedRoot(false), service.TrustedRoot(true)
	author := func(root string) Trust {
		return Trust{TrustedRoot: root, Identity: sigstoretest.Identity, Issuer: sigstoretest.Issuer}
	}
	for name, test := range map[string]struct {
		signer  Signer
		trust   Trust
		dated   bool
		refusal string
	}{
		"key":                    {byKey, Trust{Key: public}, false, ""},
		"key with a root":        {byKey, Trust{Key: public, TrustedRoot: rootWithLog}, false, ""},
		"timestamp":              {stamped, Trust{Key: public, TrustedRoot: rootWithLog}, true, ""},
		"timestamp without root": {stamped, Trust{Key: public}, false, ""},
		"logged key":             {Signer{Key: key, Rekor: service.Rekor}, Trust{Key: public, TrustedRoot: rootWithLog}, true, ""},
		"keyless":                {keyless, author(root), true, ""},
		"keyless in a log":       {logged, author(rootWithLog), true, ""},
		"wrong key":              {byKey, Trust{Key: otherKey}, false, "signature"},
		"wrong time authority":   {stamped, Trust{Key: public, TrustedRoot: stranger.TrustedRoot(false)}, false, "timestamp"},
		"wrong identity":         {keyless, Trust{TrustedRoot: root, Identity: "other@example.test", Issuer: sigstoretest.Issuer}, false, "SAN"},
		"identity is no pattern": {keyless, Trust{TrustedRoot: root, Identity: ".*", Issuer: sigstoretest.Issuer}, false, "SAN"},
		"wrong issuer":           {keyless, Trust{TrustedRoot: root, Identity: sigstoretest.Identity, Issuer: "other"}, false, "issuer"},
		"wrong certifier":        {Signer{IdentityToken: sigstoretest.Token, Fulcio: stranger.Fulcio, Timestamp: service.Timestamp}, author(root), false, "certificate"},
		"root requires its log":  {keyless, author(rootWithLog), false, "log"},
		"key for an identity":    {stamped, author(root), false, "made with a key"},
		"identity for a key":     {keyless, Trust{Key: public}, false, "is keyless"},
	} {
		t.Run(name, func(t *testing.T) {
			seen, err := checked(must(test.signer.Sign(t.Context(), receipt)), receipt, test.trust)
			if test.refusal != "" {
				wantError(t, err, test.refusal)
			} else if err != nil || seen.IsZero() == test.dated {
				t.Errorf("seen at %v, error %v", seen, err)
			}
		})
	}
}

func TestSignatureBindsItsSubject(t *testing.T) {
	key, public := newKey(t)
	signature := must(Signer{Key: key}.Sign(t.Context(), receipt))
	other := Receipt(digest.FromString("another"))
	_, err := checked(signature, other, Trust{Key: public})
	wantError(t, err, "over another file")
	_, err = checked(signature, Plan(receipt.digest), Trust{Key: public})
	wantError(t, err, "predicate type")
	payload := func(s Subject) []byte { return base64.StdEncoding.AppendEncode(nil, must(s.statement())) }
	_, err = checked(bytes.Replace(signature, payload(receipt), payload(other), 1), other, Trust{Key: public})
	wantError(t, err, "failed to verify signature")
}

// The bundle was signed through the public service, and has a log entry and an
// embedded certificate timestamp. Its subject is a SHA-512, which a Subject cannot
// be, so passing every check but that one is the most it can show.
func TestPublicServiceSignatureMeetsTheRequirements(t *testing.T) {
	root := write(t, must(data.TrustedRoot(t, "public-good.json").MarshalJSON()))
	policy := must(Trust{TrustedRoot: root, Identity: "any", Issuer: "any"}.Load())
	signature := &Signature{receipt, data.Bundle(t, "sigstore.js@2.0.0-provenance.sigstore.json")}
	if len(policy.requirements(signature)) != 3 {
		t.Error("the public root must require a time, a log entry and a certificate timestamp")
	}
	_, err := policy.Check(signature)
	wantError(t, err, "artifact digest")
}

func TestSignerRefusals(t *testing.T) {
	service := sigstoretest.Start(t)
	key, _ := newKey(t)
	for want, signer := range map[string]Signer{
		"either --key":      {},
		"no use with --key": {Key: key, Fulcio: service.Fulcio},
		"three parts":       {IdentityToken: "x", Fulcio: service.Fulcio},
		"proof of its time": {IdentityToken: sigstoretest.Token, Fulcio: service.Fulcio},
		"https://":          {IdentityToken: sigstoretest.Token, Fulcio: "no-scheme", Timestamp: service.Timestamp},
		"accept [token]":    {IdentityToken: sigstoretest.Token + "x", Fulcio: service.Fulcio, Timestamp: service.Timestamp},
		"returned 404":      {Key: key, Timestamp: service.Timestamp + "/absent"},
	} {
		_, err := signer.Sign(t.Context(), receipt)
		wantError(t, err, want)
	}
}

func TestKeyFiles(t *testing.T) {
	private, public, err := GenerateKey("secret")
	if err != nil {
		t.Fatal(err)
	}
	savedOnWindows := func(text []byte) string {
		return write(t, append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...))
	}
	key := must(LoadKey(savedOnWindows(private), password("secret")))
	must(checked(must(Signer{Key: key}.Sign(t.Context(), receipt)), receipt, Trust{Key: savedOnWindows(public)}))

	_, err = LoadKey(write(t, private), password("wrong"))
	wantError(t, err, "check the password")
	_, err = LoadKey(write(t, public), nil)
	wantError(t, err, "takes the private key")
	for want, trust := range map[string]Trust{
		"takes the public key":        {Key: write(t, private)},
		"no key in PEM form":          {Key: write(t, []byte("ssh-ed25519 AAAA"))},
		"larger than the limit":       {Key: write(t, make([]byte, maxBytes+1))},
		"takes all of":                {Identity: "a", Issuer: "b"},
		"either by --key":             {Key: "k", Identity: "a"},
		"not a Sigstore trusted root": {Key: write(t, public), TrustedRoot: write(t, []byte("{}"))},
	} {
		_, err := trust.Load()
		wantError(t, err, want)
	}
	if _, err := (Trust{Key: filepath.Join(t.TempDir(), "absent")}).Load(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func FuzzOnlyTheSignerPasses(f *testing.F) {
	key, _ := newKey(f)
	_, stranger := newKey(f)
	policy := must(Trust{Key: stranger}.Load())
	f.Add(must(Signer{Key: key}.Sign(f.Context(), receipt)))
	f.Add([]byte(`{"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json","dsseEnvelope":{},"verificationMaterial":{"publicKey":{}}}`))
	f.Add([]byte(`{}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if parsed, err := Parse(data, receipt); err == nil {
			if _, err := policy.Check(parsed); err == nil {
				t.Error("a key that signed nothing was accepted")
			}
		}
	})
}
