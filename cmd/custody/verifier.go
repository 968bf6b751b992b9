package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/custody/custody/evidence/sign"
)

// verifier checks trials, and their signer if the flags name one.
type verifier struct {
	trust                sign.Trust
	keys, signatureFiles []string

	policy   *sign.Policy
	detached [][]byte
}

// addTrust adds the flags that name a signer.
func (f *verifier) addTrust(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.keys, "key", nil, "require a signature by the public key in `FILE`; if repeated, by every one")
	flags.StringVar(&f.trust.TrustedRoot, "trusted-root", "", "the Sigstore trusted root `FILE`, for keyless signatures and timestamps")
	flags.StringVar(&f.trust.Identity, "identity", "", "require a keyless signature by exactly this `NAME`, such as an e-mail address")
	flags.StringVar(&f.trust.Issuer, "issuer", "", "the `URL` of the identity's OpenID Connect issuer")
}

func (f *verifier) load(flags *pflag.FlagSet) (err error) {
	if err := refuseEmpty(flags, "key", "trusted-root", "identity", "issuer", "signature"); err != nil {
		return err
	}
	if f.policy, err = f.loadPolicy(); err != nil {
		return err
	}
	if f.policy == nil && f.signatureFiles != nil {
		return errors.New("--signature needs a signer to check it against: --key, or --trusted-root, --identity and --issuer")
	}
	for _, file := range f.signatureFiles {
		signature, err := sign.ReadFile(file)
		if err != nil {
			return err
		}
		f.detached = append(f.detached, signature)
	}
	return nil
}

func (f *verifier) loadPolicy() (*sign.Policy, error) {
	if f.keys == nil {
		return f.trust.Load()
	}
	policies := make([]*sign.Policy, len(f.keys))
	for i, key := range f.keys {
		trust := f.trust
		trust.Key = key
		policy, err := trust.Load()
		if err != nil {
			return nil, err
		}
		policies[i] = policy
	}
	return sign.All(policies[0], policies[1:]...), nil
}
