package capture

import "testing"

func TestDifferenceNamesAMissingEntry(t *testing.T) {
	short, long := []byte(`{"list":[1]}`), []byte(`{"list":[1,{"a":2}]}`)
	for got, want := range map[string]string{
		difference(short, long, "then", "now"): `at "/list/1", then nothing, now a value`,
		difference(long, short, "then", "now"): `at "/list/1", then a value, now nothing`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
