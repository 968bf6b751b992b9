package libraries

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// machine makes a root by running a script in it.
func machine(t *testing.T, root, script string) {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func surveyor(root string) Surveyor {
	hash := func(files []File) (sums []ledger.Digest) {
		for _, file := range files {
			data, _ := os.ReadFile(file.Path)
			sums = append(sums, ledger.Sum(data))
		}
		return sums
	}
	return Surveyor{Root: root, Path: "/usr/bin", Hash: hash, Remember: func(_ ledger.Digest, compute func() []string) []string { return compute() }}
}

func TestAChangeIsNamedWhereverAToolWouldMeetIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it builds shared libraries")
	}
	root := t.TempDir()
	machine(t, root, `mkdir -p usr/bin usr/lib/own usr/lib/python3.12/json/__pycache__ usr/lib/python3/dist-packages/numpy/core usr/include staged
		echo 'int x;' >x.c; shared="gcc -nostdlib -shared -Wl,--no-as-needed -Lusr/lib -Lusr/lib/own"
		$shared -o usr/lib/libdeep.so.1.0 x.c; ln -s libdeep.so.1.0 usr/lib/libdeep.so
		for name in blas gmp linked unused; do cp usr/lib/libdeep.so.1.0 usr/lib/lib$name.so; done
		$shared -o usr/lib/own/libown.so x.c -ldeep
		$shared -o usr/bin/solver x.c -lown '-Wl,-rpath,$ORIGIN/../lib/own'
		$shared -o usr/lib/python3/dist-packages/numpy/core/fast.so x.c -lblas
		$shared -o staged/program x.c -lgmp
		touch usr/bin/python3.12 usr/bin/gcc-12 usr/lib/python3.12/json/decoder.py usr/include/stdio.h
		ln -s python3.12 usr/bin/python3; printf '#!/usr/bin/env python3\n' >usr/bin/pytest`)
	input := Input{Name: "mine", Digest: "sha256:0", Staged: filepath.Join(root, "staged"), Manifest: func() record.Manifest {
		return record.Manifest{{Path: "program", Digest: "sha256:1", Executable: true}}
	}}
	list := func() *List {
		return surveyor(root).Survey(map[string]ledger.Digest{"solver": "a", "pytest": "b", "gcc-12": "c"}, []Input{input}, []byte(`["gcc-12","-llinked"]`))
	}
	for _, step := range [][2]string{
		{"echo >>usr/lib/libdeep.so.1.0", "/usr/lib/libdeep.so has changed"},
		{"echo >>usr/lib/python3.12/json/decoder.py", "/usr/lib/python3.12/json/decoder.py has changed"},
		{"touch usr/lib/python3/dist-packages/numpy/core/new.py", "/usr/lib/python3/dist-packages/numpy/ has changed"},
		{"echo >>usr/lib/libblas.so", "/usr/lib/libblas.so has changed"},
		{"rm usr/lib/libgmp.so", "/usr/lib/libgmp.so is gone"},
		{"echo >>usr/lib/liblinked.so; touch usr/include/new.h", "/usr/include/new.h is new; /usr/lib/liblinked.so has changed"},
		{"echo >>usr/lib/libunused.so; touch usr/lib/python3.12/json/__pycache__/decoder.pyc usr/lib/own/libown.so", ""},
	} {
		before := list()
		machine(t, root, step[0])
		if got := Describe(Changes(before, list(), false)); got != step[1] {
			t.Errorf("after %q: got %q, want %q", step[0], got, step[1])
		}
	}
}

func TestTheSystemsOwnShellHasItsCLibrary(t *testing.T) {
	if output, _ := exec.Command("ldd", "/bin/sh").Output(); !strings.Contains(string(output), "libc.so.6") {
		t.Skip("needs glibc")
	}
	s := surveyor("")
	s.Path = "/usr/bin:/bin"
	users := s.Survey(map[string]ledger.Digest{"sh": "a"}, nil, nil).Users
	if len(users) != 1 || !strings.Contains(strings.Join(users[0].Roots, " "), "/libc.so.6") {
		t.Errorf("got %+v", users)
	}
}
