package juliet

import (
	"maps"
	"testing"

	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
)

// A misspelt sort would put a tool's reports off target in silence.
func TestPresetsNameKnownSortsAndSpellEachKindOneWay(t *testing.T) {
	file, err := loadPresets()
	if err != nil {
		t.Fatal(err)
	}
	all := maps.Clone(file.Presets)
	all["sanitizers"] = preset{Reports: file.Sanitizers}
	all["undefined"] = file.Undefined
	for name, preset := range all {
		spelt := map[string]string{}
		for sort, kinds := range preset.Reports {
			if len(file.Sorts[sort]) == 0 {
				t.Errorf("%s: no weakness is of the sort %s", name, sort)
			}
			for _, kind := range kinds {
				if other, taken := spelt[judge.KindName(kind)]; taken && other != kind {
					t.Errorf("%s: %s and %s are one kind", name, other, kind)
				}
				spelt[judge.KindName(kind)] = kind
			}
		}
	}
}

func TestCheckingForUndefinedBehaviourChangesNoOtherSanitizersVerdict(t *testing.T) {
	detector := func(flag string) *judge.Detector {
		sanitized := tool{Flags: []string{flag}}
		if err := sanitized.applyPreset("sanitizer"); err != nil {
			t.Fatal(err)
		}
		d, err := sanitized.detection().Detector()
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	alone, both := detector("-fsanitize=address"), detector("-fsanitize=address,undefined")
	if alone.Pattern != "" || both.Pattern == "" {
		t.Fatalf("the patterns are %q and %q", alone.Pattern, both.Pattern)
	}
	const asan, summary = "==7==ERROR: AddressSanitizer: ", "\n    #0 0x1\nSUMMARY: AddressSanitizer: "
	for _, stderr := range []string{
		asan + "heap-buffer-overflow on address 0x1" + summary + "heap-buffer-overflow (a+0x1)",
		asan + "memcpy-param-overlap: memory ranges overlap",
		asan + "SEGV on unknown address 0x0",
		asan + "attempting double-free on 0x1 in thread T0:",
		asan + "attempting free on address which was not malloc()-ed: 0x1" + summary + "bad-free (a+0x1)",
		asan + "requested allocation size 0xff exceeds maximum" + summary + "allocation-size-too-big (a+0x1)",
		asan + "calloc parameters overflow: count * size" + summary + "calloc-overflow (a+0x1)",
		asan + "allocator is out of memory trying to allocate 0x1 bytes",
		asan + "out of memory: allocator is trying to allocate 0x1 bytes",
		asan + "specified RSS limit exceeded",
		"==7==ERROR: LeakSanitizer: detected memory leaks",
		"==7==ERROR: AddressSanitizer failed to allocate 0x1 bytes",
		"==7==WARNING: MemorySanitizer: use-of-uninitialized-value\n    #0 0x1",
		"WARNING: ThreadSanitizer: data race (pid=7)",
		"WARNING: ThreadSanitizer: unexpected memory mapping",
		"WARNING: ThreadSanitizer: memory layout is incompatible",
	} {
		o := &record.Observation{End: record.EndExit, ExitCode: new(int64(1)), Stderr: record.Bytes(stderr + "\n")}
		if want, got := alone.Judge(o), both.Judge(o); got != want {
			t.Errorf("%q gives %+v, want %+v", stderr, got, want)
		}
	}
}
