package replay

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Difference says where two JSON texts first part, for an error message.
func Difference(a, b []byte, nameA, nameB string) string {
	left, right := jsontext.NewDecoder(bytes.NewReader(a)), jsontext.NewDecoder(bytes.NewReader(b))
	for {
		x, errA := left.ReadToken()
		y, errB := right.ReadToken()
		if errA != nil || errB != nil {
			return "they differ in form"
		}
		textA, textB := x.String(), y.String()
		if textA == textB && x.Kind() == y.Kind() {
			continue
		}
		if x.Kind() == ']' {
			return fmt.Sprintf("at %q, %s nothing, %s a value", right.StackPointer(), nameA, nameB)
		}
		if y.Kind() == ']' {
			return fmt.Sprintf("at %q, %s a value, %s nothing", left.StackPointer(), nameA, nameB)
		}
		same := 0
		for same < min(len(textA), len(textB)) && textA[same] == textB[same] {
			same++
		}
		if len(textA) > 80 || len(textB) > 80 {
			start := max(same-30, 0)
			textA, textB = textA[start:], textB[start:]
		}
		return fmt.Sprintf("at %q, %s %.80q, %s %.80q", left.StackPointer(), nameA, textA, nameB, textB)
	}
}
