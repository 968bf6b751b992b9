package github

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
)

// maxPayloadBytes is the most that GitHub delivers.
const maxPayloadBytes = 25 << 20

// Event is what a pull_request or push delivery says: that a target's head is at a commit.
type Event struct {
	Target
	Commit string
}

// ReadEvent parses a webhook's payload, as the exact bytes that were delivered, only
// if signature, the value of X-Hub-Signature-256, is their HMAC-SHA256 under secret.
func ReadEvent(delivered io.Reader, signature, secret string) (*Event, error) {
	if secret == "" {
		return nil, errors.New("there is no secret to check it with; set CUSTODY_WEBHOOK_SECRET")
	}
	payload, err := io.ReadAll(io.LimitReader(delivered, maxPayloadBytes+1))
	if err != nil {
		return nil, err
	}
	if len(payload) > maxPayloadBytes {
		return nil, errors.New("it is larger than 25 MiB, which no delivery is")
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	if !hmac.Equal([]byte(strings.TrimSpace(signature)), []byte("sha256="+hex.EncodeToString(mac.Sum(nil)))) {
		return nil, errors.New("its signature is not valid; pass the X-Hub-Signature-256 header as --signature, and the body byte for byte")
	}
	return parseEvent(payload)
}

func parseEvent(payload []byte) (*Event, error) {
	var said struct {
		Repository struct {
			Name string `json:"full_name"`
		} `json:"repository"`
		Pull *struct {
			Number int    `json:"number"`
			Head   commit `json:"head"`
		} `json:"pull_request"`
		Ref   string `json:"ref"`
		After string `json:"after"`
	}
	if err := json.Unmarshal(payload, &said); err != nil {
		return nil, fmt.Errorf("it is not an event in JSON; set the webhook's content type to application/json: %w", err)
	}
	event := &Event{Target: Target{Repository: said.Repository.Name}}
	if said.Pull != nil {
		event.Pull, event.Commit = said.Pull.Number, said.Pull.Head.SHA
	} else if branch, isBranch := strings.CutPrefix(said.Ref, "refs/heads/"); isBranch {
		event.Branch, event.Commit = branch, said.After
	}
	if event.Commit == "" || event.Check() != nil {
		return nil, errors.New("it is neither a pull_request event nor a push to a branch")
	}
	return event, nil
}
