package patch

import (
	"fmt"
	"path"
	"strings"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/transports/userfile"
)

// List is the file that --patches names. Its host paths are relative to it.
type List struct {
	Image   string   `toml:"image"`
	Command []string `toml:"command"`
	// Packages is a folder for PYTHONPATH.
	Packages string   `toml:"packages"`
	Protect  []string `toml:"protect"`
	// Files maps paths in the repository to tests that are not committed there.
	Files   map[string]string `toml:"files"`
	Patches []Entry           `toml:"patch"`
}

// Entry is one [[patch]] table.
type Entry struct {
	Diff            string   `toml:"diff"`
	Finding         string   `toml:"finding"`
	File            string   `toml:"file"`
	Line            int      `toml:"line"`
	CWE             int      `toml:"cwe"`
	SecurityTests   []string `toml:"security_tests"`
	RegressionTests []string `toml:"regression_tests"`
}

// ParseList reads and checks a list.
func ParseList(file userfile.TOML) (*List, error) {
	list := new(List)
	if err := file.Decode(list); err != nil {
		return nil, err
	}
	if list.Command == nil {
		list.Command = []string{"python3", "-m", "pytest", "-q", "--junitxml=" + judge.ReportMark}
	}
	return list, list.check(file)
}

func (l *List) check(file userfile.TOML) error {
	if len(l.Patches) == 0 {
		return fmt.Errorf("%s has no [[patch]] table", file.Name)
	}
	if !strings.Contains(strings.Join(l.Command, " "), judge.ReportMark) {
		return file.Errorf("command", "command must write a JUnit report to %s, since an exit code cannot tell a failed test from a broken run", judge.ReportMark)
	}
	for _, pattern := range l.Protect {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "**") {
			return file.Errorf("protect", "protect: %q is not a path or a pattern with * and ?; a folder covers all beneath it", pattern)
		}
	}
	for name := range l.Files {
		if !inside(name) {
			return file.Errorf("files", "files: %q is not a plain path inside the repository", name)
		}
	}
	for i, entry := range l.Patches {
		switch key := fmt.Sprint("patch.", i); {
		case entry.Diff == "":
			return file.Errorf(key, "the patch needs diff, the path of a unified diff")
		case (entry.Finding == "") == (entry.File == "" || entry.CWE < 1):
			return file.Errorf(key, "the patch needs either finding, an ID from result.json, or file and cwe")
		case len(entry.SecurityTests) == 0 || len(entry.RegressionTests) == 0:
			return file.Errorf(key, "the patch needs both security_tests and regression_tests")
		}
	}
	return nil
}
