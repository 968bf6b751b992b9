package exposure

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/transports/secrets"
)

// inJSON returns the first secret in a JSON text. It searches the text itself, where a
// member's name or a list's earlier words tell of a secret, and each string as it reads unquoted.
func (s *search) inJSON(value jsontext.Value) *secrets.Secret {
	text := slices.Clone([]byte(value))
	if bytes.ContainsAny(value, `\= `) || bytes.Contains(value, []byte(`"base64"`)) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		for previous := ""; ; {
			token, err := decoder.ReadToken()
			if err != nil {
				break
			}
			if token.Kind() != '"' {
				continue
			}
			unquoted := token.String()
			if previous == "base64" { // bytes that are not UTF-8
				text, _ = base64.StdEncoding.AppendDecode(append(text, '\n'), []byte(unquoted)) // what does decode is searched
			} else if strings.ContainsAny(unquoted, "\"=: \n") {
				text = append(append(text, '\n'), unquoted...)
			}
			previous = unquoted
		}
	}
	return s.rulesFor("").First(string(text))
}

// searchJSON adds the deepest places in a JSON text that hold a secret, and reports whether there is one.
func (s *search) searchJSON(place string, value jsontext.Value) bool {
	const deepest = 12
	secret := s.inJSON(value)
	if secret == nil {
		return false
	}
	var members map[string]jsontext.Value
	var items []jsontext.Value
	if strings.Count(place, "/") < deepest {
		_, _ = json.Unmarshal(value, &members), json.Unmarshal(value, &items) // it is at most one of them
	}
	located := false
	for name, member := range members {
		located = s.searchMember(place+"/"+name, name, member) || located
	}
	for i, item := range items {
		if item.Kind() == '{' || item.Kind() == '[' {
			located = s.searchJSON(place+"/"+nameOf(item, strconv.Itoa(i)), item) || located
		}
	}
	if !located {
		s.add(place, secret.Kind)
	}
	return true
}

// searchMember also asks whether a string is a secret by its name, as that of a variable is.
func (s *search) searchMember(place, name string, value jsontext.Value) bool {
	if s.searchJSON(place, value) {
		return true
	}
	if value.Kind() != '"' {
		return false
	}
	secret := s.rulesFor("").First(strconv.Quote(name) + ":" + string(value))
	if secret != nil {
		s.add(place, secret.Kind)
	}
	return secret != nil
}

// nameOf is the name that an object gives itself, as a role and a case do.
func nameOf(object jsontext.Value, otherwise string) string {
	var named struct {
		Name string `json:"name"`
	}
	_ = json.Unmarshal(object, &named) // anything else has no name
	return cmp.Or(named.Name, otherwise)
}
