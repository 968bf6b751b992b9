package record

import (
	"math/big"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
)

var plainCases = []string{
	`{"name":"a"}`,
	`{"args":["1","é\n"],"expect":{"exit":3,"stderr":"","stdout":"\"1\"\n"},"name":"b","stdin":"x"}`,
	`{"expect":{"stdout":""},"name":"c"}`,
}

func TestUsualCasesTakeTheFastPath(t *testing.T) {
	for _, line := range plainCases {
		if !new(Case).parsePlain(line) {
			t.Error(line)
		}
	}
}

func TestParseTableRefuses(t *testing.T) {
	for _, table := range []string{`{"name":"a"}`, "\n", `{"name":"a"}{"name":"b"}` + "\n", `{"name":"a","name":"b"}` + "\n", `{"name":"a","new":1}` + "\n"} {
		if _, err := ParseTable([]byte(table), V1); err == nil {
			t.Errorf("accepted %q", table)
		}
	}
}

func FuzzTableCase(f *testing.F) {
	for _, line := range append(plainCases, `{"args":["a",],"name":"a"}`, `{"expect":{,"exit":1},"name":""}`, `{"expect":{"exit":01},"name":""}`) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var fast, slow Case
		if !fast.parsePlain(line) {
			return
		}
		if err := json.Unmarshal([]byte(line), &slow, json.RejectUnknownMembers(true)); err != nil || !reflect.DeepEqual(fast, slow) {
			t.Errorf("%s: the fast path gives %+v, and the decoder %+v, %v", line, fast, slow, err)
		}
	})
}

func TestShortNumbersAreReadAsTheLibraryReadsThem(t *testing.T) {
	const symbols = "019.+-e_"
	texts := []string{"", "999999999999999999", ".99999999999999999", "-9223372036854775809"}
	for i := 0; len(texts[i]) != 5; i++ {
		for _, symbol := range symbols {
			texts = append(texts, texts[i]+string(symbol))
		}
	}
	for _, text := range texts {
		var want *big.Rat
		if plainNumber.MatchString(text) {
			want, _ = new(big.Rat).SetString(text)
		}
		if got := Number(text).Rat(); (got == nil) != (want == nil) || got != nil && got.Cmp(want) != 0 {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}
