package juliet

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

func TestAFileBelongsToTheCaseThatItsNameBeginsWith(t *testing.T) {
	form := regexp.MustCompile(`^(CWE\d{1,6}_\w+__\w+_\d\d)(?:[a-e]|_[A-Za-z0-9]+)?\.(?:c|cpp|h)$`)
	choices := [][]string{
		{"CWE121_", "CWE121_", "CWE_", "CWE1234567_", "CWE1x_", ""}, {"Stack", "a_b", "_", "", "a-b"}, {"__", "__", "_"}, {"char", "_", "x_01", ""},
		{"_01", "_01", "_1", "_101", ""}, {"", "", "a", "f", "_bad", "_good1", "_", "_12", "_12a", "_a_b"}, {".c", ".cpp", ".h", ".o", ".c.c", ""},
	}
	random, cases := rand.New(rand.NewPCG(1, 2)), 0
	for range 20000 {
		var file, want string
		for _, parts := range choices {
			file += parts[random.IntN(len(parts))]
		}
		if match := form.FindStringSubmatch(file); match != nil {
			want = match[1]
			cases++
		}
		if got, isCase := caseOf(file); isCase != (want != "") || isCase && got != want {
			t.Fatalf("%s: got %q, %t; want %q", file, got, isCase, want)
		}
	}
	if cases < 100 {
		t.Errorf("only %d names were of cases", cases)
	}
}
