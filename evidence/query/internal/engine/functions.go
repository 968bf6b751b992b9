package engine

import (
	"maps"
	"slices"
	"strings"
)

// builtIn lists the functions of SQLite that query/v1 takes as they are. They
// use no clock, no randomness, and only arithmetic that IEEE 754 defines exactly.
var builtIn = strings.Fields(`
	abs ceil ceiling degrees floor mod pi radians round sign sqrt trunc
	count max min group_concat string_agg
	coalesce if ifnull iif nullif typeof likelihood likely unlikely
	char concat concat_ws format glob hex instr length like lower ltrim octet_length printf quote replace rtrim
	substr substring trim unhex unicode unistr upper zeroblob
	-> ->> json json_array json_array_length json_error_position json_extract json_group_array json_group_object
	json_insert json_object json_patch json_pretty json_quote json_remove json_replace json_set json_type json_valid
	row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value`)

// unrepeatable functions could give another value on another day.
var unrepeatable = strings.Fields(`
	random randomblob date time datetime julianday unixepoch strftime timediff
	current_date current_time current_timestamp sqlite_version sqlite_source_id`)

// elsewhere gives the name here of what pandas, R and other databases call otherwise.
var elsewhere = map[string]string{
	"mean": "avg", "average": "avg", "std": "stddev", "sd": "stddev", "stddev_samp": "stddev", "sem": "stderr", "gmean": "geomean",
	"percentile": "quantile", "percentile_cont": "quantile", "quantile_cont": "quantile", "len": "length", "greatest": "max", "least": "min",
}

// Statistics lists the aggregates that query/v1 adds to SQLite's.
func Statistics() []string { return slices.Sorted(maps.Keys(statistics)) }

func functionNames() []string {
	return slices.Concat(Statistics(), slices.Sorted(maps.Keys(sums)), slices.Sorted(maps.Keys(unary)), slices.Sorted(maps.Keys(binary)), otherScalars, builtIn)
}

func checkFunction(name string) error {
	names := functionNames()
	switch {
	case slices.Contains(names, name):
		return nil
	case slices.Contains(unrepeatable, name):
		return &NameError{"function", name, "a query must give the same values every time, so it has no clock and no randomness"}
	case elsewhere[name] != "":
		return &NameError{"function", name, "the nearest is " + elsewhere[name]}
	}
	return &NameError{"function", name, "the nearest is " + Nearest(name, names)}
}
