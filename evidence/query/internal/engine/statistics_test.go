package engine

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/evidence/internal/pythontest"
)

// numbers is a table's columns, with nil for NULL.
type numbers map[string][]*float64

func (n numbers) table() *Table {
	table := &Table{Name: "t"}
	for _, name := range slices.Sorted(maps.Keys(n)) {
		cells := new(Cells)
		for row, x := range n[name] {
			if x != nil {
				cells.SetFloat(row, *x)
			}
		}
		table.Columns = append(table.Columns, Column{Name: name, Type: Real, Cells: cells})
	}
	for row := range n["x"] {
		table.Rows = append(table.Rows, int32(row))
	}
	return table
}

func (n numbers) shuffled(random *rand.Rand) numbers {
	shuffled := numbers{}
	for _, row := range random.Perm(len(n["x"])) {
		for name, column := range n {
			shuffled[name] = append(shuffled[name], column[row])
		}
	}
	return shuffled
}

func query(t *testing.T, sql string, tables ...*Table) [][]any {
	t.Helper()
	result, err := Run(tables, sql, nil, LimitsFor(1_000_000))
	if err != nil {
		t.Fatalf("%.300s: %v", sql, err)
	}
	return result.Rows
}

func draw(size int, nulls float64, random *rand.Rand, value func() float64) []*float64 {
	column := make([]*float64, size)
	for i := range column {
		if random.Float64() >= nulls {
			column[i] = new(value())
		}
	}
	return column
}

// samples has every size at which a test changes its method, with and without ties, zeros and NULLs.
func samples(random *rand.Rand) []numbers {
	shapes := []func() float64{
		random.NormFloat64,
		func() float64 { return math.Exp(3 * random.NormFloat64()) },
		func() float64 { return float64(random.IntN(4)) },
		func() float64 { return 1e6 + math.Round(100*random.NormFloat64())/8 },
	}
	var all []numbers
	for _, size := range []int{0, 1, 2, 3, 5, 7, 13, 14, 18, 50, 51, 3000} {
		for i, shape := range shapes {
			nulls, chance := float64(i%2)*0.2, random.Float64()
			coin := func() float64 { return math.Floor(random.Float64() + chance) }
			all = append(all, numbers{
				"x": draw(size, nulls, random, shape), "y": draw(size, nulls, random, shape),
				"a": draw(size, nulls, random, coin), "b": draw(size, nulls, random, shapes[2]),
				"cluster": draw(size, 0, random, shapes[2]),
			})
			for _, b := range all[len(all)-1]["b"] {
				if b != nil {
					*b = math.Mod(*b, 2)
				}
			}
		}
	}
	return all
}

func near(got any, want *float64, tolerance float64) bool {
	x, isNumber := got.(float64)
	if want == nil || !isNumber {
		return want == nil && got == nil
	}
	return math.Abs(x-*want) <= tolerance
}

func show(x *float64) any {
	if x == nil {
		return nil
	}
	return *x
}

func TestAgainstSciPy(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	skewed := func() float64 { return math.Exp(random.NormFloat64() / 2) }
	anySize := func() float64 { return random.NormFloat64() * math.Pow(10, float64(random.IntN(16)-11)) }
	request := struct {
		Samples   []numbers `json:"samples"`
		Resampled []numbers `json:"resampled"`
		Arguments numbers   `json:"arguments"`
	}{
		samples(random),
		[]numbers{{"x": draw(21, 0, random, skewed)}, {"x": draw(150, 0.1, random, skewed)}},
		numbers{"x": draw(3000, 0, random, anySize), "y": draw(3000, 0, random, func() float64 { return 3 * random.NormFloat64() })},
	}
	var reply struct {
		Samples     []map[string]*float64 `json:"samples"`
		Resampled   []map[string]*float64 `json:"resampled"`
		Mathematics numbers               `json:"mathematics"`
	}
	pythontest.Run(t, "testdata/reference.py", request, &reply)

	var compared []string
	check := func(sample numbers, answers map[string]*float64, tolerance func(expression string) float64) {
		expressions := slices.Sorted(maps.Keys(answers))
		compared = append(compared, expressions...)
		row := query(t, "select "+strings.Join(expressions, ", ")+" from t", sample.table())[0]
		for i, expression := range expressions {
			if want := answers[expression]; !near(row[i], want, tolerance(expression)) {
				t.Errorf("%s of %d rows is %v, and Python gives %v", expression, len(sample["x"]), row[i], show(want))
			}
		}
	}
	for i, answers := range reply.Samples {
		check(request.Samples[i], answers, func(expression string) float64 {
			want, _ := show(answers[expression]).(float64)
			if strings.Contains(expression, "_p(") {
				return 1e-10 * want
			}
			return 1e-9*math.Abs(want) + 1e-14
		})
	}
	for i, answers := range reply.Resampled {
		// The two draw different resamples, so they agree only to a share of the interval.
		check(request.Resampled[i], answers, func(expression string) float64 {
			_, arguments, _ := strings.Cut(expression, "(")
			return (*answers["bootstrap_high("+arguments] - *answers["bootstrap_low("+arguments]) / 20
		})
	}
	for _, name := range Statistics() {
		if !slices.ContainsFunc(compared, func(expression string) bool { return strings.HasPrefix(expression, name+"(") }) {
			t.Errorf("nothing checks %s", name)
		}
	}
	for expression, wanted := range reply.Mathematics {
		for i, row := range query(t, "select max(-1e308, min("+expression+", 1e308)) from t", request.Arguments.table()) {
			want, _ := show(wanted[i]).(float64)
			if !near(row[0], wanted[i], 1e-15*math.Abs(want)+1e-322) {
				t.Errorf("%s at x = %v, y = %v is %v, and NumPy gives %v", expression, *request.Arguments["x"][i], *request.Arguments["y"][i], row[0], show(wanted[i]))
				break
			}
		}
	}
}

