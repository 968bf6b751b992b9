package juliet_test

import (
	"regexp"
	"testing"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
)

func TestDetectorReadsTheKindOfReport(t *testing.T) {
	detector, _ := juliet.Detection{}.Detector()
	for stderr, want := range map[string]string{
		"====\n==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60\n":                  "heap_use_after_free",
		"AddressSanitizer:DEADLYSIGNAL\n==7==ERROR: AddressSanitizer: SEGV on unknown address 0x0\n": "segv",
		"==7==ERROR: AddressSanitizer: attempting double-free on 0x60 in thread T0:\n":               "double_free",
		"==7==ERROR: AddressSanitizer: attempting free on address which was not malloc()-ed\n":       "bad_free",
		"==7==ERROR: AddressSanitizer: memcpy-param-overlap: memory ranges overlap\n":                "memcpy_param_overlap",
		"\n==7==ERROR: LeakSanitizer: detected memory leaks\n":                                       "memory_leak",
		"==7==WARNING: MemorySanitizer: use-of-uninitialized-value\n":                                "use_of_uninitialized_value",
		"a.c:3:9: runtime error: signed integer overflow\n==7==ERROR: AddressSanitizer: SEGV\n":      "undefined_behavior",
	} {
		// A sanitizer that recovers exits with 0.
		if got := detector.Judge(exitedWith(0, "", stderr)); got != (check.Verdict{Status: check.AssertionFailed, Reason: want}) {
			t.Errorf("%q: %+v, want %s", stderr, got, want)
		}
	}
}

func TestBreakageIsNoDetection(t *testing.T) {
	detector, _ := juliet.Detection{}.Detector()
	passed := detector.Judge(exitedWith(0, "==7==ERROR: AddressSanitizer: on the wrong stream", ""))
	for _, o := range []*record.Observation{
		exitedWith(1, "", "==7==ERROR: AddressSanitizer failed to allocate 0xdfff0001000 bytes\n"),
		exitedWith(1, "", "==7==ERROR: AddressSanitizer: allocator is out of memory trying to allocate\n"),
		exitedWith(1, "", "==7==LeakSanitizer has encountered a fatal error.\n"),
		{End: record.EndSignal, Signal: new(int64(11))},
		{End: record.EndTimeout, Stderr: "==7==ERROR: AddressSanitizer: SEGV\n"},
	} {
		if class := check.Classify(detector.Judge(o), passed); class != check.Unobserved {
			t.Errorf("%+v is classed %s", o, class)
		}
	}
	byExit, _ := juliet.Detection{Exit: true}.Detector()
	if class := check.Classify(byExit.Judge(exitedWith(1, "", "")), passed); class != check.Expected {
		t.Errorf("where exits count, one is classed %s", class)
	}
	if class := check.Classify(byExit.Judge(&record.Observation{End: record.EndMemoryLimit}), passed); class != check.Unobserved {
		t.Errorf("where exits count, a limit is classed %s", class)
	}
}

func TestDetectorWithAPattern(t *testing.T) {
	for pattern, want := range map[string]string{`Invalid (\w+ of)`: "write_of", `Invalid`: "report", `ERROR`: ""} {
		detector, err := juliet.Detection{Pattern: pattern}.Detector()
		if err != nil {
			t.Fatal(err)
		}
		if got := detector.Judge(exitedWith(0, "Invalid Write of size 4", "")); got.Reason != want {
			t.Errorf("%s: %+v, want %q", pattern, got, want)
		}
	}
	for _, pattern := range []string{"(", "x*"} {
		if _, err := (juliet.Detection{Pattern: pattern}).Detector(); err == nil {
			t.Errorf("the pattern %q was accepted", pattern)
		}
	}
}

func FuzzDetector(f *testing.F) {
	f.Add("==1==ERROR: AddressSanitizer: \x1b[31m.é-x\n")
	f.Add("ERROR: XSanitizer: ")
	detector, _ := juliet.Detection{}.Detector()
	plain := regexp.MustCompile(`^[a-z0-9_]{0,48}$`)
	f.Fuzz(func(t *testing.T, stderr string) {
		if reason := detector.Judge(exitedWith(0, "", stderr)).Reason; !plain.MatchString(reason) {
			t.Errorf("the reason %q cannot be part of a metric's name", reason)
		}
	})
}
