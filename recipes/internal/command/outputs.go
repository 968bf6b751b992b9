package command

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
)

// output is an entry of a case's outputs.
type output struct {
	path                   string
	digestOnly, uncompared bool
}

// keeping is a case's keep table.
type keeping struct {
	Stdout string `toml:"stdout"`
	Stderr string `toml:"stderr"`
	// Written keeps every file that the case writes in its folder.
	Written bool `toml:"written"`
}

var errOutputForm = errors.New(`an output is a path, or a table like { path = "big.bin", keep = "digest", compare = false }`)

// parseOutput reads a path, or a table that has one.
func parseOutput(entry any) (o output, err error) {
	if name, isText := entry.(string); isText {
		return output{path: name}, nil
	}
	table, _ := entry.(map[string]any)
	name, hasPath := table["path"].(string)
	keep, hasKeep := table["keep"].(string)
	compare, hasCompare := table["compare"].(bool)
	known := 0
	for _, has := range []bool{hasPath, hasKeep, hasCompare} {
		if has {
			known++
		}
	}
	if !hasPath || known != len(table) {
		return o, errOutputForm
	}
	o = output{path: name, uncompared: hasCompare && !compare}
	o.digestOnly, err = keepsDigest(keep)
	return o, err
}

func keepsDigest(keep string) (bool, error) {
	if keep != "" && keep != "content" && keep != "digest" {
		return false, fmt.Errorf(`keep is %.80q; it must be "content" or "digest"`, keep)
	}
	return keep == "digest", nil
}

func cleanOutput(name string) (string, error) {
	if !filepath.IsLocal(name) || strings.ContainsRune(name, 0) || path.Clean(name) == "." {
		return "", fmt.Errorf(`the output %.80q must be a file, a folder or a glob inside the folder where the case starts, like "out/result.csv"; "**" is all of it`, name)
	}
	return path.Clean(name), nil
}

// fillOutputs sets what the template says of a case's files and streams.
func (t *template) fillOutputs(v *values, c *record.Case) {
	for _, entry := range t.Outputs {
		o, err := parseOutput(entry)
		if err != nil {
			v.fail("outputs: %w", err)
			continue
		}
		for _, name := range v.fillList([]string{o.path}) {
			if name, err = cleanOutput(name); err != nil {
				v.fail("%w", err)
			}
			c.Outputs = append(c.Outputs, name)
			if o.digestOnly {
				c.Keep.DigestOnly = append(c.Keep.DigestOnly, record.FilePrefix+name)
			}
			if o.uncompared {
				c.Keep.Uncompared = append(c.Keep.Uncompared, name)
			}
		}
	}
	for _, stream := range [...][2]string{{record.Stdout, t.Keep.Stdout}, {record.Stderr, t.Keep.Stderr}} {
		if digestOnly, err := keepsDigest(stream[1]); err != nil {
			v.fail("%s: %w", stream[0], err)
		} else if digestOnly {
			c.Keep.DigestOnly = append(c.Keep.DigestOnly, stream[0])
		}
	}
	c.Keep = record.Keep{DigestOnly: sortedSet(c.Keep.DigestOnly), Uncompared: sortedSet(c.Keep.Uncompared), Written: t.Keep.Written}
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

// declareOutputs has every file that a check or a metric reads collected, and refuses to read what is not kept.
func (p *drafter) declareOutputs(c *record.Case) (err error) {
	digestOnly := record.Select(c.Keep.DigestOnly, record.FilePrefix)
	const readsReports = "expect.junit"
	declare := func(source, reader string) {
		name, isFile := strings.CutPrefix(source, record.FilePrefix)
		if isFile {
			cleaned, problem := cleanOutput(name)
			if problem == nil && strings.Contains(name, "*") && reader != readsReports {
				problem = fmt.Errorf("a check or a metric reads one file, and %.80q is a glob", name)
			}
			c.Outputs, err = append(c.Outputs, cleaned), errors.Join(err, problem)
		}
		if reader != "" && (slices.Contains(c.Keep.DigestOnly, source) || isFile && overlaps(name, digestOnly, c.Keep.DigestOnly)) {
			err = errors.Join(err, fmt.Errorf(`%s reads %s, of which keep = "digest" keeps no content`, reader, name))
		}
	}
	for _, check := range c.Checks {
		switch {
		case check.JUnit:
			declare(check.Of, readsReports)
		case check.Equals != nil || check.Matches != "":
			declare(check.Of, "expect")
		default: // that a file is there, and its digest, are on record

			declare(check.Of, "")
		}
	}
	if c.Expect.Stdout != nil {
		declare(record.Stdout, "expect")
	}
	if c.Expect.Stderr != nil {
		declare(record.Stderr, "expect")
	}
	for _, measure := range p.spec.Measures {
		declare(measure.From, "the metric "+measure.Name)
	}
	c.Outputs = sortedSet(c.Outputs)
	if len(record.Select(c.Outputs, "").Globs) > record.MaxGlobs {
		return fmt.Errorf("a case has more than the limit of %d globs among its outputs", record.MaxGlobs)
	}
	return err
}

// overlaps reports whether a file, or one that a glob stands for, may be kept only by digest.
func overlaps(name string, digestOnly record.Selection, sources []string) bool {
	return digestOnly.Has(name) || slices.ContainsFunc(sources, func(source string) bool {
		output, isFile := strings.CutPrefix(source, record.FilePrefix)
		return isFile && record.Covers(name, output)
	})
}
