package query_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/query"
)

// writing records a trial in which the roles a and b write the files, and print the one named stdout.
func writing(t *testing.T, files map[string]string) query.Evidence {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, "files", name)
		trialtest.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		trialtest.Check(t, os.WriteFile(path, []byte(content), 0o644))
	}
	outputs, err := json.Marshal(slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == "stdout" }))
	trialtest.Check(t, err)
	const command = `["sh", "-c", "cp -r $0/. . && touch stdout && cat stdout", "/inputs/files"]`
	body := fmt.Sprintf(`inputs = { files = { path = "files" } }
role = [{ name = "a", run = %[1]s }, { name = "b", run = %[1]s }]
case = [{ name = "all", outputs = %[2]s }]
[runtime]
`, command, outputs)
	return query.Evidence{Source: trialtest.Run(t, dir, "t", body).Source}
}

func TestRecords(t *testing.T) {
	t.Parallel()
	e := writing(t, map[string]string{
		"stdout":     "starting\n[INFO] {not json}\n 50%\r{\"step\": 1, \"loss\": NaN}\r\n42\n[1, 2]",
		"a.jsonl":    "{\"x\": 1}\r\n\n{\"x\": -Infinity, \"why\": \"NaN\"}\n{\"x\": 3",
		"b.json":     "\ufeff{\n  \"x\": 4\n}\n",
		"c.json":     "{\"x\": 5}\n{\"x\": 6}\n",
		"d.csv":      "\ufeffx, id,x\r\n7, 007,\"two\nlines\"\r\nnan,,1e3\r\nshort\r\n",
		"e.tsv":      "\xff\xfex\x00\t\x00y\x00\n\x00\t\x008\x00\n\x00",
		"f.csv":      "x;y\nNA;1,5\n",
		"empty.json": "",
		"notes.txt":  "{\"x\": 9}",
	})
	expect(t, e, "select file, line, json(json) from records where role = 'a'",
		`stdout|3|{"step":1,"loss":null}`, "stdout|5|[1,2]",
		`a.jsonl|1|{"x":1}`, `a.jsonl|3|{"x":null,"why":"NaN"}`, "a.jsonl|4|NULL",
		`b.json|1|{"x":4}`, `c.json|1|{"x":5}`, `c.json|2|{"x":6}`,
		`d.csv|2|{"x":7,"id":"007","x:2":"two\nlines"}`, `d.csv|4|{"x":null,"id":null,"x:2":1e3}`, "d.csv|5|NULL",
		`e.tsv|2|{"x":null,"y":8}`, "empty.json|1|NULL", `f.csv|2|{"x":null,"y":"1,5"}`)
	expect(t, e, "select role, status, sum(json ->> 'x') from records join runs using (evidence, role, case_name, repetition) group by role",
		"a|passed|23", "b|passed|23")

	// Where narrows every table, also one of which only the keys of a join are read, and may use the run's columns.
	result := run(t, query.Query{SQL: "select count(*) from records join runs using (case_name)", Where: "role = 'b' and passed"}, e)
	same(t, []string{"14"}, lines(result))
	same(t, []int{15, 15}, []int{result.Total().Seen, result.Total().Hidden})
}

const inspectHeader = `{"version": 2, "status": "success", "eval": {"task": "sums", "model": "mock/one"}`

func inspectArchive(t *testing.T, members ...string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for i := 0; i < len(members); i += 2 {
		method := []uint16{zip.Deflate, zstd.ZipMethodWinZip}[i/2%2]
		member, err := archive.CreateHeader(&zip.FileHeader{Name: members[i], Method: method})
		trialtest.Check(t, err)
		_, err = member.Write([]byte(members[i+1]))
		trialtest.Check(t, err)
	}
	trialtest.Check(t, archive.Close())
	return packed.String()
}

