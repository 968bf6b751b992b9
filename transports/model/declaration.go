package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/custody/custody/transports/lazy"
)

// The protocols, spelled as in oracle/chat.
const (
	openAI    = "openai"
	reasoning = "openai-reasoning"
	anthropic = "anthropic"
	claude    = "claude"
	codex     = "codex"
	canned    = "canned"
)

const (
	defaultTimeout      = 5 * time.Minute
	defaultMinMemoryMiB = 512
	anthropicURL        = "https://api.anthropic.com"
	maxNameBytes        = 200
	maxFileBytes        = 16 << 20 // of the configuration, or of canned answers
)

// Unpinned stands for the weights of a model whose digest the operator did not give.
const Unpinned = "unpinned"

// Declaration is one [[model]] table of the operator's configuration.
type Declaration struct {
	Name     string `toml:"name"`     // the token that chooses it
	Protocol string `toml:"protocol"` // openai (default), openai-reasoning, anthropic, claude, codex or canned
	Model    string `toml:"model"`    // the provider's name for it; default Name
	URL      string `toml:"url"`
	KeyEnv   string `toml:"key_env"` // default OPENAI_API_KEY or ANTHROPIC_API_KEY
	Answers  string `toml:"answers"` // the file of canned answers
	Weights  string `toml:"weights"` // sha256:…, on the operator's word
	Timeout  string `toml:"timeout"` // of each attempt; default 5m

	AllowRemote  bool   `toml:"allow_remote"`
	Paid         *bool  `toml:"paid"`           // default: whether it is remote
	MinMemoryMiB *int64 `toml:"min_memory_mib"` // the memory guard; 0 turns it off
}

var (
	// A token cannot begin like a flag or a path, and holds no space, quote or shell syntax.
	tokenGrammar = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._:/@+-]*$`)
	// llama.cpp and vLLM list a model under the path it was loaded from. Such a name only ever goes into a JSON body.
	servedGrammar   = lazy.Regexp(`^[A-Za-z0-9./][A-Za-z0-9._:/@+-]*$`)
	weightsGrammar  = lazy.Regexp(`^sha256:[0-9a-f]{64}$`)
	variableGrammar = lazy.Regexp(`^[A-Z_][A-Z0-9_]*$`)
)

func checkToken(token string) error {
	if len(token) > maxNameBytes || !tokenGrammar().MatchString(token) || strings.Contains(token, "..") {
		return fmt.Errorf("%.80q is not a model name: use up to 200 ASCII letters, digits and . _ : / @ + -, beginning with a letter or digit", token)
	}
	return nil
}

// complete checks d and fills in its defaults.
func (d *Declaration) complete() error {
	if err := checkToken(d.Name); err != nil {
		return err
	}
	if d.Protocol == "" && d.Answers != "" {
		d.Protocol = canned
	}
	// Otherwise OpenAI's key would go to Anthropic.
	if d.Protocol == "" && strings.HasPrefix(d.URL+"/", anthropicURL+"/") {
		d.Protocol = anthropic
	}
	d.Protocol, d.Model = cmp.Or(d.Protocol, openAI), cmp.Or(d.Model, d.Name)
	d.Timeout = cmp.Or(d.Timeout, defaultTimeout.String())
	switch timeout, err := time.ParseDuration(d.Timeout); {
	case err != nil || timeout <= 0:
		return fmt.Errorf("timeout %q is not a duration such as 90s or 10m", d.Timeout)
	case d.Weights != "" && !weightsGrammar().MatchString(d.Weights):
		return fmt.Errorf("weights %q is not sha256: and 64 lower-case hex digits", d.Weights)
	case d.KeyEnv != "" && !variableGrammar().MatchString(d.KeyEnv):
		// Not echoed: the usual mistake is to paste the key itself.
		return errors.New("key_env must be the name of an environment variable in capitals, not the key")
	case d.MinMemoryMiB != nil && *d.MinMemoryMiB < 0:
		return errors.New("the memory guard cannot be negative; 0 turns it off")
	case (d.Answers != "") != (d.Protocol == canned):
		return errors.New("a file of answers and the protocol canned go together")
	}
	switch d.Protocol {
	case openAI, reasoning, anthropic:
		return d.completeServer()
	case claude, codex, canned:
		if d.URL != "" || d.KeyEnv != "" {
			return fmt.Errorf("the protocol %s takes no URL and no key_env", d.Protocol)
		}
		return checkToken(d.Model)
	}
	return fmt.Errorf("unknown protocol %q: use openai, openai-reasoning, anthropic, claude, codex or canned", d.Protocol)
}

// completeServer leaves in URL the base that ends before /chat/completions or /messages.
func (d *Declaration) completeServer() error {
	if d.Protocol == anthropic {
		d.URL = cmp.Or(d.URL, anthropicURL)
	}
	// The URL is not echoed: it may hold a password.
	base, err := url.Parse(d.URL)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		return errors.New("the model needs a URL such as http://127.0.0.1:8080/v1")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return errors.New("the model's URL may hold no password, query or fragment; put the key in its environment variable")
	case len(d.Model) > maxNameBytes || !servedGrammar().MatchString(d.Model):
		return checkToken(d.Model)
	}
	path := strings.TrimSuffix(strings.TrimRight(base.EscapedPath(), "/"), d.chatPath())
	if path == "" || d.Protocol == anthropic && !strings.HasSuffix(path, "/v1") {
		path += "/v1"
	}
	d.URL = base.Scheme + "://" + base.Host + path
	return nil
}

func (d *Declaration) keyVariable() string {
	if d.Protocol == anthropic {
		return cmp.Or(d.KeyEnv, "ANTHROPIC_API_KEY")
	}
	return cmp.Or(d.KeyEnv, "OPENAI_API_KEY")
}

// withholdsKey holds where a vendor's key, which may be set for other work, would cross the network in the clear.
func (d *Declaration) withholdsKey() bool {
	return d.KeyEnv == "" && d.remote() && strings.HasPrefix(strings.ToLower(d.URL), "http://")
}

func (d *Declaration) chatPath() string {
	if d.Protocol == anthropic {
		return "/messages"
	}
	return "/chat/completions"
}

// loopback goes by the URL's spelling alone: what a name resolves to can change.
func (d *Declaration) loopback() bool {
	base, err := url.Parse(d.URL)
	return err == nil && (strings.EqualFold(base.Hostname(), "localhost") || isLoopback(base.Hostname()))
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

func (d *Declaration) remote() bool { return d.Protocol != canned && !d.loopback() }
