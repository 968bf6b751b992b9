package launch

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/oracle/record"
)

// TestConformance holds every transport to the same behaviour, and checks each guard from inside.
func TestConformance(t *testing.T) {
	for _, g := range targets {
		t.Run(g.String(), func(t *testing.T) {
			t.Parallel()
			r := g.open(t)
			for _, part := range []struct {
				name string
				test func(*testing.T, *rig)
			}{
				{"Reported", testReported}, {"Guards", testGuards}, {"Observer", testObserver},
				{"Endings", testEndings}, {"Bytes", testBytes}, {"Dependencies", testDependencies},
				{"Leftovers", testLeftovers}, {"Built", testBuilt}, {"Hostile", testHostile}, {"Usage", testUsage},
				{"Relay", testRelay}, {"Cancel", testCancel}, {"KilledProducer", testKilledProducer},
			} {
				t.Run(part.name, func(t *testing.T) { part.test(t, r) })
			}
		})
	}
}

func testReported(t *testing.T, r *rig) {
	want := map[string][]string{
		"network": {"namespace"}, "read_only_root": {"mount"}, "read_only_inputs": {"mount"}, "non_root": {"user_id"},
		"no_capabilities": {"dropped"}, "no_new_privileges": {"prctl"}, "environment": {"allow_list"}, "home_hidden": {"namespace"},
		"cpus": {"cgroup", "none"}, "memory": {"cgroup", "sampled"}, "processes": {"cgroup", "rlimit", "sampled"}, "scratch": {"tmpfs"},
	}
	if !r.contained() {
		for name := range want {
			want[name] = []string{"none"}
		}
		want["environment"] = []string{"allow_list"}
		if os.Geteuid() != 0 {
			want["non_root"] = []string{"user_id"}
		}
		want["memory"], want["processes"], want["scratch"] = []string{"sampled"}, []string{"sampled"}, []string{"sampled"}
	}
	if r.isApptainer() {
		want["cpus"], want["memory"], want["scratch"] = []string{"none"}, []string{"sampled"}, []string{"sampled"}
	}
	if r.isolation == "case" {
		want["case_isolation"] = []string{"namespace"}
	}
	t.Log(r.Guards())
	for _, guard := range r.Guards() {
		if !slices.Contains(want[guard.Name], guard.Enforced) {
			t.Errorf("%+v, want one of %q", guard, want[guard.Name])
		}
	}
	if len(r.Guards()) != len(want) {
		t.Errorf("%d guards, want %d", len(r.Guards()), len(want))
	}
	binary := "/proc/self/exe"
	if r.isEngine() || r.isApptainer() {
		binary = filepath.Join(tools, "custody-observer")
	}
	if sum := must(os.ReadFile(binary)); r.Observer() != fmt.Sprintf("sha256:%x", sha256.Sum256(sum)) {
		t.Errorf("observer %s is not the digest of %s", r.Observer(), binary)
	}
}

// stage makes a folder that anyone may write to, beneath one that only its owner may enter.
func stage(t *testing.T) string {
	t.Helper()
	folder := must(os.MkdirTemp(home, `a, "b" é`))
	check(os.Chmod(folder, 0o777))
	for name, mode := range map[string]os.FileMode{"open": 0o666, "private": 0o660} {
		check(os.WriteFile(filepath.Join(folder, name), []byte(name), mode))
		check(os.Chmod(filepath.Join(folder, name), mode))
	}
	return folder
}