func TestSamples(t *testing.T) {
	t.Parallel()
	e := writing(t, map[string]string{
		"a.json": inspectHeader + `, "samples": [
			{"id": 1, "epoch": 1, "metadata": {"topic": "x"}, "target": ["4"], "output": {"completion": "It is 4."}, "scores": {"match": {"value": "C"}, "parts": {"value": {"p": "P", "q": true, "r": "0.25"}}}},
			{"id": 1, "epoch": 2, "scores": {"match": {"value": "what?"}, "loss": {"value": NaN}}},
			{"id": 2, "epoch": 1, "error": {"message": "it broke"}}]}`,
		"b.eval": inspectArchive(t, "header.json", inspectHeader+"}",
			"samples/10_epoch_1.json", `{"id": 10, "epoch": 1, "scores": {"match": {"value": "C"}}}`,
			"samples/10_epoch_1.json", `{"id": 10, "epoch": 1, "scores": {"match": {"value": "I"}}}`,
			"summaries.json", "[]"),
		"out/results_2026-01-02T03-04-05.678.json": `{"model_name": "org/two", "results": {}}`,
		"out/samples_arc_easy_2026-01-02T03-04-05.678.jsonl": `{"doc_id": 0, "doc": {"q": 1}, "target": 2, "resps": [["two"]], "filter": "none", "metrics": ["acc", "bleu"], "acc": 1.0, "bleu": ["a", "b"]}
			{"doc_id": 0, "filter": "strict-match", "metrics": ["exact_match"], "exact_match": 0}
			{"doc_id": 1, "target": 2, "acc": 0.0}`,
		"other.json": `{"samples": [{"id": 1}], "eval": 5}`,
		"other.eval": "1 0 0",
	})
	expect(t, e, "select task, model, sample, epoch, scorer, score from samples where role = 'b'",
		"sums|mock/one|1|1|match|1", "sums|mock/one|1|1|parts.p|0.5", "sums|mock/one|1|1|parts.q|1", "sums|mock/one|1|1|parts.r|0.25",
		"sums|mock/one|1|2|loss|NULL", "sums|mock/one|1|2|match|NULL", "sums|mock/one|2|1|NULL|NULL", "sums|mock/one|10|1|match|0",
		"arc_easy|org/two|0|1|acc|1", "arc_easy|org/two|0|1|bleu|NULL", "arc_easy|org/two|0|1|exact_match,strict-match|0", "arc_easy|org/two|1|1|acc|0")
	expect(t, e, "select max(sample), max(metadata ->> 'topic') from samples", "10|x")
	expect(t, e, "select distinct target, output from samples where output is not null", "4|It is 4.", "2|two")
}

func TestSamplesThatWereNeverScoredFlatterNoModel(t *testing.T) {
	t.Parallel()
	log := func(name string, ending func(id int) string) query.Evidence {
		var samples []string
		for id := range 20 {
			samples = append(samples, fmt.Sprintf(`{"id": %d, "epoch": 1, %s}`, id, ending(id)))
		}
		e := writing(t, map[string]string{"a.json": inspectHeader + `, "samples": [` + strings.Join(samples, ",") + "]}"})
		e.Name = name
		return e
	}
	score := func(right bool) string { return fmt.Sprintf(`"scores": {"match": {"value": %t}}`, right) }
	steady := log("steady", func(id int) string { return score(id >= 8) })
	quitter := log("quitter", func(id int) string {
		if id >= 8 {
			return `"error": {"message": "it broke"}`
		}
		return score(true)
	})
	c, err := compare.Compare([]query.Evidence{steady, quitter}, compare.Options{Metric: "score"})
	trialtest.Check(t, err)
	side := c.Scores[0].Sides[1]
	same(t, []any{compare.FailedMore, 12, 12}, []any{side.Verdict, side.Lost, side.Missing})
}

func TestAnEmptyTextLoadsNoColumn(t *testing.T) {
	t.Parallel()
	db := query.Load([]query.Evidence{open(t, "", "../testdata/v1/command.custody")}, query.Query{SQL: "select count(*) from runs where reason = ''"})
	if _, err := db.Run(query.Query{SQL: "select stdout from runs"}); err == nil || !strings.Contains(err.Error(), "was not loaded") {
		t.Errorf("got %v", err)
	}
}

