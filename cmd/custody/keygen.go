package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/transports/userfile"
)

const passwordVariable = "CUSTODY_KEY_PASSWORD"

func (a *app) keygenCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make a key pair for signing: NAME.key to keep and NAME.pub to publish",
		Long: `Make an ECDSA P-256 key pair. Existing files are never replaced. The private
key is added to the .gitignore in its folder.

If ` + passwordVariable + ` is set, the private key is encrypted with it, in
cosign's format. Otherwise only its file mode protects it.`,
		Example: "  custody keygen\n  custody keygen --out ~/.keys/lab",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			password := os.Getenv(passwordVariable)
			private, public, err := sign.GenerateKey(password)
			if err != nil {
				return err
			}
			name := strings.TrimSuffix(out, ".key")
			if err := createFile(name+".key", 0o600, userfile.Content(private)); err != nil {
				return err
			}
			if err := createFile(name+".pub", 0o644, userfile.Content(public)); err != nil {
				return errors.Join(err, os.Remove(name+".key"))
			}
			if err := ignoreInGit(name + ".key"); err != nil {
				return errors.Join(err, os.Remove(name+".key"), os.Remove(name+".pub"))
			}
			a.say("added %s.key to the .gitignore beside it", name)
			if password == "" {
				a.say("%s.key is not encrypted, since %s is not set", name, passwordVariable)
			}
			return a.printEither(map[string]any{"private_key": name + ".key", "public_key": name + ".pub", "encrypted": password != ""},
				"private key  %s.key\npublic key   %[1]s.pub\n", name)
		},
	}
	cmd.Flags().StringVar(&out, "out", "custody", "the `NAME` of the two files, without .key or .pub")
	return cmd
}

// keyPassword takes an encrypted key's password from the environment, or asks on a terminal.
func (a *app) keyPassword() (string, error) {
	for _, variable := range []string{passwordVariable, "COSIGN_PASSWORD"} {
		if password, set := os.LookupEnv(variable); set {
			return password, nil
		}
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", errors.New("set " + passwordVariable)
	}
	fmt.Fprint(a.stderr, "Password for the key: ")
	defer fmt.Fprintln(a.stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), err
}
