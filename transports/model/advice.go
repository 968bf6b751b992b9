package model

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
)

// advise gives the model up when a refusal is about the declaration and not the prompt, and says what to mend.
func (c *Client) advise(reply *Reply) {
	if c.server == nil || reply.Problem != "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch status := reply.Status; {
	case status == http.StatusUnauthorized:
		reply.Detail = c.keyAdvice()
	case c.answered: // so the declaration is sound; a firewall may refuse one prompt for the code in it
		return
	case status == http.StatusForbidden:
		reply.Detail = c.keyAdvice()
	case status == http.StatusNotFound:
		reply.Detail = "check the model's name, its URL and its protocol"
	case status == http.StatusBadRequest && c.declared.Protocol == openAI && bytes.Contains(reply.Body, []byte("Use 'max_completion_tokens'")):
		reply.Detail = "declare the model with the protocol " + reasoning
	default:
		return
	}
	c.dead = cmp.Or(c.dead, fmt.Sprintf("status %d; %s", reply.Status, reply.Detail))
}

func (c *Client) keyAdvice() string {
	if c.declared.withholdsKey() {
		return "the server may want a key; use https, or name its variable as key_env in --config to send it in the clear"
	}
	if c.server.key == "" {
		return "the server may want a key, and " + c.declared.keyVariable() + " is not set"
	}
	return "check the key in " + c.declared.keyVariable()
}
