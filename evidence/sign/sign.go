package sign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	sigstore "github.com/sigstore/sigstore-go/pkg/sign"
)

// Sigstore's public service.
const (
	publicFulcio    = "https://fulcio.sigstore.dev"
	publicRekor     = "https://rekor.sigstore.dev"
	publicTimestamp = "https://timestamp.sigstore.dev/api/v1/timestamp"
)

// Signer signs with a key or with an identity token. With a key alone it uses no network.
type Signer struct {
	Key *Key
	// IdentityToken is an OpenID Connect token, for which Fulcio certifies a key that is used once.
	IdentityToken string
	// Fulcio, Rekor and Timestamp are the addresses of a certificate authority, a
	// transparency log (version 1) and an RFC 3161 authority. A token without
	// Fulcio goes to Sigstore's public service, which then supplies the others too.
	Fulcio, Rekor, Timestamp string
}

// Sign returns a signature over subject.
func (s Signer) Sign(ctx context.Context, subject Subject) ([]byte, error) {
	s = s.withDefaults()
	if err := s.check(); err != nil {
		return nil, err
	}
	statement, err := subject.statement()
	if err != nil {
		return nil, err
	}
	key, err := s.keypair()
	if err != nil {
		return nil, err
	}
	signed, err := sigstore.Bundle(&sigstore.DSSEData{Data: statement, PayloadType: payloadType}, key, s.options(ctx))
	if err != nil {
		return nil, s.explain(err)
	}
	data, err := (&bundle.Bundle{Bundle: signed}).MarshalJSON()
	if err != nil {
		return nil, err
	}
	// The protobuf library varies its white space on purpose.
	text := jsontext.Value(data)
	if err := text.Compact(); err != nil {
		return nil, err
	}
	if _, err := Parse(text, subject); err != nil {
		return nil, fmt.Errorf("the services' answers make no valid signature: %w", err)
	}
	return append(text, '\n'), nil
}

func (s Signer) withDefaults() Signer {
	s.IdentityToken = strings.TrimSpace(s.IdentityToken)
	if s.IdentityToken != "" && s.Fulcio == "" {
		s.Fulcio, s.Rekor, s.Timestamp = publicFulcio, cmp.Or(s.Rekor, publicRekor), cmp.Or(s.Timestamp, publicTimestamp)
	}
	return s
}

func (s Signer) check() error {
	switch {
	case (s.Key == nil) == (s.IdentityToken == ""):
		return errors.New("sign with either --key FILE (`custody keygen` makes one) or --identity-token FILE")
	case s.Key != nil && s.Fulcio != "":
		return errors.New("--fulcio certifies an identity token, and has no use with --key")
	case s.Key != nil:
		return nil
	case strings.Count(s.IdentityToken, ".") != 2:
		return errors.New("the identity token is not a JSON Web Token of three parts; give the token alone")
	case s.Rekor == "" && s.Timestamp == "":
		return errors.New("a keyless certificate expires within minutes, so the signature needs a proof of its time; add --timestamp URL or --rekor URL")
	}
	address, err := url.Parse(s.Fulcio)
	if err != nil || address.Scheme != "https" && !net.ParseIP(address.Hostname()).IsLoopback() {
		return fmt.Errorf("--fulcio %q would expose the identity token; use an https:// address", s.Fulcio)
	}
	return nil
}

func (s Signer) keypair() (sigstore.Keypair, error) {
	if s.Key != nil {
		return keypair{s.Key.private}, nil
	}
	return sigstore.NewEphemeralKeypair(nil)
}

func (s Signer) options(ctx context.Context) sigstore.BundleOptions {
	options := sigstore.BundleOptions{Context: ctx}
	if s.Fulcio != "" {
		options.CertificateProvider = sigstore.NewFulcio(&sigstore.FulcioOptions{BaseURL: strings.TrimSuffix(s.Fulcio, "/")})
		options.CertificateProviderOptions = &sigstore.CertificateProviderOptions{IDToken: s.IdentityToken}
	}
	if s.Rekor != "" {
		options.TransparencyLogs = []sigstore.Transparency{sigstore.NewRekor(&sigstore.RekorOptions{BaseURL: s.Rekor})}
	}
	if s.Timestamp != "" {
		authority := sigstore.NewTimestampAuthority(&sigstore.TimestampAuthorityOptions{URL: s.Timestamp})
		options.TimestampAuthorities = []*sigstore.TimestampAuthority{authority}
	}
	return options
}

// explain shortens a service's answer, which may be a whole page and may repeat the token.
func (s Signer) explain(err error) error {
	if s.IdentityToken == "" {
		return fmt.Errorf("cannot sign: %.500s", err.Error())
	}
	return fmt.Errorf("cannot sign (an identity token lasts minutes, and its audience must be sigstore): %.500s",
		strings.ReplaceAll(err.Error(), s.IdentityToken, "[token]"))
}
