package replay

import "testing"

func TestDifferenceNamesAMissingEntry(t *testing.T) {
	short, long := []byte(`{"list":[1]}`), []byte(`{"list":[1,{"a":2}]}`)
	for got, want := range map[string]string{
		Difference(short, long, "then", "now"): `at "/list/1", then nothing, now a value`,
		Difference(long, short, "then", "now"): `at "/list/1", then a value, now nothing`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
