package juliet

import (
	"fmt"
	"slices"
	"testing"
)

func TestBatchesSuitTheTool(t *testing.T) {
	var cases []*testCase
	for i := range 700 {
		suffix, header := ".c", "#include <stdio.h>"
		if i%7 < 2 {
			suffix, header = ".cpp", []string{`#include "io.h"`, "#include <map>"}[i%7]
		}
		cases = append(cases, &testCase{name: fmt.Sprint(i), suffixes: []string{suffix}, sources: []*sourceFile{{context: []string{header}}}})
	}
	sortForBuilding(cases)
	if got := []string{cases[0].name, cases[99].name, cases[100].name, cases[200].name}; !slices.Equal(got, []string{"1", "694", "0", "2"}) {
		t.Errorf("the groups of headers begin and end at %v", got)
	}
	for _, c := range []struct {
		tool  tool
		cases []*testCase
		want  []int
	}{
		{tool{Build: "tuned"}, cases, []int{200, 250, 250}},
		{tool{Build: "tuned"}, cases[:150], []int{150}},
		{tool{Build: "separate"}, cases[:65], []int{22, 22, 21}},
		{tool{Analyse: []string{"lint"}}, cases[610:], []int{11, 9, 8, 8, 8, 8, 8, 8, 8, 8, 6}},
		{tool{Analyse: []string{"lint"}}, cases[96:110], []int{1, 1, 1, 1, 8, 2}},
	} {
		batches := c.tool.deal(c.cases)
		var sizes []int
		for _, batch := range batches {
			sizes = append(sizes, len(batch))
		}
		if !slices.Equal(sizes, c.want) || !slices.Equal(slices.Concat(batches...), c.cases) {
			t.Errorf("%+v has batches of %v, not %v", c.tool, sizes, c.want)
		}
	}
}
