package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/chat"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
)

var (
	// misquoteReason and shownFile read what the audit's judge writes: a vote's reason, and the files of its question.
	misquoteReason = lazy.Regexp(`(?s)^a quote is not in (.+?): (.*?)(…?)$`)
	shownFile      = lazy.Regexp("(?m)^File (.+?)(?:, lines \\d+ to \\d+ of \\d+)?:\n(`{3,})\n")
)

// leastLikeness is the share of its pairs of characters that a passage must have in common with a quote, to be what the model meant.
const leastLikeness = 0.5

// describeMisquote sets a rejected quote beside the nearest code that the model was shown. It is nil for any other reason.
func describeMisquote(reason string, transcript []audit.Call) []block {
	match := misquoteReason().FindStringSubmatch(reason)
	if match == nil {
		return nil
	}
	claimed, quote, clipped := match[1], match[2], match[3] != ""
	file, passage := nearestPassage(quote, claimed, shownFiles(transcript))
	if clipped {
		passage = startOf(passage, len(quote))
	}
	said := block{Kind: textBlock, Title: "The model quotes " + claimed + " as", Tone: "bad", Text: textOf(quote)}
	line, quoteAt, passageAt := firstUnlikeLine(quote, passage, record.Tolerance{})
	switch {
	case passage == "":
		return []block{said, {Kind: proseBlock, Title: "Nothing like that is in the code that it was shown."}}
	case line == 0:
		return []block{said, {Kind: proseBlock, Title: fmt.Sprintf("That is in %s, not in %s.", file, claimed)}}
	}
	stands := block{Kind: textBlock, Title: file + " has", Tone: "good"}
	said.Text, stands.Text = contrast(quote, passage, quoteAt, passageAt)
	return []block{said, stands}
}

// shownFiles gives each file's name and text.
func shownFiles(transcript []audit.Call) (files []fact) {
	for _, call := range transcript {
		for _, message := range call.Messages {
			for _, at := range shownFile().FindAllStringSubmatchIndex(message.Content, -1) {
				name, fence := message.Content[at[2]:at[3]], message.Content[at[4]:at[5]]
				code, _, _ := strings.Cut(message.Content[at[1]:], "\n"+fence+"\n")
				if message.Role == chat.User && !slices.Contains(files, fact{name, code}) {
					files = append(files, fact{name, code})
				}
			}
		}
	}
	return files
}

// nearestPassage compares the quote with every run of as many lines that are not blank. The file that the model named wins a tie.
func nearestPassage(quote, claimed string, files []fact) (file, passage string) {
	pairs, best := pairsOf(quote), leastLikeness
	height := len(slices.DeleteFunc(strings.Split(quote, "\n"), isBlank))
	for _, shown := range files {
		lines := strings.Split(shown[1], "\n")
		for from := range lines {
			candidate := strings.TrimSpace(strings.Join(firstFilled(lines[from:], height), "\n"))
			if strings.Contains(candidate, quote) {
				candidate = quote
			}
			if like := likeness(pairs, len(quote), candidate); like > best || (like == best && shown[0] == claimed && file != claimed) {
				best, file, passage = like, shown[0], candidate
			}
		}
	}
	return file, passage
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// firstFilled takes lines until so many are not blank, and none if the first is.
func firstFilled(lines []string, filled int) []string {
	taken := 0
	for ; taken < len(lines) && filled > 0 && !isBlank(lines[0]); taken++ {
		if !isBlank(lines[taken]) {
			filled--
		}
	}
	return lines[:taken]
}

func pairsOf(text string) map[string]int {
	pairs := map[string]int{}
	for i := 1; i < len(text); i++ {
		pairs[text[i-1:i+1]]++
	}
	return pairs
}

// likeness is Dice's coefficient.
func likeness(pairs map[string]int, length int, candidate string) float64 {
	shared := 0
	for pair, n := range pairsOf(candidate) {
		shared += min(n, pairs[pair])
	}
	return 2 * float64(shared) / float64(max(length+len(candidate)-2, 1))
}