func testGuards(t *testing.T, r *rig) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	folder := stage(t)
	inputs := map[string]string{"folder": folder, "file.txt": filepath.Join(folder, "open")}
	rows := []row{
		{shell(`cat /inputs/folder/open "$CUSTODY_INPUTS/file.txt"`), "exit 0: openopen"},
		{shell(`tr '\0' '\n' </proc/$$/environ | cut -d= -f1 | xargs; echo $LC_ALL $TZ`), "exit 0: CUSTODY_INPUTS CUSTODY_SCRATCH HOME LANG LC_ALL PATH TMPDIR TZ\nC UTC"},
		{shell(`touch "$HOME/a" "$TMPDIR/b" "$CUSTODY_SCRATCH/c" && stat -c %a /scratch . && echo >/dev/null`), "exit 0: 700\n700"},
		{shell(`ulimit -s; ulimit -n; umask; ls /proc/$$/fd; true`), "exit 0: 8192\n1024\n0022\n0\n1\n2"},
		{record.Step{Kind: record.KindCase, Argv: []string{"grep", "-cE", `Sig(Blk|Ign):.0+$`, "/proc/self/status"}}, "exit 0: 2"},
	}
	identity, writable := "65534\n65534", "/dev/shm\n/scratch\n/tmp"
	if r.isApptainer() && os.Geteuid() != 0 {
		// It has no other ID for an ordinary user, who owns its /dev.
		identity, writable = fmt.Sprint(os.Geteuid(), "\n", os.Getegid()), "/dev\n"+writable
	}
	if r.contained() {
		rows = append(rows,
			row{subject("dial", listener.Addr().String()), "exit 1: Connection refused"},
			row{subject("interfaces"), "exit 0: lo"},
			row{shell(`for f in /new /usr/new /etc/new /open/new /inputs/new /inputs/folder/new /inputs/file.txt; do touch $f && echo $f; done; true`), "exit 0"},
			row{shell(`touch /inputs/folder/new /new 2>&1 | grep -c Read-only`), "exit 0: 2"},
			row{shell(`id -u; id -g; grep -E 'Cap(Prm|Eff|Bnd|Amb)|NoNewPrivs' /proc/self/status | cut -f2 | uniq`), "exit 0: " + identity + "\n0000000000000000\n1"},
			row{shell(`test -e ` + home + ` || test -e ` + must(os.Getwd())), "exit 1"},
			row{shell(`cut -d' ' -f2 /proc/self/mounts | sort -u | while read -r m; do
				test ! -c "$m" && test -w "$m" && ! grep -q " $m [a-z0-9]* ro," /proc/self/mounts && echo "$m"; done | grep -v -e mqueue -e pts`), "exit 0: " + writable},
			row{shell(`uname -n; grep -c '^127.0.0.1.*localhost' /etc/hosts | tr 2 1`), "exit 0: custody\n1"})
	} else {
		// The same probes must find nothing where nothing is guarded.
		rows = append(rows, row{subject("dial", listener.Addr().String()), "exit 0"},
			row{shell(`test -e ` + home + ` && echo changed >/inputs/folder/open`), "exit 0"})
	}
	if r.contained() && os.Geteuid() == 0 {
		rows = append(rows, row{shell(`cat /inputs/folder/private`), "exit 1"})
	}
	if r.cfg.Transport == "sandbox" {
		rows = append(rows, row{subject("unshare"), "exit 1"})
	}
	r.expect(t, inputs, rows...)
	if content := must(os.ReadFile(filepath.Join(folder, "open"))); string(content) != "open" {
		t.Errorf("the staged input became %q", content)
	}
}

func testObserver(t *testing.T, r *rig) {
	if !r.contained() {
		r.expect(t, nil, row{shell(`kill -TERM $PPID; kill -INT $PPID; kill -KILL 0`), "signal 9"}, row{shell(`echo next`), "exit 0: next"})
		return
	}
	forged := (&record.Observation{Kind: record.KindCase, Name: "step 0", End: record.EndTimeout}).AppendJSON(nil)
	// Each subject checks first that it is in a container, where process 1 and "everyone" are the unit's own.
	const inside = `test $PPID = 1 || exit 99; `
	rows := []row{
		{shell(inside + `for p in /proc/[0-9]*; do test $p = /proc/$$ && continue
			for fd in $(seq 0 40); do echo '` + string(forged) + `' >$p/fd/$fd && echo wrote $p $fd; done
			head -c1 $p/environ; true <$p/mem && echo read $p; done 2>/dev/null; true`), "exit 0"},
		{subject("attack-init"), "exit 0"},
	}
	// Many times, because the signal races with the helper that has just started the subject.
	for range 25 {
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			rows = append(rows, row{subject("signal-all", fmt.Sprint(int(signal))), "exit 0: once"})
		}
	}
	r.expect(t, nil, append(rows, row{shell(`echo next`), "exit 0: next"})...)
}

