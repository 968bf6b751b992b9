package model

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/transports/userfile"
)

// login gives a command the operator's way of signing in, and none of their instructions,
// hooks or plugins. It may write in private, which is removed after the call.
type login func(command *exec.Cmd, private string) error

// ownFolder is where a command keeps its settings.
func ownFolder(variable, name string) string {
	home, _ := os.UserHomeDir() // with no home, nothing is found there
	return cmp.Or(os.Getenv(variable), filepath.Join(home, name))
}

// claudeSettings are those that sign in to a gateway, Bedrock, Vertex or Foundry.
type claudeSettings struct {
	Env            map[string]jsontext.Value `json:"env,omitempty"`
	KeyHelper      string                    `json:"apiKeyHelper,omitempty"`
	AWSRefresh     string                    `json:"awsAuthRefresh,omitempty"`
	AWSExport      string                    `json:"awsCredentialExport,omitempty"`
	GCPRefresh     string                    `json:"gcpAuthRefresh,omitempty"`
	ModelOverrides jsontext.Value            `json:"modelOverrides,omitzero"`
}

// claudeLogin also returns the keys that the settings hold.
func claudeLogin() (_ login, keys []string, _ error) {
	path := filepath.Join(ownFolder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
	text := []byte("{}")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		if text, err = userfile.Read(path, maxFileBytes); err != nil {
			return nil, nil, err
		}
	}
	var settings claudeSettings
	// The decoder's message is left out, since it may quote a key.
	if len(text) > 0 && json.Unmarshal(text, &settings, jsontext.AllowDuplicateNames(true)) != nil {
		return nil, nil, fmt.Errorf("%s, which may say how claude signs in, is not valid JSON; mend it", path)
	}
	for name, value := range settings.Env {
		if key, err := jsontext.AppendUnquote(nil, value); err == nil && slices.Contains(commandKeys, name) {
			keys = append(keys, strings.TrimSpace(string(key)))
		}
	}
	kept, err := json.Marshal(settings)
	return func(command *exec.Cmd, private string) error {
		// A file, because every user of the machine can read arguments.
		file := filepath.Join(private, "settings.json")
		command.Args = append(command.Args, "--settings", file)
		return os.WriteFile(file, kept, 0o600)
	}, keys, err
}

// codexLogin moves codex to another home if its own holds instructions, which no flag turns off.
// The sign-in is linked and not copied, since codex writes refreshed tokens to it.
func codexLogin(command *exec.Cmd, private string) error {
	home, err := filepath.Abs(ownFolder("CODEX_HOME", ".codex"))
	holds := func(name string) bool {
		_, err := os.Stat(filepath.Join(home, name))
		return err == nil
	}
	if err != nil || !slices.ContainsFunc([]string{"AGENTS.md", "AGENTS.override.md"}, holds) {
		return err
	}
	command.Env = append(command.Environ(), "CODEX_HOME="+private)
	return os.Symlink(filepath.Join(home, "auth.json"), filepath.Join(private, "auth.json"))
}
