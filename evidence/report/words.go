package report

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/query"
)

func words(name string) string { return strings.ReplaceAll(name, "_", " ") }

func number(n any) string { return message.NewPrinter(language.English).Sprint(n) }

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

func exactly(x float64) string { return query.Text(x) }

func percent(share float64) string {
	text := strconv.FormatFloat(100*share, 'f', 1, 64)
	switch { // rounding must not turn nearly all into all, or a few into none
	case text == "100.0" && share < 1:
		return "over 99.9%"
	case text == "0.0" && share > 0:
		return "under 0.1%"
	}
	return strings.TrimSuffix(text, ".0") + "%"
}

func byteSize(size int64) string {
	value, unit := float64(size), "bytes"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value >= 1024 {
			value, unit = value/1024, larger
		}
	}
	return fmt.Sprint(query.Rounded(value, 3), " ", unit)
}

// listed joins with commas, and "and" before the last.
func listed(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// quantity is how to speak of a column.
type quantity struct {
	name, axis string
	spell      func(float64) string
}

func quantityOf(column string) quantity {
	switch column {
	case "wall_s":
		return quantity{"wall time", "Wall time (s)", compare.Duration}
	case "cpu_s":
		return quantity{"CPU time", "CPU time (s)", compare.Duration}
	case "peak_bytes":
		return quantity{"peak memory", "Peak memory (bytes)", func(x float64) string { return byteSize(int64(x)) }}
	case "passed":
		return quantity{"pass rate", "Pass rate", compare.Significant}
	}
	name := strings.TrimPrefix(column, metricPrefix)
	return quantity{name, name, compare.Significant}
}
