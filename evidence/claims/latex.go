package claims

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/internal/escape"
	"github.com/custody/custody/transports/lazy"
)

// Names are looked up rather than made commands, since a command's name may hold letters only.
// An unknown name stops LaTeX, so a paper cannot print a number that its evidence no longer gives.
const latexPreamble = `% Written by "custody claims": edit the claims file, not this one.
% \custodyvalue{NAME} is a value or an evidence.metric. \custodyclaim{ID},
% \custodylimits{ID} and \custodystatus{ID} are a claim's text, limits and status.
% \custodynote{TEXT} follows what leaves something out; define it first to set it otherwise.
\providecommand{\custodynote}[1]{\ifmmode\mbox{ (#1)}\else\ (#1)\fi}
\providecommand{\custodyset}[3]{\expandafter\long\expandafter\def\csname custody:#1:\detokenize{#2}\endcsname{#3}}
\providecommand{\custodyget}[2]{\ifcsname custody:#1:\detokenize{#2}\endcsname\csname custody:#1:\detokenize{#2}\expandafter\endcsname
  \else\PackageError{custody}{The claim ledger has no #1 "\detokenize{#2}"}{Run "custody claims" to see why.}\fi}
\providecommand{\custodyvalue}[1]{\custodyget{value}{#1}}
\providecommand{\custodyclaim}[1]{\custodyget{claim}{#1}}
\providecommand{\custodylimits}[1]{\custodyget{limits}{#1}}
\providecommand{\custodystatus}[1]{\custodyget{status}{#1}}
`

var latexName = lazy.Regexp(`^[A-Za-z0-9_.+/-]+$`)

func (l *Ledger) latex() []byte {
	out := bytes.NewBufferString(latexPreamble)
	set := func(kind, name, text string, notes ...string) {
		text = escape.LaTeX(text)
		if note := strings.Join(notes, "; "); note != "" {
			text += `\custodynote{` + escape.LaTeX(note) + `}`
		}
		if latexName().MatchString(name) {
			fmt.Fprintf(out, "\\custodyset{%s}{%s}{%s}\n", kind, name, text)
		}
	}
	for _, v := range l.Values {
		if v.Problem == "" && !v.Constant {
			set("value", v.Name, v.Text, v.Note)
		}
	}
	for _, c := range l.Claims {
		text := c.Text
		if c.Status != Supported {
			text = "(" + strings.ToUpper(c.Status) + ") " + text
		}
		set("claim", c.ID, text, c.Notes...)
		set("limits", c.ID, c.Limits)
		set("status", c.ID, c.Status)
	}
	for _, e := range l.Evidence {
		if e.Problem != "" {
			continue
		}
		for _, metric := range slices.Sorted(maps.Keys(e.Metrics)) {
			set("value", e.Name+"."+metric, string(e.Metrics[metric]), e.coverage(metric))
		}
	}
	return out.Bytes()
}