func testEndings(t *testing.T, r *rig) {
	program := func(argv ...string) record.Step { return record.Step{Kind: record.KindCase, Argv: argv} }
	fixed := with(subject("address"), func(s *record.Step) { s.FixedAddresses = true })
	before := time.Now().Add(-time.Second)
	seen := r.expect(t, nil,
		row{shell(`echo out; echo err >/dev/stderr; exit 42`), "exit 42: out"},
		row{program("no-such-program"), "start_failed"},
		row{program("/dev/null"), "start_failed"},
		row{program("sh", "a\x00b"), "start_failed"},
		row{program("sh", strings.Repeat("x", 3<<20)), "start_failed"},
		row{with(shell(`true`), func(s *record.Step) { s.Dir = "absent" }), "start_failed"},
		row{shell(`exit 137`), "exit 137"},
		row{shell(`exit 127`), "exit 127"},
		row{shell(`kill -KILL $$`), "signal 9"},
		row{shell(`kill -PIPE $$`), "signal 13"},
		row{subject("abort"), "signal 6"},
		row{with(shell(`echo $A $TZ; ls`), func(s *record.Step) {
			s.Env, s.Dir = map[string]string{"A": "{relay}", "TZ": "Asia/Tokyo"}, "/inputs"
		}), "exit 0: {relay} Asia/Tokyo\nsubject"})
	first := seen[0]
	if started, err := time.Parse(time.RFC3339Nano, *first.Started); err != nil || started.Before(before) || first.Stderr != "err\n" || *first.ElapsedNS <= 0 {
		t.Errorf("incomplete: %s", first.AppendJSON(nil))
	}
	for _, o := range seen[1:6] {
		if o.Note == "" || o.ExitCode != nil || o.ElapsedNS != nil || o.CPUNS != nil {
			t.Errorf("a failed start needs a note and no figures: %s", o.AppendJSON(nil))
		}
	}
	seen = r.run(t, Unit{Steps: []record.Step{fixed, fixed}})
	if same, refused := seen[0].Stdout == seen[1].Stdout, seen[0].Note != ""; same == refused {
		t.Errorf("addresses %q and %q, with the note %q", seen[0].Stdout, seen[1].Stdout, seen[0].Note)
	}
}

func testBytes(t *testing.T, r *rig) {
	noise := make([]byte, r.cfg.Limits.OutputBytes)
	must(rand.Read(noise))
	names := []string{"sub/bytes", "empty", "absent", "link", "way/subject", "fifo", "large", "../outside"}
	seen := r.run(t, Unit{Steps: []record.Step{
		with(shell(`cat`), func(s *record.Step) { s.Stdin = record.Bytes(noise) }),
		with(shell(`true`), func(s *record.Step) { s.Stdin = record.Bytes(noise) }),
		shell(`head -c 1048576 /dev/zero; head -c 1048576 /dev/zero >&2`),
		shell(`head -c 1048577 /dev/zero >&2`),
		with(shell(`mkdir sub; printf '\377\r\n' >sub/bytes; touch empty ../outside; ln -s /inputs/subject link; ln -s /inputs way
			mkfifo fifo; head -c 1048577 /dev/zero >large`), func(s *record.Step) { s.Outputs = names }),
	}})
	if string(seen[0].Stdout) != string(noise) || !seen[0].Succeeded() || !seen[1].Succeeded() {
		t.Errorf("random bytes did not pass through: %s, %s", seen[0].End, seen[1].End)
	}
	if o := seen[2]; !o.Succeeded() || len(o.Stdout) != len(noise) || len(o.Stderr) != len(noise) {
		t.Errorf("output at the limit: %s, %d and %d bytes", o.End, len(o.Stdout), len(o.Stderr))
	}
	if o := seen[3]; o.End != record.EndOutputLimit || len(o.Stderr) != len(noise) {
		t.Errorf("a byte past the limit: %s, %d bytes", o.End, len(o.Stderr))
	}
	want := []record.OutputFile{
		{Path: "sub/bytes", Data: "\xff\r\n"}, {Path: "empty"}, {Path: "absent", Problem: "missing"},
		{Path: "link", Problem: "not a regular file"}, {Path: "way/subject", Problem: "unreadable"},
		{Path: "fifo", Problem: "not a regular file"}, {Path: "large", Problem: "too large"}, {Path: "../outside", Problem: "unreadable"},
	}
	if diff := cmp.Diff(want, seen[4].Files); diff != "" {
		t.Error(diff)
	}
}

