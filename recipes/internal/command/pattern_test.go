package command

import (
	"strings"
	"testing"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

func TestAMetricIsANumberMissingOrUnreadable(t *testing.T) {
	loss, rate := metric{Pattern: `^loss: ([0-9.]+)`}, metric{Pattern: `(\d+) ops`}
	for _, c := range []struct {
		metric  metric
		printed string
		want    record.Number
	}{
		{loss, "loss: 2.5\rloss: 0.25\n", "0.25"},
		{loss, "loss: 2.5\n\x1b[2K\x1b[32mloss: 0.25\x1b[0m\r\n", "0.25"},
		{loss, "loss: 2.5\nloss: nan\n", "unreadable"},
		{loss, "loss: 2.5\nloss: -Inf\n", "unreadable"},
		{loss, "loss: 2.5\nloss: 1e-05\n", "0.00001"},
		{loss, "loss: 2.5\nloss: -0.5\n", "-0.5"},
		{loss, "loss: 1.e-05\n", "0.00001"},
		{loss, "loss: .5e-3\n", "0.0005"},
		{loss, "loss: 2.5\nloss: −0.5\n", "-0.5"},
		{loss, "loss: 2.5\nloss: ∞\n", "unreadable"},
		{loss, "loss: 1.0D-05\n", "unreadable"},
		{loss, "loss: 1.#INF\n", "unreadable"},
		{loss, "loss: 0x1F\n", "unreadable"},
		{loss, "loss: 12'400\n", "unreadable"},
		{loss, "loss: 12_400\n", "unreadable"},
		{rate, "12\u202f400 ops", "unreadable"},
		{metric{Pattern: `epoch_(\d+)`}, "epoch_1_100", "1"},
		{loss, "loss: 0,95\n", "unreadable"},
		{loss, "loss: 1.2.3\n", "unreadable"},
		{loss, "loss: 2.5\nloss: information\n", "2.5"},
		{loss, "done\n", "missing"},
		{rate, "12,400 ops", "unreadable"},
		{rate, "run 3-4 ops", "4"},
		{metric{Pattern: rate.Pattern, Thousands: ","}, "1,212,400.5 ops", "1212400.5"},
		{metric{Pattern: rate.Pattern, Thousands: ","}, "12,4 ops", "unreadable"},
		{metric{Pattern: rate.Pattern, Thousands: "."}, "12.400,5 ops", "12400.5"},
		{metric{Pattern: rate.Pattern, Thousands: " "}, "12 400 ops", "12400"},
		{metric{Pattern: `^\w+,(\d+)`}, "a,50,123", "50"},
		{metric{Pattern: `took (\w+)`}, "took 35ms", "unreadable"},
		{metric{Pattern: `ok: (\S+)`}, "ok: True", "1"},
		{metric{Pattern: `(?i)[(]t\((?:x)\)=(?P<n>(?:\d)+)\)`}, "(T(x)=1.5)", "1.5"},
		{metric{Pattern: `\d+\.\d+`}, "3.5 s, exit -1", "3.5"},
		{metric{Pattern: `(\d+)\r$`}, "1\r\n2\n", "1"},
		{metric{Pattern: `^n=([^\r\n]+)`}, "n=1\rn=2", "2"},
		{metric{JSON: "loss"}, `{"loss": 2.3}` + "\n" + `{"loss": 0.1}` + "\n" + `{"loss": NaN}` + "\n", "unreadable"},
		{metric{JSON: "loss"}, `{"loss": 2.3}` + "\nepoch 2\n" + `{"loss": null}`, "unreadable"},
		{metric{JSON: "loss"}, `{"loss": 2.3}` + "\n" + `{"loss": {"a": 1}}`, "unreadable"},
		{metric{JSON: "acc"}, `{"acc": 0.1, "auc": NaN, "note": "NaN"}`, "0.1"},
		{metric{JSON: "a.acc"}, "\ufeff{\n \"a\": {\"acc\": 0.1},\n \"auc\": -Infinity\n}\n", "0.1"},
		{metric{JSON: "acc"}, "50%\r" + `{"acc": "0.5"}` + "\n{}\n", "0.5"},
		{metric{JSON: "loss"}, `{"loss": 0.1}` + "\n" + `{"loss": Inf}`, "unreadable"},
		{metric{JSON: "loss"}, `{"loss": 0.1}` + "\n" + `{"loss": 12,400}`, "unreadable"},
		{metric{JSON: "loss"}, `{"loss": 0.1}` + "\n" + `{"loss": 3`, "unreadable"},
		{metric{JSON: "loss"}, `{"loss": 0.1}` + "\n" + `{"auc": NA, "loss": 3}`, "3"},
		{metric{JSON: "loss"}, `{"loss": 0.1}` + "\n" + `{"auc": ?}`, "0.1"},
		{metric{JSON: "loss"}, `{"loss": 9}` + "\ndone\n{\n \"loss\": 0.25\n}\nbye\n", "0.25"},
		{metric{JSON: "loss"}, "{\"loss\": 0.25, \"rows\": [\n" + strings.Repeat(`{"loss": 7},`+"\n", 400_000) + `{"loss": 7}` + "\n]}", "0.25"},
		{metric{JSON: "solved"}, `{"solved": false}`, "0"},
		{metric{JSON: "acc"}, `{"other": 1}`, "missing"},
	} {
		p := new(drafter)
		c.metric.Name = "m"
		if err := p.addMetric(c.metric); err != nil {
			t.Fatal(err)
		}
		x := check.Examiner{Version: record.V2, Measures: p.spec.Measures}
		o := &record.Observation{End: record.EndExit, ExitCode: new(int64(0)), Stdout: record.Bytes(c.printed)}
		f, err := x.Examine(new(record.Expect), []record.Check{{Of: "metric:m"}}, o)
		got := record.Number("missing")
		if f.Unreadable != nil {
			got = "unreadable"
		} else if err == nil && f.Values[0] != nil {
			got = record.Exact(f.Values[0])
		}
		if err != nil || got != c.want || (f.Verdict.Status == check.Passed) != (got.Rat() != nil) {
			t.Errorf("%+v on %.200q: %s, %s, %v; want %s", c.metric, c.printed, got, f.Verdict.Status, err, c.want)
		}
	}
}
