// Package installed says which system a root holds, and which packages its programs came from.
package installed

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/capture/internal/rooted"
	"github.com/custody/custody/transports/lazy"
)

// maxDatabaseBytes bounds what is read of one file, since an image may be a stranger's.
const maxDatabaseBytes = 64 << 20

var prettyName = lazy.Regexp(`(?m)^PRETTY_NAME=["']?([^"'\n]{1,200})`)

// System names the distribution, or is "".
func System(root rooted.Root) string {
	for _, file := range []string{"/etc/os-release", "/usr/lib/os-release"} {
		if match := prettyName().FindSubmatch(root.Head(file, 1<<16)); match != nil {
			return strings.ToValidUTF8(string(match[1]), "?")
		}
	}
	return ""
}

// Tools looks the programs up in the root's package database. It leaves out those that the root lacks.
func Tools(root rooted.Root, searchPath string, programs []string) (tools []beside.Tool) {
	files := map[string]*beside.Tool{}
	for _, program := range programs {
		if file := root.Find(program, searchPath); file != "" {
			// Packages still list files under /bin and /lib where those are links into /usr.
			files[file] = cmp.Or(files[file], new(beside.Tool))
			files[strings.TrimPrefix(file, "/usr")] = files[file]
		}
	}
	askDpkg(root, files)
	askApk(root, files)
	for _, program := range programs {
		file := root.Find(program, searchPath)
		if file == "" {
			continue
		}
		tool := *files[file]
		if tool.Name = program; tool.Version == "" && root == "" {
			tool.Package, tool.Version = askHost(file)
		}
		tool.Package, tool.Version = strings.ToValidUTF8(tool.Package, "?"), strings.ToValidUTF8(tool.Version, "?")
		tools = append(tools, tool)
	}
	return tools
}

var dpkgVersion = lazy.Regexp(`(?m)^Version: (\S{1,200})`)

func askDpkg(root rooted.Root, files map[string]*beside.Tool) {
	folder, err := root.Resolve("/var/lib/dpkg/info")
	if err != nil || len(files) == 0 {
		return
	}
	entries, _ := os.ReadDir(root.Host(folder)) // then nothing is known
	status := append([]byte("\n"), root.Head("/var/lib/dpkg/status", maxDatabaseBytes)...)
	for _, entry := range entries {
		name, isList := strings.CutSuffix(entry.Name(), ".list")
		if !isList {
			continue
		}
		name, _, _ = strings.Cut(name, ":")
		for line := range bytes.Lines(root.Head(folder+"/"+entry.Name(), maxDatabaseBytes)) {
			tool := files[string(bytes.TrimSuffix(line, []byte("\n")))]
			if tool == nil {
				continue
			}
			_, rest, _ := bytes.Cut(status, []byte("\nPackage: "+name+"\n"))
			if match := dpkgVersion().FindSubmatch(rest); match != nil {
				tool.Package, tool.Version = name, string(match[1])
			}
		}
	}
}

func askApk(root rooted.Root, files map[string]*beside.Tool) {
	fields := map[string]string{}
	for line := range strings.Lines(string(root.Head("/lib/apk/db/installed", maxDatabaseBytes))) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[key] = value
		if tool := files[path.Join("/", fields["F"], value)]; key == "R" && tool != nil {
			tool.Package, tool.Version = fields["P"], fields["V"]
		}
	}
}

// versionOptions are for the well-known programs that people install by hand. No other program is asked, since it might do anything.
var versionOptions = map[string]string{
	"python": "--version", "node": "--version", "java": "--version", "javac": "--version", "go": "version", "julia": "--version",
	"gcc": "--version", "g++": "--version", "clang": "--version", "clang++": "--version", "cmake": "--version",
	"R": "--version", "Rscript": "--version", "ruby": "--version", "rustc": "--version", "cargo": "--version",
}

var versionNumber = lazy.Regexp(`\d+\.\d+[\w.+-]{0,40}`)

// askHost asks this machine's rpm or pacman, whose databases only they can read, and then the program itself.
func askHost(file string) (pkg, version string) {
	if words := strings.Fields(output("/usr/bin/rpm", "-qf", "--queryformat", "%{NAME} %{VERSION}-%{RELEASE}\n", file)); len(words) >= 2 {
		return words[0], words[1]
	}
	if words := strings.Fields(output("/usr/bin/pacman", "-Qo", file)); len(words) >= 2 {
		return words[len(words)-2], words[len(words)-1]
	}
	if option := versionOptions[strings.TrimRight(path.Base(file), "0123456789.-")]; option != "" {
		return "", versionNumber().FindString(output(file, option))
	}
	return "", ""
}

// output is empty if the command fails.
func output(program string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.WaitDelay = "/", []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}, time.Second
	text, err := command.CombinedOutput()
	if err != nil {
		return ""
	}
	return string(text)
}
