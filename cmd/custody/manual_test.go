package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var (
	checkout = os.DirFS("../..")

	codeSpan    = regexp.MustCompile("`[^`\n]+`")
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// pages gives the text of each page that the patterns match, by its path in the checkout.
func pages(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		names, _ := fs.Glob(checkout, pattern)
		if len(names) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, name := range names {
			text, err := fs.ReadFile(checkout, name)
			if err != nil {
				t.Fatal(err)
			}
			texts[name] = string(text)
		}
	}
	return texts
}

// anchorsOf spells a page's headings as GitHub does.
func anchorsOf(text string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(strings.TrimSpace(match[1])), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestLinksAndAnchorsResolve(t *testing.T) {
	texts := pages(t, "*.md", "docs/*.md", "docs/*/*.md", "evidence/published/README.md")
	linked := map[string]bool{}
	for page, text := range texts {
		prose := codeSpan.ReplaceAllString(fenced.ReplaceAllString(text, ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
				linked[target] = true
			}
			_, err := fs.Stat(checkout, target)
			if err != nil || (anchor != "" && !slices.Contains(anchorsOf(texts[target]), anchor)) {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			}
		}
	}
	for page := range texts {
		if strings.HasPrefix(page, "docs/") && !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}

func TestTheManualNamesEveryFlag(t *testing.T) {
	named := map[string]bool{"--help": true}
	flag := regexp.MustCompile(`--[a-z-]+`)
	for _, text := range pages(t, "docs/*.md", "docs/guides/*.md") {
		for _, name := range flag.FindAllString(text, -1) {
			named[name] = true
		}
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !named["--"+f.Name] {
				t.Errorf("the manual does not name --%s of %s", f.Name, cmd.CommandPath())
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(new(app).root())
}