func TestALogThatCannotBeReadIsNeverLeftOutInSilence(t *testing.T) {
	t.Parallel()
	whole := inspectArchive(t, "header.json", inspectHeader+"}", "samples/1_epoch_1.json", `{"id": 1, "epoch": 1, "scores": {"match": {"value": 1}}}`)
	e := writing(t, map[string]string{"whole.eval": whole, "cut.eval": whole[:len(whole)/2]})
	for _, sql := range []string{"select avg(score) from samples", "select count(*) from samples", "select avg(score) from samples where task = 'sums'"} {
		refuse(t, e, sql, `"cut.eval" of a on all cannot be read`)
	}
	expect(t, e, "select count(score) from samples where file = 'whole.eval'", "2")
	same(t, []string{"2"}, lines(run(t, query.Query{SQL: "select count(*) from samples", Where: "file != 'cut.eval'"}, e)))
}

func TestCalls(t *testing.T) {
	t.Parallel()
	audit := open(t, "", "../published/audit-sample")
	metrics := trialtest.Verify(t, "../published/audit-sample").Summary.Metrics
	expect(t, audit, "select count(model), sum(input_tokens), sum(output_tokens) from calls",
		strings.Join([]string{string(metrics["model_calls"]), string(metrics["input_tokens"]), string(metrics["output_tokens"])}, "|"))
	expect(t, open(t, "", "../testdata/v1/recorder.custody"), "select role, case_name, call, model, status, input_tokens, output_tokens from calls",
		"caller|answered|1|NULL|200|NULL|NULL", "caller|refused|1|NULL|501|NULL|NULL")
}

func TestATaskWithOtherArgumentsIsNoFurtherTry(t *testing.T) {
	t.Parallel()
	log := func(shots int, grade string) string {
		return fmt.Sprintf(`{"version": 2, "status": "success", "eval": {"task": "sums", "task_args": {"shots": %d}},
			"samples": [{"id": 1, "epoch": 1, "scores": {"match": {"value": %q}}}]}`, shots, grade)
	}
	e := writing(t, map[string]string{"a.json": log(0, "I"), "b.json": log(5, "C")})
	c, err := compare.Compare([]query.Evidence{e}, compare.Options{Metric: "score"})
	trialtest.Check(t, err)
	var got []string
	for _, s := range c.Scores {
		got = append(got, fmt.Sprint(s.Part, " ", *s.Sides[0].Mean, " ", len(s.Sides[0].PassAt), " ", s.Scoring.TaskArgs, s.Scoring.Case))
	}
	same(t, []string{`sums {"shots":0}, match 0 0 {"shots":0}`, `sums {"shots":5}, match 1 0 {"shots":5}`}, got)
}

func TestARetriedLogCountsOnce(t *testing.T) {
	t.Parallel()
	const first = inspectHeader + `, "samples": [{"id": 1, "epoch": 1, "scores": {"match": {"value": 1}}}`
	e := writing(t, map[string]string{
		"2026-01-02T03-04-05-00-00_sums_XG84fRDRyheXnGYqbHm7Sx.json": first + `, {"id": 2, "epoch": 1}]}`,
		"2026-01-02T03-09-00-00-00_sums_XG84fRDRyheXnGYqbHm7Sx.json": first + `, {"id": 2, "epoch": 1, "scores": {"match": {"value": 0}}}]}`,
		"2026-01-02T03-00-00-00-00_sums_cLUSnmY6roRemWcFXBYJDL.json": inspectHeader + `, "samples": [{"id": 3, "epoch": 1}]}`,
	})
	expect(t, e, "select sample, score from samples where role = 'b' order by 1", "1|1", "2|0", "3|NULL")
}

func TestALogLikelihoodIsNotCalledAPerplexity(t *testing.T) {
	t.Parallel()
	e := writing(t, map[string]string{"samples_lambada_2026-01-02T03-04-05.678.jsonl": `{"doc_id": 0, "metrics": ["perplexity"], "perplexity": -1.5}`})
	expect(t, e, "select distinct scorer, score from samples", "log_likelihood|-1.5")
}
