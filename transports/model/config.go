package model

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/custody/custody/transports/userfile"
)

// readConfig reads the operator's file of [[model]] tables.
func readConfig(path string) ([]Declaration, error) {
	text, err := userfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	var config struct {
		Models []Declaration `toml:"model"`
	}
	file := userfile.TOML{Name: path, Text: text}
	if err := file.Decode(&config); err != nil {
		unquoted, _, _ := strings.Cut(err.Error(), `, in "`) // the line may hold a pasted key
		return nil, errors.New(unquoted)
	}
	seen := map[string]bool{}
	for i := range config.Models {
		d, key := &config.Models[i], fmt.Sprint("model.", i)
		if d.Name == "" {
			return nil, file.Errorf(key, "the model needs a name, by which --model chooses it")
		}
		if d.Answers != "" && !filepath.IsAbs(d.Answers) {
			d.Answers = filepath.Join(filepath.Dir(path), d.Answers)
		}
		if err := d.complete(); err != nil {
			return nil, file.Errorf(key, "%w", err)
		}
		if seen[d.Name] {
			return nil, file.Errorf(key, "two models are named %s; rename one", d.Name)
		}
		seen[d.Name] = true
	}
	return config.Models, nil
}
