package model

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/transports/userfile"
)

// cannedAnswer is one entry of a file of answers, which is a JSON array of them.
type cannedAnswer struct {
	Match string         `json:"match"` // text in the prompt; empty matches every prompt
	Reply jsontext.Value `json:"reply"` // a string is the reply's text, and other JSON is its own
}

// useCanned answers by content and not by order, so parallel calls get the same answers every time.
func (c *Client) useCanned() error {
	data, err := userfile.Read(c.declared.Answers, maxFileBytes)
	if err != nil {
		return err
	}
	answers, err := parseCanned(data)
	if err != nil {
		return fmt.Errorf(`%s: %w; write [{"match": "text in the prompt", "reply": …}, …]`, c.declared.Answers, err)
	}
	c.choice.Weights = fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	c.attempt = func(_ context.Context, prompt []byte) Reply {
		for _, answer := range answers {
			if bytes.Contains(prompt, []byte(answer.Match)) {
				return Reply{Status: http.StatusOK, Body: answer.text()}
			}
		}
		return Reply{Status: http.StatusNotFound, Body: []byte("no canned answer matches this prompt")}
	}
	return nil
}

func parseCanned(data []byte) ([]cannedAnswer, error) {
	var answers []cannedAnswer
	if err := json.Unmarshal(data, &answers, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	for i, answer := range answers {
		if answer.Reply == nil {
			return nil, fmt.Errorf("answer %d has no reply", i+1)
		}
	}
	return answers, nil
}

func (a cannedAnswer) text() []byte {
	if text, err := jsontext.AppendUnquote(nil, a.Reply); err == nil {
		return text
	}
	return bytes.Clone(a.Reply)
}