func testDependencies(t *testing.T, r *rig) {
	needs := func(names ...string) record.Step {
		return with(shell(`cat /scratch/made`), func(s *record.Step) { s.Needs = names })
	}
	unless := func(name, other string) record.Step {
		return with(build(name, `true`), func(s *record.Step) { s.Unless = other })
	}
	seen := r.expect(t, nil,
		row{with(build("fact", `echo 16`), func(s *record.Step) { s.Kind, s.Want = record.KindFact, new("32\n") }), "exit 0: 16"},
		row{build("good", `echo yes >made`), "exit 0"},
		row{build("bad", `false`), "exit 1"},
		row{unless("spare", "good"), "skipped"},
		row{unless("fallback", "bad"), "exit 0"},
		row{needs("good", "fallback"), "exit 0: yes"},
		row{needs("good", "bad"), "skipped"},
		row{needs("fact"), "skipped"},
		row{needs("spare"), "skipped"})
	if o := seen[6]; !strings.Contains(o.Note, "bad") || o.Started != nil {
		t.Errorf("a skipped step names its cause and has no start: %s", o.AppendJSON(nil))
	}
}

func testLeftovers(t *testing.T, r *rig) {
	marker := rand.Text()
	clean := row{shell(`ls -A . "$CUSTODY_SCRATCH" "$HOME" | grep -v -e '^$' -e ':$' -e '^case$'; ` +
		`cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n' | grep -c '^` + marker + `$'`), "exit 1: 0"}
	rows := []row{
		{with(subject("daemon", marker), func(s *record.Step) { s.Outputs = []string{"log"} }), "exit 0"}, clean,
		{shell(`mkdir locked ../locked /scratch/locked; touch locked/a ../locked/a /scratch/locked/a; chmod 0 locked ../locked /scratch/locked .. "$PWD"; true`), "exit 0"}, clean,
		{subject("nest", "1500"), "exit 0"}, clean,
	}
	if r.contained() {
		rows = append(rows, row{subject("claim-segment"), "exit 0"}, row{subject("claim-segment"), "exit 0"})
	}
	if r.isolation == "case" {
		own := row{shell(`echo $$ /proc/[0-9]*`), "exit 0: 2 /proc/1 /proc/2"}
		rows = append(rows, own, own, row{subject("claim-queue"), "exit 0"}, row{subject("claim-queue"), "exit 0"})
	}
	if seen := r.expect(t, nil, rows...); !strings.HasPrefix(string(seen[0].Files[0].Data), "x") {
		t.Errorf("the daemon's file: %+v", seen[0].Files)
	}
}

