package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/transports/userfile"
)

type signFlags struct {
	key, token, attach, out string
	signer                  sign.Signer
}

func (a *app) signCommand() *cobra.Command {
	var f signFlags
	cmd := &cobra.Command{
		Use:   "sign TARGET",
		Short: "Sign a trial's receipt, or pre-register a plan that has not run",
		Long: `Verify a trial, then sign its receipt. The signature is kept in the ledger, and
export adds it to the bundle; a bundle is signed in place. Signing a trial that
plan has just made pre-registers the plan: the run binds that signature.

With --key alone no network is used. With --identity-token and no --fulcio,
Sigstore's public service signs, and your identity enters its public log for good.`,
		Example: `  custody sign t1 --key custody.key
  custody plan recipe.toml --trial t2 && custody sign t2 --key custody.key && custody run --trial t2
  custody sign t1.custody --identity-token token.jwt`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.attach != "" && (f.key+f.token != "" || f.signer != sign.Signer{}) {
				return usageError(cmd, errors.New("--attach adds a finished signature, and takes no key, token or service"))
			}
			verified, err := a.verified(args[0])
			if err == nil && f.out != "" {
				err = evidence.CheckOutside(f.out, verified.Source.Path)
			}
			if err != nil {
				return err
			}
			signed, err := a.sign(cmd.Context(), verified, &f)
			if err != nil {
				return err
			}
			if f.out != "" {
				if err := createFile(f.out, 0o644, userfile.Content(signed.Signature)); err != nil {
					return errors.Join(err, errors.New("the signature is kept in "+signed.Path))
				}
			}
			if signed.Subject == "plan" {
				a.say("The plan is pre-registered. To run it: custody run --trial %s", verified.Trial.Header.Trial)
			}
			return a.printEither(signed, "signed   %s %s\nkept in  %s\n", signed.Subject, signed.Digest, signed.Path)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.key, "key", "", "sign with the private key in `FILE`")
	flags.StringVar(&f.token, "identity-token", "", "sign without a key, with the OpenID Connect token in `FILE`")
	flags.StringVar(&f.signer.Timestamp, "timestamp", "", "add an RFC 3161 timestamp from the authority at `URL`")
	flags.StringVar(&f.signer.Fulcio, "fulcio", "", "the `URL` of your own certificate authority; no public service is then used")
	flags.StringVar(&f.signer.Rekor, "rekor", "", "enter the signature in the transparency log at `URL`")
	flags.StringVar(&f.attach, "attach", "", "add the attestation in `FILE`, such as one from cosign, instead of signing")
	flags.StringVar(&f.out, "out", "", "also write the signature to the new `FILE`")
	return cmd
}

func (a *app) sign(ctx context.Context, verified *evidence.Verified, f *signFlags) (_ *evidence.Signed, err error) {
	if f.attach != "" {
		signature, err := sign.ReadFile(f.attach)
		if err != nil {
			return nil, err
		}
		return verified.Attach(signature)
	}
	if f.key != "" {
		if f.signer.Key, err = sign.LoadKey(f.key, a.keyPassword); err != nil {
			return nil, err
		}
	}
	if f.token != "" {
		if _, err := os.Stat(f.token); err != nil {
			// The argument may be the token itself, which must not reach a log.
			return nil, errors.New("--identity-token names no readable file; put the token in a file, since others can see a command's arguments")
		}
		token, err := sign.ReadFile(f.token)
		if err != nil {
			return nil, err
		}
		f.signer.IdentityToken = string(token)
	}
	return verified.Sign(ctx, f.signer)
}
