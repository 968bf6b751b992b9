package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

func TestOnlyWhatIsMarkedMayVary(t *testing.T) {
	const survival = "[[metric]]\nname = 'survival_time'\nfrom = 'stderr'\npattern = '.+'\n"
	pairs := [][2]string{
		{"echo 0x1234567890", "echo 0x1234567891"},
		{"echo 2026-01-02T03:04:05", "echo 2026-01-03T03:04:05"},
		{"echo half-life 12 ms", "echo half-life 13 ms"},
		{"echo ==41== answer", "echo ==42== answer"},
		{`echo '<testcase time="1">'`, `echo '<testcase time="2">'`},
	}
	var sides [2][]string
	for i, pair := range pairs {
		for side, script := range pair {
			sides[side] = append(sides[side], fmt.Sprintf("c%d=%s; echo %d >&2", i, script, side))
		}
	}
	d := diffOf(t, recorded(t, survival, sides[0]...), recorded(t, survival, sides[1]...), Options{})
	equal(t, len(pairs), d.Rows.Output.Count)
	equal(t, []string{"survival_time"}, d.Unmarked)
	equal(t, 0, d.Costs.Count+len(d.Masked))
}

func TestAMeasurementThatIsMissingIsAnOutcome(t *testing.T) {
	const head = "[[metric]]\nname = 'rate'\nfrom = 'stderr'\npattern = '(.+) GB/s'\nmeasured = true\n"
	first := recorded(t, head, "x=echo 8.8 GB/s >&2")
	d := diffOf(t, first, recorded(t, head, "x=echo 8.4 GB/s >&2"), Options{})
	equal(t, true, d.Same && len(d.Masked) == 1 && strings.Contains(d.Masked[0], "metric rate"))
	equal(t, false, diffOf(t, first, recorded(t, head, "x=true"), Options{}).Same)
}

func TestMasks(t *testing.T) {
	m := &masks{used: map[string]bool{}}
	trialtest.Check(t, m.add(check.Measure{Name: "s", From: "stdout", Pattern: `^took (\d+)$`, Measured: true}))
	trialtest.Check(t, m.add(check.Measure{Name: "j", From: "file:a.json", Pointer: "/t/s", Measured: true}))
	row := &evidence.Row{Expected: map[string]any{"checks": []record.Check{{Of: "file:r/*.xml", JUnit: true}}}}
	long := strings.Repeat("x\n", windowBytes/2-2)
	for _, c := range [][3]string{
		{"stdout", "took 1\r\x1b[1mtook 2\x1b[0m\nit took 3\n", "<s>\n<s>\nit took 3\n"},
		{"stdout", long + "took 12345\n", long + "<s>\n"},
		{"stderr", "took 1\n", "took 1\n"},
		{"file:a.json", "{\"s\": 1, \"l\": NaN,\n \"t\": {\"s\": 2.5}}", "{\"s\": 1, \"l\": NaN,\n \"t\": {\"s\": <j>}}"},
		{"file:a.json", "log 1\n{\"t\":{\"s\":1}}\n{\"t\":{\"s\":2}}\n", "log 1\n{\"t\":{\"s\":<j>}}\n{\"t\":{\"s\":<j>}}\n"},
		{"file:r/a.xml", `<testcase name="a>b" time="0.3"><failure>time="1"`, `<testcase name="a>b" time="<varies>"><failure>time="1"`},
		{
			"stdout", "0x10\n==42==ERROR: AddressSanitizer: at 0x602010\n0x602010 is located\nSUMMARY: AddressSanitizer: x\n0x11\n==42==ABORTING\n",
			"0x10\n<process>ERROR: AddressSanitizer: at <address>\n<address> is located\nSUMMARY: AddressSanitizer: x\n0x11\n<process>ABORTING\n",
		},
		{"stdout", "==7== Invalid read of size 4\n0x12\n==7==  Address 0x4a8 is\n", "<process> Invalid read of size 4\n0x12\n<process>  Address <address> is\n"},
	} {
		var got strings.Builder
		trialtest.Check(t, m.copy(&got, row, c[0], strings.NewReader(c[1])))
		equal(t, strings.TrimPrefix(c[2], long), strings.TrimPrefix(got.String(), long))
	}
	equal(t, 4, len(m.names()))
}

func TestOnlyTheTimesOfANotebooksCellsAreMasked(t *testing.T) {
	const notebook = `     "iopub.status.busy": "2027-01-01T22:31:02.123456Z",
      "\"iopub.status.busy\": \"2027-01-01T22:31:02Z\""
`
	for source, masked := range map[string]int{"file:a.ipynb": 1, "file:a.json": 0} {
		var got strings.Builder
		if err := (&masks{used: map[string]bool{}}).copy(&got, new(evidence.Row), source, strings.NewReader(notebook)); err != nil {
			t.Fatal(err)
		}
		if strings.Count(got.String(), "<varies>") != masked {
			t.Errorf("%s: %s", source, &got)
		}
	}
}
