package model

import (
	"fmt"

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
	file := userfile.TOML{Name: path, Text: text, Private: true}
	if err := file.Decode(&config); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i := range config.Models {
		d, key := &config.Models[i], fmt.Sprint("model.", i)
		if d.Name == "" {
			return nil, file.Errorf(key, "the model needs a name, by which --model chooses it")
		}
		if d.Answers != "" {
			d.Answers = file.Beside(d.Answers)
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
