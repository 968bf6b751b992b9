package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// workshop is a folder in which someone runs custody.
type workshop struct {
	*testing.T
	dir  string
	user *syscall.Credential
}

// asRootAndNot runs a test as the present user and, if that is root, as one who has no account and can write to no cgroup.
func asRootAndNot(t *testing.T, test func(workshop)) {
	t.Helper()
	users := map[string]*syscall.Credential{"self": nil}
	if os.Geteuid() == 0 {
		users["other"] = &syscall.Credential{Uid: 54321, Gid: 54321}
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := workshop{T: t, dir: t.TempDir()}
			program, err := exec.LookPath("custody")
			if err != nil {
				t.Fatal(err)
			}
			w.must("install", "-m755", program, "custody")
			w.must("chmod", "777", ".", "..")
			w.user = user
			test(w)
		})
	}
}

func (w workshop) run(argv ...string) (string, error) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.SysProcAttr = w.dir, &syscall.SysProcAttr{Credential: w.user}
	command.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + w.dir, "GORACE=atexit_sleep_ms=0"}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (w workshop) must(argv ...string) string {
	w.Helper()
	output, err := w.run(argv...)
	if err != nil {
		w.Fatalf("%q: %v\n%s", argv, err, output)
	}
	return output
}

func (w workshop) write(recipe string) {
	w.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, "r.toml"), []byte("schema = 'custody/recipe/v1'\nname = 'r'\nkind = 'command'\n"+recipe), 0o644); err != nil {
		w.Fatal(err)
	}
}

func (w workshop) passes(recipe string, cases int) {
	w.Helper()
	w.write(recipe)
	if result := w.must("./custody", "run", "r.toml", "--trial", "t", "--json"); !strings.Contains(result, fmt.Sprintf(`"passed":%d,`, cases)) {
		w.Errorf("not all passed:\n%s", w.must("./custody", "show", "t", "--rows"))
	}
}

func TestTheHostsToolsWorkWithTheDefaults(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"python3", "node", "java", "mvn", "Rscript", "make", "gcc"} {
		if _, err := os.Stat("/usr/bin/" + tool); err != nil {
			lacking(t, "Debian's "+tool)
		}
	}
	asRootAndNot(t, func(w workshop) {
		w.passes(`role = [{ name = "r", run = ["env"] }]
runtime.tools = ["python3", "node", "mvn", "Rscript", "make"]
case = [
  { name = "whoami", args = ["whoami"], expect.stdout = "nobody\n" },
  { name = "python", args = ["python3", "-c", "import getpass, pwd; print(getpass.getuser(), len(pwd.getpwall()))"], expect.stdout = "nobody 2\n" },
  { name = "node", args = ["node", "-p", "os.userInfo().homedir"], expect.stdout = "/tmp\n" },
  { name = "maven", args = ["mvn", "--version"], expect.stdout_matches = "Java version" },
  { name = "r", args = ["Rscript", "--default-packages=base", "-e", "cat(Sys.info()[['user']])"], expect.stdout = "nobody" },
  { name = "make", args = ["sh", "-c", "cat >seven.c && make -s seven && ./seven"], stdin = "int main() { return 7; }", expect.exit = 7 },
]`, 6)
	})
}

func TestAVirtualEnvironmentOfCondasPython(t *testing.T) {
	t.Parallel()
	conda := os.Getenv("CUSTODY_TEST_CONDA")
	if conda == "" {
		lacking(t, "a conda environment with Python in CUSTODY_TEST_CONDA")
	}
	asRootAndNot(t, func(w workshop) {
		w.must(conda+"/bin/python", "-B", "-m", "venv", "--without-pip", "venv")
		const recipe = `role = [{ name = "r", run = ["/inputs/venv/bin/python", "-c", "import sqlite3, ssl, sys; print(sys.prefix, sys.base_prefix)"] }]
case = [{ name = "c", expect.stdout = "/inputs/venv %s\n" }]
[inputs]
venv = { path = "venv" }
%s`
		w.write(fmt.Sprintf(recipe, conda, ""))
		refusal, err := w.run("./custody", "run", "r.toml")
		_, line, advised := strings.Cut(refusal, "add to [inputs]: ")
		if err == nil || !advised {
			w.Fatalf("got %v: %s", err, refusal)
		}
		w.passes(fmt.Sprintf(recipe, conda, line), 1)
	})
}
