package rules

import (
	"strings"
	"unicode"
)

// Tokens is a set of dangerous things that a string may hold.
type Tokens uint64

// Punctuation lists the characters that are tokens.
const Punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~ \n"

// The tokens that are not single characters.
const (
	DotDot Tokens = 1 << (len(Punctuation) + iota)
	LeadingSlash
	LeadingSlashes
	NoLeadingSlash
	// Letters stands for letters and the underscore, without which no name can be written.
	Letters
	// Unexamined is what input lacks once it has passed a check whose strictness is unknown.
	Unexamined
	// Placed is what input lacks once it has filled a field of a template whose text is unknown.
	Placed
	// Segmented is what a route's variable lacks if it matches one segment of the path.
	Segmented
	// Relative is what the pieces of a path lack if the whole had no leading slash.
	Relative
)

// AllCharacters is what a string of letters, digits and underscores lacks.
const AllCharacters = NoLeadingSlash - 1

// Token returns what a string lacks if text does not occur in it; 0 if that says nothing.
func Token(text string) Tokens {
	switch text {
	case "..", "../":
		return DotDot
	case ".":
		return characterBit('.') | DotDot
	case "/":
		return characterBit('/') | LeadingSlash | LeadingSlashes
	case "//":
		return LeadingSlashes
	}
	if len(text) != 1 {
		return 0
	}
	return characterBit(text[0])
}

// TokensIn returns the tokens that a string made of text's characters may hold.
func TokensIn(text string) Tokens {
	var found Tokens
	for i := range len(text) {
		found |= Token(text[i : i+1])
	}
	return found
}

// TokensOutside returns the tokens that a string made of text's characters lacks.
func TokensOutside(text string) Tokens {
	absent := AllCharacters &^ TokensIn(text)
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '_' || unicode.IsLetter(r) }) {
		absent |= Letters
	}
	return absent
}

func characterBit(c byte) Tokens {
	if i := strings.IndexByte(Punctuation, c); i >= 0 {
		return 1 << i
	}
	return 0
}

// namedToken reads a token as rule files spell it.
func namedToken(name string) Tokens {
	switch name {
	case "leading /":
		return LeadingSlash
	case "leading //":
		return LeadingSlashes
	case "letters":
		return Letters
	case "no leading /":
		return NoLeadingSlash
	}
	return Token(name)
}