const everyAggregate = `sum(x), avg(x), total(x), median(x), quantile(x, 0.3), stddev(x), stderr(x), stderr(x, cluster), geomean(abs(x)),
	ci_low(x), ci_high(x, 0.9), trimmed_mean(x), trimmed_low(x), trimmed_high(x), wilson_low(a), wilson_high(a),
	bootstrap_low(x, 'mean'), bootstrap_high(x, 'median'), bootstrap_low(abs(x), 'geomean'),
	wilcoxon_p(x, y), mcnemar_p(a, b), mann_whitney_p(x, a)`

func TestTheOrderOfRowsChangesNothing(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	all := slices.DeleteFunc(samples(random), func(n numbers) bool { return len(n["x"]) == 0 || len(n["x"]) > 100 })
	// These cancel, which leaves any rounded sum at the mercy of their order.
	hard := all[len(all)-1]
	for i := 0; i+1 < len(hard["x"]); i += 2 {
		x := math.Pow(10, 100*random.Float64())
		hard["x"][i], hard["x"][i+1] = &x, new(-x)
	}
	hard["x"][len(hard["x"])-1] = new(0.1)
	if got := query(t, "select sum(x) from t", hard.shuffled(random).table()); got[0][0] != 0.1 {
		t.Errorf("the sum is %v, not 0.1", got)
	}
	for _, sample := range all {
		sql := "select " + everyAggregate + " from t"
		if diff := cmp.Diff(query(t, sql, sample.table()), query(t, sql, sample.shuffled(random).table())); diff != "" {
			t.Errorf("with %d rows: %s", len(sample["x"]), diff)
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	t.Parallel()
	const groups = 400
	random := rand.New(rand.NewPCG(5, 6))
	for _, size := range []int{10, 40} {
		row := -1
		table := numbers{
			"x": draw(groups*size, 0, random, random.NormFloat64),
			"g": draw(groups*size, 0, random, func() float64 { row++; return float64(row / size) }),
		}.table()
		for interval, truth := range map[string]float64{
			"ci_%s(x)": 0, "trimmed_%s(x)": 0, "wilson_%s(x > 0.5)": 0.3085,
			"bootstrap_%s(x, 'mean')": 0, "bootstrap_%s(x, 'median')": 0, "bootstrap_%s(exp(x), 'geomean')": 1,
		} {
			if size > 10 && strings.HasPrefix(interval, "bootstrap") {
				continue // small samples are the hard ones, and resampling is slow
			}
			sql := fmt.Sprintf("select avg(c) from (select %v between "+interval+" and "+interval+" as c from t group by g)", truth, "low", "high")
			if covered := query(t, sql, table)[0][0].(float64); covered < 0.915 || covered > 0.985 {
				t.Errorf("%s of %d values covers %v", interval, size, covered)
			}
		}
	}
}

func TestAWindowGivesWhatItsRowsGiveAsAGroup(t *testing.T) {
	table := samples(rand.New(rand.NewPCG(7, 8)))[4*9+1].table()
	for _, call := range []string{"sum(x)", "sum(cast(x as int))", "avg(x)", "median(x)", "stderr(x, cluster)", "wilcoxon_p(x, y)"} {
		window := query(t, "select "+call+" over (order by rowid rows 4 preceding) from t", table)
		group := query(t, "select (select "+call+" from t where rowid between o.rowid - 4 and o.rowid) from t o", table)
		if diff := cmp.Diff(group, window); diff != "" {
			t.Errorf("%s: %s", call, diff)
		}
	}
}
