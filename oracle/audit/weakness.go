package audit

import (
	"regexp"
	"strconv"
	"strings"
)

// SecretMessage stands in for the message of a result that is AboutSecret.
const SecretMessage = "A secret is written into the file."

// AboutSecret reports whether a weakness is a credential in the code. A tool's
// words about one, and the lines that it flags, may hold a value that nothing has masked.
func AboutSecret(cwe int) bool { return cwe == 259 || cwe == 321 || cwe == 798 }

var cwePattern = regexp.MustCompile(`[Cc][Ww][Ee][-/: ]?([0-9]{1,5})`)

// FirstCWE returns the number of the first weakness that text names, or 0.
func FirstCWE(text string) (cwe int) {
	if match := cwePattern.FindStringSubmatch(text); match != nil {
		cwe, _ = strconv.Atoi(match[1]) // the pattern admits only a few digits
	}
	return cwe
}

// Severity puts another tool's word, or a score from 0 to 10, on the audit's scale. It returns "" for anything else.
func Severity(given string) string {
	whole, _, _ := strings.Cut(given, ".")
	switch strings.ToLower(whole) {
	case "critical", "9", "10":
		return "critical"
	case "high", "error", "7", "8":
		return "high"
	case "medium", "moderate", "warning", "4", "5", "6":
		return "medium"
	case "low", "info", "note", "none", "0", "1", "2", "3":
		return "low"
	}
	return ""
}
