package secrets

import (
	"iter"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

const onCommandLine = "password on a command line"

// passwordFlag is how the programs whose names begin alike take a password.
type passwordFlag struct {
	programs, flags string
	// after is what parts a user's name from the password, where the flag takes both.
	after string
	// attached flags take no separate word: `mysql -p db` asks for the password.
	attached bool
	// command must come before the flag.
	command string
}

var passwordFlags = []passwordFlag{
	{programs: "curl", flags: "-u -U --user --proxy-user", after: ":"},
	{programs: "curl", flags: "--oauth2-bearer --pass"},
	{programs: "http xh", flags: "-a --auth", after: ":"},
	{programs: "mysql mariadb 7z rar unrar", flags: "-p", attached: true},
	{programs: "sshpass mongo twine cqlsh", flags: "-p"},
	{programs: "docker podman helm az oc", flags: "-p", command: "login"},
	{programs: "redis-cli", flags: "-a --pass"},
	{programs: "ldap", flags: "-w"},
	{programs: "sqlcmd bcp ipmitool mosquitto_ zip unzip", flags: "-P"}, //nolint:misspell // the broker's name
	{programs: "smbclient rpcclient", flags: "-U --user", after: "%"},
	{programs: "lftp", flags: "-u", after: ","},
	{programs: "openssl", flags: "-pass -passin -passout -password", after: "pass:"},
	{programs: "openssl", flags: "-k"},
	{programs: "keytool jarsigner", flags: "-storepass -keypass"},
}

var (
	programEnd = lazy.Regexp(`^[\w.-]{0,20}[ \t"']`)
	// longFlag and variable are as any program takes them: --password X, PGPASSWORD=X psql.
	longFlag = lazy.Regexp(`^--[a-zA-Z][\w-]{2,40}[= \t"']`)
	variable = lazy.Regexp(`(?:^|[\s"'])([A-Z][A-Z0-9_]{0,40}(?:PASS|PASSWORD|PWD|TOKEN|SECRET|KEY))$`)
)

// findOnCommandLines finds the passwords among a program's arguments.
func findOnCommandLines(text string) (found []Secret) {
	add := func(value word) {
		if value = value.unquoted(); isLiteral(value) {
			found = append(found, Secret{Kind: onCommandLine, start: value.start, end: value.start + len(value.text)})
		}
	}
	findInVariables(text, add)
	if !holdsFlag(text) {
		return found
	}
	findAfterLongFlags(text, add)
	for _, rule := range passwordFlags {
		for program := range strings.FieldsSeq(rule.programs) {
			for words := range commandsOf(program, text) {
				rule.find(words, add)
			}
		}
	}
	return found
}

// holdsFlag spares most text the search for each program.
func holdsFlag(text string) bool {
	for at := range occurrences(text, "-") {
		word := strings.TrimPrefix(text[at+1:], "-")
		if at > 0 && strings.IndexByte(" \t\"'", text[at-1]) >= 0 && word != "" && word[0] > '9' && alphanumeric(word[0]) {
			return true
		}
	}
	return false
}

// commandsOf yields the words of each command that starts a program.
func commandsOf(program, text string) iter.Seq[[]word] {
	return func(yield func([]word) bool) {
		// A name among the words that were just read needs no reading of its own, unless they were cut off soon after it.
		read := 0
		for at := range occurrences(text, program) {
			if at < read || !startsWord(text, at) || !programEnd().MatchString(text[at+len(program):]) {
				continue
			}
			words := commandWords(text, at, maxCommandBytes)
			if !yield(words) {
				return
			}
			read = min(words[len(words)-1].start, at+maxCommandBytes/2)
			if nested := slices.IndexFunc(words[1:], func(w word) bool { return strings.Contains(w.text, " ") }); nested >= 0 {
				read = min(read, words[1+nested].start) // a quoted word may be a command itself
			}
		}
	}
}

func (rule passwordFlag) find(words []word, add func(word)) {
	ready := rule.command == ""
	for i, w := range words {
		if ready = ready || w.text == rule.command; !ready {
			continue
		}
		for flag := range strings.FieldsSeq(rule.flags) {
			value, given := rule.valueOf(flag, words[i:])
			value = value.unquoted()
			if user, _, parted := strings.Cut(value.text, rule.after); given && parted {
				add(value.from(len(user) + len(rule.after)))
			}
		}
	}
}

// valueOf returns the flag's value if the first word is that flag.
func (rule passwordFlag) valueOf(flag string, words []word) (value word, given bool) {
	first, short := words[0].text, len(flag) == 2
	// In `curl -sSu admin:password`, the last of the letters takes the next word.
	clustered := short && rule.after != "" && len(first) <= 6 && strings.LastIndexByte(first, '-') == 0 && strings.HasSuffix(first, flag[1:])
	switch {
	case first == flag || clustered:
		if rule.attached || len(words) == 1 {
			return value, false
		}
		return words[1], true
	case strings.HasPrefix(first, flag+"="):
		return words[0].from(len(flag) + 1), true
	case short && strings.HasPrefix(first, flag) && (rule.attached || rule.after != "" || strings.ContainsAny(first, digits)):
		return words[0].from(len(flag)), true
	}
	return value, false
}

func findAfterLongFlags(text string, add func(word)) {
	for at := range occurrences(text, "--") {
		if at+2 == len(text) || !alphanumeric(text[at+2]) {
			continue
		}
		flag := longFlag().FindString(text[at:])
		if flag == "" {
			continue
		}
		name := strings.ReplaceAll(strings.ToLower(flag[2:len(flag)-1]), "-", "_")
		if !tellingName().MatchString(name) || strings.HasPrefix(name, "no_") || strings.HasPrefix(name, "ask_") {
			continue
		}
		words := commandWords(text, at, 2)
		joined := strings.HasSuffix(flag, "=")
		if !joined && len(words) < 2 {
			continue
		}
		value := words[0].from(min(len(flag), len(words[0].text))).unquoted()
		if !joined {
			value = words[1].unquoted()
		}
		// Prose about a flag goes on with a word, and a tokenizer's flags name tokens.
		sure := joined && !strings.HasSuffix(name, "token") || len(value.text) >= 6 && strings.ContainsAny(value.text, digits+"!@#*")
		if sure && value.text != "" && plausible(value.text) {
			add(value)
		}
	}
}

func findInVariables(text string, add func(word)) {
	for _, ending := range []string{"PASS=", "PASSWORD=", "PWD=", "TOKEN=", "SECRET=", "KEY="} {
		for at := range occurrences(text, ending) {
			at += len(ending)
			name := variable().FindStringSubmatch(text[max(0, at-60) : at-1])
			if name == nil || name[1] != "SSHPASS" && !tellingName().MatchString(strings.ToLower(name[1])) {
				continue
			}
			words := commandWords(text, at-len(ending), 2)
			if len(words) < 2 || len(words[0].text) <= len(ending) {
				continue
			}
			// Outside a string, `PASSWORD=other if x else y` is Python.
			value := words[0].from(len(ending))
			if (value.inString || strings.ContainsAny(value.text, digits) && !strings.ContainsAny(value.text, "_.,")) && plausible(value.text) {
				add(value)
			}
		}
	}
}

// isLiteral rules out references, templates, other flags, and what could be code that masking would hide.
func isLiteral(value word) bool {
	text := value.text
	if len(text) < 3 || IsMasked(text) || strings.ContainsAny(text, `"'\`) || strings.Trim(text, "x*.") == "" {
		return false
	}
	template := strings.Contains(text, "%s") || strings.Contains(text, "{") && strings.Contains(text, "}")
	code := !value.inString && strings.ContainsAny(text, "()[],")
	return !template && !code && !strings.ContainsAny(text[:1], "-$%<[{(")
}
