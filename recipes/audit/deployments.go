package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/transports/userfile"
)

// Deployments chooses entries of the operator's deployments file. An empty list chooses all.
type Deployments struct {
	File                   string
	Services, Environments []string
}

// deployment is a [[deployment]] table.
type deployment struct {
	Service     string `toml:"service"`
	Environment string `toml:"environment"`
	Image       string `toml:"image"`
	Commit      string `toml:"commit"`
	SBOM        string `toml:"sbom"`
	Health      string `toml:"health"`
	CommitKey   string `toml:"commit_key"`
}

// listed is a deployment that knows its place in the file.
type listed struct {
	deployment
	file  userfile.TOML
	index int
}

func (d listed) errorf(key, format string, args ...any) error {
	return d.file.Errorf(fmt.Sprintf("deployment.%d.%s", d.index, key), key+" "+format, args...)
}

func (d deployment) planned() release.Deployment {
	return release.Deployment{Service: d.Service, Environment: d.Environment, Image: d.Image, Commit: strings.ToLower(d.Commit)}
}

func (d Deployments) read() ([]listed, error) {
	if d.File == "" {
		return nil, errors.New("--deployments is missing; name the TOML file that lists what runs where")
	}
	file, err := readOperatorFile(d.File)
	if err != nil {
		return nil, fmt.Errorf("--deployments: %w", err)
	}
	return d.parse(file)
}

func (d Deployments) parse(file userfile.TOML) (chosen []listed, err error) {
	var parsed struct {
		Deployment []deployment `toml:"deployment"`
	}
	if err := file.Decode(&parsed); err != nil {
		return nil, err
	}
	admits := func(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	seen := map[release.Deployment]bool{}
	for i, table := range parsed.Deployment {
		entry := listed{table, file, i}
		switch {
		case entry.Service == "":
			return nil, entry.errorf("service", "is missing")
		case entry.Environment == "":
			return nil, entry.errorf("environment", "is missing")
		case seen[entry.planned()]:
			return nil, entry.errorf("service", "%s is listed twice for %s, with the same image and commit", entry.Service, entry.Environment)
		case admits(d.Services, entry.Service) && admits(d.Environments, entry.Environment):
			chosen = append(chosen, entry)
		}
		seen[entry.planned()] = true
	}
	// A mistyped name must not pass for a deployment with nothing wrong.
	for _, name := range slices.Concat(d.Services, d.Environments) {
		if !slices.ContainsFunc(chosen, func(entry listed) bool { return entry.Service == name || entry.Environment == name }) {
			return nil, fmt.Errorf("%s: no deployment of %q fits --service and --environment", file.Name, name)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%s lists nothing; add a [[deployment]] table", file.Name)
	}
	return chosen, nil
}