func testBuilt(t *testing.T, r *rig) {
	tool := record.Step{Kind: record.KindCase, Argv: []string{"/scratch/bin/tool"}}
	// The sandbox undoes the change; elsewhere the changed program is not run.
	afterwards := "start_failed"
	if r.cfg.Transport == "sandbox" {
		afterwards = "exit 0: built"
	}
	r.expect(t, nil,
		row{build("make", `mkdir bin; printf '#!/bin/sh\necho built\n' >bin/tool; chmod +x bin/tool`), "exit 0"},
		row{shell(`touch /scratch/bin/extra && chmod 0 /scratch/bin`), "exit 0"},
		row{shell(`ls /scratch/bin`), "exit 0: tool"},
		row{build("more", `touch more`), "exit 0"},
		row{shell(`ls /scratch`), "exit 0: bin\nmore"},
		row{tool, "exit 0: built"},
		row{shell(`echo 'echo forged' >>/scratch/bin/tool`), "exit 0"},
		row{tool, afterwards})
}

func testHostile(t *testing.T, r *rig) {
	// It needs most of every allowance, so it fails if the case before it left anything.
	unharmed := row{shell(`head -c 6000000 /dev/zero >file && /inputs/subject allocate 40 && exec /inputs/subject fork 15`), "exit 0"}
	hostile := []row{
		{shell(`exec yes`), "output_limit"},
		{subject("fork-loop"), "process_limit"},
		{subject("fork", "16"), "process_limit"},
		{subject("allocate", "1024"), "memory_limit"},
		{shell(`/inputs/subject allocate 1024; exit 0`), "memory_limit"},
		{shell(`head -c 20000000 /dev/zero >file; sleep 20`), "scratch_limit"},
		{shell(`head -c 5000000 /dev/zero >/scratch/file; head -c 5000000 /dev/zero >"$HOME/file"; sleep 20`), "scratch_limit"},
		{shell(`i=0; while [ $i -lt 5200 ] && true >$i; do i=$((i+1)); done; sleep 20`), "scratch_limit"},
		{with(shell(`trap '' TERM; sleep 20`), func(s *record.Step) { s.TimeoutNS = int64(100 * time.Millisecond) }), "timeout"},
	}
	if r.contained() {
		hostile = append(hostile, row{shell(`cat /dev/zero >/dev/shm/file`), "scratch_limit"})
	}
	// Pages that processes share count once.
	rows := []row{{subject("share", "24"), "exit 0"}}
	for _, row := range hostile {
		rows = append(rows, row, unharmed)
	}
	for _, o := range r.expect(t, nil, rows...) {
		if int64(len(o.Stdout)) > r.cfg.Limits.OutputBytes || o.End == record.EndTimeout && *o.ElapsedNS > int64(15*time.Second) {
			t.Errorf("%s was not bounded: %d bytes, %d ns", o.End, len(o.Stdout), *o.ElapsedNS)
		}
	}
}

func testUsage(t *testing.T, r *rig) {
	const mebibyte = 1 << 20
	seen := r.expect(t, nil,
		row{subject("spin", "60"), "exit 0"},
		row{shell(`sleep 0.3`), "exit 0"},
		row{subject("allocate", "32"), "exit 0"},
		row{subject("allocate", "3"), "exit 0"},
		row{subject("nothing"), "exit 0"})
	if cpu := time.Duration(*seen[0].CPUNS); cpu < 55*time.Millisecond {
		t.Errorf("a child that spins for 60 ms used %s", cpu)
	}
	if cpu, elapsed := time.Duration(*seen[1].CPUNS), time.Duration(*seen[1].ElapsedNS); elapsed < 300*time.Millisecond || cpu > elapsed-200*time.Millisecond {
		t.Errorf("a sleep of 300 ms took %s and used %s", elapsed, cpu)
	}
	// The observer is larger than the last two, so its own figure would show.
	for i, allocated := range []int64{32 * mebibyte, 3 * mebibyte, 0} {
		switch peak := seen[2+i].PeakBytes; {
		case peak == nil && allocated > 0 && testing.CoverMode() != "atomic":
			t.Errorf("no peak for %d bytes", allocated)
		case peak != nil && (*peak < allocated-mebibyte || *peak > allocated+3*mebibyte):
			t.Errorf("a peak of %d for %d bytes", *peak, allocated)
		}
	}
}
