package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// commandArgs are constant but for the declared model's name. A version of the
// command that lacks one of the flags refuses to run, rather than run with tools.
func commandArgs(protocol, model string) []string {
	if protocol == claude {
		return []string{
			"--print", "--output-format", "json", "--model", model, "--tools", "",
			"--strict-mcp-config", "--setting-sources", "", "--disable-slash-commands", "--no-session-persistence",
		}
	}
	args := []string{
		"exec", "--json", "--model", model, "--sandbox", "read-only", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config",
		"-c", `web_search="disabled"`, "-c", "project_doc_max_bytes=0",
	}
	// codex has no one switch for its tools, so oracle/chat also rejects an answer that used any.
	for _, feature := range []string{"shell_tool", "unified_exec", "view_image", "apps", "plugins", "multi_agent", "browser_use", "computer_use"} {
		args = append(args, "-c", "features."+feature+"=false")
	}
	return append(args, "-")
}

// commandKeys are the variables from which the commands take credentials.
var commandKeys = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY",
	"ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
}

func (c *Client) useCommand() error {
	// LookPath refuses a program found through the current folder, which may be the audited one.
	program, err := exec.LookPath(c.declared.Protocol)
	if err != nil {
		return fmt.Errorf("%w; install the command and sign in to it", err)
	}
	signIn, keys := codexLogin, []string(nil)
	if c.declared.Protocol == claude {
		if signIn, keys, err = claudeLogin(); err != nil {
			return err
		}
	}
	for _, variable := range commandKeys {
		keys = append(keys, strings.TrimSpace(os.Getenv(variable)))
	}
	c.secrets = newScrubber(keys...)
	c.attempt = func(ctx context.Context, prompt []byte) Reply { return c.runCommand(ctx, program, signIn, prompt) }
	return nil
}

func (c *Client) runCommand(ctx context.Context, program string, signIn login, prompt []byte) Reply {
	private, err := os.MkdirTemp("", "custody-model-")
	if err != nil {
		return Reply{Problem: Unreachable, Detail: err.Error()}
	}
	defer os.RemoveAll(private)
	empty := filepath.Join(private, "empty")
	if err := os.Mkdir(empty, 0o700); err != nil {
		return Reply{Problem: Unreachable, Detail: err.Error()}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := &boundedBuffer{full: stop}, &boundedBuffer{full: stop}
	command := exec.CommandContext(ctx, program, commandArgs(c.declared.Protocol, c.declared.Model)...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = empty, bytes.NewReader(prompt), stdout, stderr
	command.WaitDelay = time.Second
	killGroupOnCancel(command)
	if err := signIn(command, private); err != nil {
		return Reply{Problem: Unreachable, Detail: err.Error()}
	}
	if err := command.Start(); err != nil {
		return Reply{Problem: Unreachable, Detail: err.Error()}
	}
	err = command.Wait()

	reply := Reply{Status: http.StatusOK, Body: stdout.data}
	switch {
	case len(stdout.data) > maxBodyBytes:
		reply.overflow()
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
	case ctx.Err() != nil:
		reply.Status, reply.Problem, reply.Detail = 0, Cut, "the command was stopped"
	default:
		// Scrubbed before it is shortened, so that no half of a key is left.
		complaint := bytes.TrimSpace(c.secrets.bytes(stderr.data, &reply.Masked))
		reply.Status = http.StatusInternalServerError
		reply.Detail = fmt.Sprintf("%s: %v: %s", c.declared.Protocol, err, complaint[max(0, len(complaint)-1000):])
	}
	return reply
}

// boundedBuffer keeps one byte more than a body may have, and then calls full.
type boundedBuffer struct {
	data []byte
	full func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p[:min(len(p), maxBodyBytes+1-len(b.data))]...)
	if len(b.data) > maxBodyBytes {
		b.full()
	}
	return len(p), nil
}
