package audit

import (
	"fmt"
	"strings"

	"github.com/custody/custody/oracle/record"
)

// maxToolText bounds what the outputs repeat of a tool's own words.
const maxToolText = 500

// breakage says how a process failed to reach an exit of its own, if it did.
func breakage(o *record.Observation, lost string) (stage, message string) {
	if o == nil {
		return "not_observed", "its run has no record: " + lost
	}
	switch o.End {
	case record.EndExit:
		return "", ""
	case record.EndSignal:
		return "crashed", fmt.Sprintf("it was killed by signal %d%s", *o.Signal, lastWords(o))
	case record.EndStartFailed:
		return o.End, clip(o.Note, maxToolText)
	case record.EndTimeout:
		return o.End, "it ran out of time; allow more with --tool-timeout"
	case record.EndMemoryLimit:
		return o.End, "it ran out of memory; allow more with --tool-memory"
	case record.EndOutputLimit:
		return o.End, "it wrote more than the limit on output; narrow the rules, or leave files out with --exclude"
	}
	return o.End, "it was stopped at its " + strings.ReplaceAll(o.End, "_", " ")
}

// lastWords returns the two ends of standard error, where a trace gives its cause, to end a message with.
func lastWords(o *record.Observation) string {
	text := strings.TrimSpace(string(o.Stderr))
	if text == "" {
		return ""
	}
	if first, rest, several := strings.Cut(text, "\n"); several {
		text = clip(first, maxToolText/2) + " … " + rest[strings.LastIndexByte(rest, '\n')+1:]
	}
	return ": " + toolText(text)
}

func toolText(text string) string { return clip(strings.ToValidUTF8(text, "\uFFFD"), maxToolText) }
