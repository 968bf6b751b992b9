// Package exposure searches all that a bundle would publish for secrets: the plan, its case
// tables, every record, and the inputs. It says where each one is, and never what it is.
package exposure

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/secrets"
)

// maxFindings bounds the search's memory. It is far more than a message lists.
const maxFindings = 1000

const namedSecrets = "a file of secrets, by its name"

// Finding is a place that holds a secret.
type Finding struct {
	// Place is a path, by any part of which the finding can be allowed: inputs/NAME/FILE,
	// plan/KEY…, cases/CASE/KEY…, recipe.toml, tables/FILE, or ROLE/CASE/ and then stdout, stderr or a file.
	Place string
	// What is the kind of secret.
	What string
}

// Search is one trial's.
type Search struct {
	Trial *replay.Result
	// Inputs opens, by digest, the files of the inputs that the bundle holds beside the trial.
	Inputs map[ledger.Digest]func() (io.ReadCloser, error)
	// Masked says that the trial's inputs and blobs are source code in which secrets were masked already.
	Masked bool
	// Allowed holds the globs of places that may be published.
	Allowed []string
	// Excerpt, if set, is how much of each blob is published, and says that no input's file is.
	Excerpt int64
}

// search is a Search under way.
type search struct {
	Search

	group    errgroup.Group
	mu       sync.Mutex
	findings map[string]string
	// searched holds what was found, or "", in each content that has been read.
	searched map[contentKey]string
	// inPlan says that the plan or its cases hold a secret, be it allowed or not.
	inPlan atomic.Bool
}

type contentKey struct {
	digest ledger.Digest
	rules  secrets.Rules
}

// Run returns the findings that are not allowed, by place.
func (asked Search) Run() ([]Finding, error) {
	s := &search{Search: asked, findings: map[string]string{}, searched: map[contentKey]string{}}
	s.group.SetLimit(runtime.GOMAXPROCS(0))
	err := s.searchPlan()
	s.searchRecords()
	if err := errors.Join(err, s.group.Wait()); err != nil {
		return nil, err
	}
	if err := s.searchBeside(); err != nil {
		return nil, err
	}
	var findings []Finding
	for _, place := range slices.Sorted(maps.Keys(s.findings)) {
		findings = append(findings, Finding{place, s.findings[place]})
	}
	return findings, nil
}

func (s *search) allows(place string) bool { return secrets.Allows(s.Allowed, place) }

func (s *search) add(place, what string) {
	if top, _, _ := strings.Cut(place, "/"); what != "" && (top == "plan" || top == "cases") {
		s.inPlan.Store(true)
	}
	if what == "" || s.allows(place) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.findings) < maxFindings {
		s.findings[place] = what
	}
}

// searchContent reads content that has a digest only once, however many places hold it.
func (s *search) searchContent(place string, key contentKey, open func() (io.ReadCloser, error)) error {
	if s.allows(place) {
		return nil
	}
	s.mu.Lock()
	what, known := s.searched[key]
	s.mu.Unlock()
	if known {
		s.add(place, what)
		return nil
	}
	what, err := s.read(place, key.rules, open)
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	s.add(place, what)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.searched[key] = what
	return nil
}

// read describes the first secret in some content as it is and, unless only an excerpt is published, unpacked.
func (s *search) read(place string, rules secrets.Rules, open func() (io.ReadCloser, error)) (string, error) {
	content, err := open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	buffered := bufio.NewReaderSize(io.LimitReader(content, cmp.Or(s.Excerpt, math.MaxInt64)), startBytes)
	start, err := buffered.Peek(startBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	packed := s.Excerpt == 0 && isPacked(start)
	if secret, err := rules.Search(buffered); secret != nil || err != nil || !packed {
		return describe(secret), err
	}
	again, err := open()
	if err != nil {
		return "", err
	}
	defer again.Close()
	return searchPacked(place, rules, again)
}

func describe(secret *secrets.Secret) string {
	if secret == nil {
		return ""
	}
	return fmt.Sprintf("%s, on line %d", secret.Kind, secret.Line)
}

// rulesFor chooses how to search a file, or a stream.
func (s *search) rulesFor(name string) secrets.Rules {
	rules := secrets.RulesFor(name)
	rules.Code = rules.Code || s.Masked
	return rules
}
