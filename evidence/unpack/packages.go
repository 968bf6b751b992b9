package unpack

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/internal/environment"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/userfile"
)

var notInName = lazy.Regexp(`[^\w.-]+`)

// writePackages writes each environment's packages as a file that pip or conda installs.
func (u *unpacker) writePackages() error {
	all, err := environment.Of(u.trial.Result)
	if err != nil {
		return err
	}
	for _, e := range all {
		const longestName = 100
		stem := notInName().ReplaceAllString(e.Name(), "-")
		stem = "packages/" + stem[:min(len(stem), longestName)]
		name, text, what := stem+".requirements.txt", requirements(e, ""), "`pip install -r`"
		if len(e.Conda) > 0 {
			name, text, what = stem+".environment.yml", u.condaFile(e), "`conda env create -p DIR -f`"
		}
		what = fmt.Sprintf("the packages of %s, for %s", e.Name(), what)
		if err := u.create(u.take(name, what), 0o644, userfile.Content([]byte(text))); err != nil {
			return err
		}
	}
	return nil
}

func requirements(e *environment.Environment, indent string) string {
	var text strings.Builder
	if e.Python != "" && indent == "" {
		fmt.Fprintf(&text, "# Python %s\n", e.Python)
	}
	for _, p := range e.Pip {
		fmt.Fprintf(&text, "%s%s==%s\n", indent, p.Name, p.Version)
	}
	return text.String()
}

func (u *unpacker) condaFile(e *environment.Environment) string {
	var channels []string
	var dependencies strings.Builder
	for _, p := range e.Conda {
		if channel := u.channelOf(e, p); channel != "" && !slices.Contains(channels, channel) {
			channels = append(channels, channel)
		}
		fmt.Fprintf(&dependencies, "  - %s=%s=%s\n", p.Name, p.Version, p.Build)
	}
	if len(e.Pip) > 0 {
		dependencies.WriteString("  - pip:\n" + requirements(e, "      - "))
	}
	list := "  - " + strings.Join(channels, "\n  - ")
	if len(channels) == 0 {
		list = "  - conda-forge  # a guess: the files that name the channels are not at hand"
	}
	return "channels:\n" + list + "\ndependencies:\n" + dependencies.String()
}

var (
	channelName = lazy.Regexp(`^[A-Za-z0-9][\w.-]*$`)
	platform    = lazy.Regexp(`/(noarch|(linux|osx|win)-\w+)/?$`)
)

// channelOf reads a channel's name, never its address, from conda's record of a package. It is "" without that record.
func (u *unpacker) channelOf(e *environment.Environment, p environment.Package) string {
	held := u.held[e.Input]
	if _, found := capture.FindEntry(held.Manifest, string(p.Record.Path)); !found {
		return ""
	}
	content, err := held.File(p.Record).Open()
	if err != nil {
		return ""
	}
	defer content.Close()
	var record struct {
		Channel string `json:"channel"`
	}
	const largestRecord = 64 << 20
	_ = json.UnmarshalRead(io.LimitReader(content, largestRecord), &record) // then it names none
	address := platform().ReplaceAllString(record.Channel, "")
	if strings.HasSuffix(path.Dir(address), "pkgs") {
		return "defaults"
	}
	return channelName().FindString(path.Base(address))
}
