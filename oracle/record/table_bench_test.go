package record

import (
	"testing"

	"github.com/go-json-experiment/json"
)

// BenchmarkCase sets the hand parser beside the library that it stands before.
func BenchmarkCase(b *testing.B) {
	line := `{"args":["4711"],"expect":{"stdout":"4711\n"},"name":"case-4711"}`
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			if !new(Case).parsePlain(line) {
				b.Fatal("the hand parser refuses the line")
			}
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			if err := json.Unmarshal([]byte(line), new(Case), json.RejectUnknownMembers(true)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
