package audit

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// What one use of a tool may find, and what the model is shown of it.
const (
	maxRawBytes     = 1 << 20
	maxSummaryBytes = 2000
	maxSummaryLines = 40
	maxHitBytes     = 200
)

// ToolUse is one read or search. It is computed from the stored copies, so a
// forged result cannot enter the record.
type ToolUse struct {
	Unit   string `json:"unit"` // the call that asked for it
	Action string `json:"action"`
	Target string `json:"target"`
	Raw    string `json:"raw"`
	Shown  string `json:"shown"`
}

// useTool returns the result, and how many of its bytes the model does not see.
func (s *snapshot) useTool(said answer) (use ToolUse, withheld int) {
	use = ToolUse{Action: said.Action, Target: clip(said.Target, maxHitBytes)}
	var title string
	if said.Action == "read" {
		title, use.Raw = s.read(said.Target, said.Line)
	} else {
		title, use.Raw = s.search(said.Target)
	}
	use.Raw = clip(use.Raw, maxRawBytes)
	var summary string
	count := 0
	for line := range strings.Lines(use.Raw) {
		if count == maxSummaryLines || count > 0 && len(summary)+len(line) > maxSummaryBytes {
			title += fmt.Sprintf(" The first %d lines follow.", count)
			break
		}
		summary += clip(line, maxSummaryBytes)
		count++
	}
	use.Shown = title + "\n"
	if summary != "" {
		use.Shown += fenced(strings.TrimSuffix(summary, "\n"))
	}
	return use, max(0, len(use.Raw)-len(summary))
}

func (s *snapshot) read(file string, from int) (title, raw string) {
	stored := s.sources[path.Clean(file)]
	if stored == nil || !stored.IsPython() || len(stored.starts) == 0 {
		return "There is no Python file with that path, or it is empty.", ""
	}
	last := len(stored.starts)
	from = min(max(from, 1), last)
	return fmt.Sprintf("File %s, from line %d of %d.", stored.Path, from, last), stored.lines(from, last)
}

func (s *snapshot) search(text string) (title, raw string) {
	var hits strings.Builder
	count := 0
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		stored := s.sources[name]
		if text == "" || !stored.IsPython() || !strings.Contains(stored.Text, text) {
			continue
		}
		number := 0
		for line := range strings.Lines(stored.Text) {
			if number++; !strings.Contains(line, text) {
				continue
			}
			if count++; hits.Len() < maxRawBytes {
				fmt.Fprintf(&hits, "%s:%d: %s\n", name, number, clip(strings.Trim(line, " \t\n"), maxHitBytes))
			}
		}
	}
	return fmt.Sprintf("Lines that hold the text: %d.", count), hits.String()
}
