package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/custody/custody/transports/lazy"
)

// TOML is a TOML file's name, as messages give it, and its text from Read or Text.
type TOML struct {
	Name string
	Text []byte
	// Generated marks a text that nobody typed, whose line numbers would help nobody.
	Generated bool
	// Private marks a text whose lines may hold a pasted key, and are not quoted.
	Private bool
}

// Decode fills v. An unknown key is an error that suggests the nearest known one.
func (f TOML) Decode(v any) error {
	err := toml.NewDecoder(bytes.NewReader(f.Text)).DisallowUnknownFields().Decode(v)
	_, unknown := errors.AsType[*toml.StrictMissingError](err)
	if err != nil && !unknown {
		return f.locate(err)
	}
	var all map[string]any
	if err := f.Peek(&all); err != nil {
		return err
	}
	check := keyCheck{reflect.TypeOf(v), unknown, map[reflect.Type]map[string]reflect.Type{}}
	if key, message := check.find(check.root, all, ""); key != "" {
		return f.Errorf(key, "%s", message)
	}
	return f.locate(err)
}

// Beside resolves a path that the file gives.
func (f TOML) Beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Name), path)
}

// Peek fills v and ignores the keys that it lacks.
func (f TOML) Peek(v any) error { return f.locate(toml.Unmarshal(f.Text, v)) }

var wrongType = lazy.Regexp(`^cannot (?:decode|store) (?:TOML |an? )?([\w ]+?) (?:into|in) .*?(\S+)$`)

func (f TOML) locate(err error) error {
	if err == nil {
		return nil
	}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if match := wrongType().FindStringSubmatch(message); match != nil {
		message = fmt.Sprintf("expected %s, found TOML %s", describeType(match[2]), match[1])
	}
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", f.Name, message)
	}
	number, column := decodeErr.Position()
	if key := decodeErr.Key(); number == 1 && column == 1 && len(key) > 0 { // the decoder keeps no place for a list within a list
		return fmt.Errorf("%s: %s, in %.80q", f.Name, message, strings.Join(key, "."))
	}
	lines := strings.SplitN(string(f.Text), "\n", number+1)
	line := lines[min(number, len(lines))-1]
	// The decoder names the first byte of such a character as if it were the whole.
	if r, size := utf8.DecodeRuneInString(line[min(column-1, len(line)):]); size > 1 && strings.Contains(message, "character") {
		message = fmt.Sprintf("%#U cannot stand here; TOML takes only plain spaces, straight quotes and ASCII keys", r)
	} else if strings.Contains(message, "escape") || strings.Contains(message, "non-hex") {
		message += " (in single quotes, a backslash stands for itself)"
	}
	if f.Private {
		return fmt.Errorf("%s:%d: %s", f.Name, number, message)
	}
	return fmt.Errorf("%s:%d: %s, in %.80q", f.Name, number, message, strings.TrimSpace(line))
}

// describeType puts a Go type's name in a TOML writer's words.
func describeType(name string) string {
	switch name = strings.TrimPrefix(name, "*"); {
	case name == "[][]string":
		return `a list of lists, like [["make", "all"]]`
	case name == "[]string":
		return `a list of strings, like ["a", "b"]`
	case strings.HasPrefix(name, "[]"), name == "slice":
		return "a list in brackets, or a table in double brackets"
	case name == "string":
		return "a string in quotes"
	case name == "command.literal":
		return "a number or a string"
	case name == "bool":
		return "true or false"
	case strings.Contains(name, "int"):
		return "a whole number"
	}
	return "a table, like { key = value }"
}

// Errorf is an error about the value at key, a path such as "case.2.name" that
// counts lists of tables from 0. It names the line of the longest part that the file has.
func (f TOML) Errorf(key, format string, args ...any) error {
	where := f.Name
	if line := f.line(key); line > 0 && !f.Generated {
		where += ":" + strconv.Itoa(line)
	}
	return fmt.Errorf("%s: %w", where, fmt.Errorf(format, args...))
}

func (f TOML) line(key string) int {
	var parser unstable.Parser
	parser.Reset(f.Text)
	table, longest, offset := "", 0, -1
	seen := map[string]int{}
	for parser.NextExpression() {
		expression := parser.Expression()
		path, start := "", 0
		for parts := expression.Key(); parts.Next(); {
			path, start = path+string(parts.Node().Data)+".", int(parts.Node().Raw.Offset)
			if n := seen[path]; n > 0 && expression.Kind != unstable.KeyValue && !parts.IsLast() {
				path += strconv.Itoa(n-1) + "."
			}
		}
		switch expression.Kind {
		case unstable.ArrayTable:
			seen[path]++
			path += strconv.Itoa(seen[path]-1) + "."
			table = path
		case unstable.Table:
			table = path
		default:
			path = table + path
		}
		if strings.HasPrefix(path, key+".") {
			offset = start // the key's first mention
			break
		}
		if len(path) > longest && strings.HasPrefix(key+".", path) {
			longest, offset = len(path), start
		}
	}
	if offset < 0 {
		return 0
	}
	return 1 + bytes.Count(f.Text[:offset], []byte("\n"))
}
