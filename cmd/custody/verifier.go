package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/custody/custody/evidence/sign"
)

// verifier checks trials, and their signer if the flags name one.
type verifier struct {
	trust         sign.Trust
	signatureFile string

	policy   *sign.Policy
	detached [][]byte
}

// addTrust adds the flags that name a signer.
func (f *verifier) addTrust(flags *pflag.FlagSet) {
	flags.StringVar(&f.trust.Key, "key", "", "require a signature by the public key in `FILE`")
	flags.StringVar(&f.trust.TrustedRoot, "trusted-root", "", "the Sigstore trusted root `FILE`, for keyless signatures and timestamps")
	flags.StringVar(&f.trust.Identity, "identity", "", "require a keyless signature by exactly this `NAME`, such as an e-mail address")
	flags.StringVar(&f.trust.Issuer, "issuer", "", "the `URL` of the identity's OpenID Connect issuer")
}

func (f *verifier) load(flags *pflag.FlagSet) (err error) {
	if err := refuseEmpty(flags, "key", "trusted-root", "identity", "issuer", "signature"); err != nil {
		return err
	}
	if f.policy, err = f.trust.Load(); err != nil || f.signatureFile == "" {
		return err
	}
	if f.policy == nil {
		return errors.New("--signature needs a signer to check it against: --key, or --trusted-root, --identity and --issuer")
	}
	signature, err := sign.ReadFile(f.signatureFile)
	f.detached = [][]byte{signature}
	return err
}
