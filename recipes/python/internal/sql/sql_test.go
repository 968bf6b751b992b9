package sql

import (
	"fmt"
	"testing"
)

func TestRead(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT u.Name, count(*) AS n FROM Users u WHERE id = ?": "users [name n] [] [{id ?  0}]",
		"INSERT INTO t (a, b, c) VALUES ('x,y', $2, :who)":       "t [a b c] [{a 'x,y'  -1} {b $2  1} {c :who who -1}] []",
		"UPDATE t SET a = %s WHERE b = %s":                       "t [a] [{a %s  0}] [{b %s  1}]",
	} {
		got := Read(text)
		if len(got) != 1 || fmt.Sprint(got[0].Table, " ", got[0].Columns, got[0].Stores, got[0].Tests) != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("CREATE TABLE t (a text, b int); INSERT INTO t VALUES (?, (")
	f.Add("UPDATE t SET a = 'İ where ' WHERE b = ")
	f.Fuzz(func(_ *testing.T, text string) { Read(text) })
}
