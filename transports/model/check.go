package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
)

// A refusal lapses, so that a model that was mended is not withheld for good.
const refusalLife = 24 * time.Hour

// refusal is all that the cache holds. It is read only for a model that is
// already declared, so a forged one can withhold a model and do nothing else.
type refusal struct {
	Status int       `json:"status"`
	At     time.Time `json:"at"`
}

// Check sends the probe built for the model that token names, or that the flags
// name if token is empty, even if it is withheld. When the server refuses the
// key or the name, the model is withheld for a day or until a
// Check passes. A server that is merely down or busy changes nothing.
func (s *Settings) Check(ctx context.Context, token string, probe func(Choice) ([]byte, error)) (Choice, Reply, error) {
	var c *Client
	var err error
	if token == "" {
		c, err = s.open(ctx)
	} else {
		c, err = s.lookup(token)
	}
	if err != nil {
		return Choice{}, Reply{}, err
	}
	body, err := probe(c.choice)
	if err != nil {
		return c.choice, Reply{}, err
	}
	reply := c.Send(ctx, body)
	return c.choice, reply, c.remember(reply.Status)
}

// refusalPath depends on the endpoint, so a refusal does not follow a name to another server.
func (c *Client) refusalPath() string {
	d := &c.declared
	name := sha256.Sum256(fmt.Appendf(nil, "%q", []string{d.Protocol, d.URL, d.Model, d.KeyEnv}))
	return filepath.Join(c.cache, "models", fmt.Sprintf("%x.json", name))
}

func (c *Client) remember(status int) error {
	if c.cache == "" || c.server == nil {
		return nil
	}
	path := c.refusalPath()
	switch status {
	case http.StatusOK:
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		data, err := json.Marshal(refusal{status, time.Now().UTC()})
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
	}
	return nil
}

// withheld ignores a cache that it cannot read: a fault there must not take a declared model away.
func (c *Client) withheld() error {
	if c.cache == "" {
		return nil
	}
	data, _ := os.ReadFile(c.refusalPath())
	var last refusal
	if readable := json.Unmarshal(data, &last) == nil; readable && time.Since(last.At).Abs() < refusalLife {
		return fmt.Errorf("model %s is withheld: its server refused the last check with status %d; mend that and run `custody models check` again",
			c.choice.Name, last.Status)
	}
	return nil
}
