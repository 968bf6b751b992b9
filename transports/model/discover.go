package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const discoverTimeout = 10 * time.Second

// discover asks the server at --model-url for its model, and takes it only if there is exactly one.
func (s *Settings) discover(ctx context.Context) (*Client, error) {
	nameless, err := s.nameless()
	if err != nil {
		return nil, err
	}
	listed, err := nameless.listModels(ctx)
	var served []string
	for _, entry := range listed {
		served = append(served, entry.ID)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("asking %s for its models: %w", nameless.declared.URL, err)
	case len(served) == 0:
		return nil, fmt.Errorf("%s lists no model: load one, or name it with --model", nameless.declared.URL)
	case len(served) > 1:
		return nil, fmt.Errorf("%s lists %d models, among them %.80q: choose one with --model", nameless.declared.URL, len(served), served[:min(len(served), 10)])
	}
	name := served[0]
	if checkToken(name) != nil {
		name = path.Base(name)
	}
	d, err := s.fromFlags(name, served[0])
	if err != nil {
		return nil, fmt.Errorf("the model that %s lists: %w; give it another name in the server", nameless.declared.URL, err)
	}
	return s.connect(d)
}

// nameless connects to --model-url before any model is known.
func (s *Settings) nameless() (*Client, error) {
	d, err := s.fromFlags("server", "")
	if err != nil {
		return nil, err
	}
	return s.connect(d)
}

// listedModel is an entry of a server's list. vLLM gives the weights' path as Root, and llama.cpp their Meta.
type listedModel struct {
	ID      string         `json:"id"`
	Created jsontext.Value `json:"created"`
	Owner   jsontext.Value `json:"owned_by"`
	Root    jsontext.Value `json:"root"`
	Meta    struct {
		Parameters jsontext.Value `json:"n_params"`
		Size       jsontext.Value `json:"size"`
	} `json:"meta"`
}

func (c *Client) listModels(ctx context.Context) ([]listedModel, error) {
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	reply := c.server.exchange(ctx, http.MethodGet, "/models", nil)
	c.secrets.reply(&reply)
	var list struct {
		Data []listedModel `json:"data"`
	}
	switch {
	case reply.Problem != "":
		return nil, errors.New(reply.Detail)
	case reply.Status == http.StatusUnauthorized:
		return nil, fmt.Errorf("status 401; %s", c.keyAdvice())
	case reply.Status != http.StatusOK || json.Unmarshal(reply.Body, &list) != nil:
		return nil, fmt.Errorf("status %d and no list, but %.120q; check the URL and the key, or name the model with --model", reply.Status, reply.Body)
	}
	return list.Data, nil
}
