package quiet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/custody/custody/transports/userfile"
)

func table(zone, start, end, days string) string {
	return fmt.Sprintf("[[window]]\nzone = %q\nstart = %q\nend = %q\ndays = [%s]\n", zone, start, end, days)
}

func parse(text string) (Windows, error) {
	return Parse(userfile.TOML{Name: "quiet.toml", Text: []byte(text)})
}

func TestUntil(t *testing.T) {
	seoul := table("Asia/Seoul", "03:50", "09:00", `"Mon", "thursday"`)
	friday := table("UTC", "22:00", "06:00", `"fri"`)
	night := table("Europe/Berlin", "22:00", "06:00", "")
	gap := table("Europe/Berlin", "02:15", "02:45", "")
	// 1 June 2026 is a Monday. Berlin's clocks change on 29 March and 25 October, at 01:00 UTC.
	for _, c := range []struct{ name, text, now, want string }{
		{"the zone's weekday", seoul, "05-31 18:50", "06-01 00:00"},
		{"a minute early", seoul, "05-31 18:49", "05-31 18:49"},
		{"the end is free", seoul, "06-01 00:00", "06-01 00:00"},
		{"another weekday", seoul, "06-01 19:00", "06-01 19:00"},
		{"before midnight", friday, "06-05 23:00", "06-06 06:00"},
		{"after midnight", friday, "06-06 05:59", "06-06 06:00"},
		{"the morning of its own day", friday, "06-05 05:00", "06-05 05:00"},
		{"into the next week", table("UTC", "22:00", "06:00", `"sat"`), "06-07 01:00", "06-07 06:00"},
		{"windows that touch", friday + table("UTC", "06:00", "24:00", `"sat"`), "06-05 22:00", "06-07 00:00"},
		{"a short night", night, "03-28 21:00", "03-29 04:00"},
		{"a long night", night, "10-24 20:00", "10-25 05:00"},
		{"a skipped time", gap, "03-29 01:20", "03-29 01:20"},
		{"an end that is skipped", table("Europe/Berlin", "01:00", "02:30", ""), "03-29 00:30", "03-29 01:00"},
		{"a repeated time", gap, "10-25 00:20", "10-25 00:45"},
		{"and its repeat", gap, "10-25 01:20", "10-25 01:45"},
		{"times without quotes", "[[window]]\nzone = 'UTC'\nstart = 01:00:00\nend = 02:00:00", "06-01 01:30", "06-01 02:00"},
	} {
		windows, err := parse(c.text)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		now, _ := time.Parse("2006-01-02 15:04", "2026-"+c.now)
		if got, err := windows.Until(now); err != nil || got.Format("01-02 15:04") != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestRefusalsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		table("KST", "01:00", "02:00", ""):          "quiet.toml:2: zone",
		table("UTC", "10pm", "02:00", ""):           "quiet.toml:3: start",
		table("UTC", "01:00", "01:00", ""):          "quiet.toml:4: end",
		table("UTC", "01:00", "02:00", `"mon-fri"`): "quiet.toml:5: days",
		table("UTC", "00:00", "24:00", ""):          "whole week",
	} {
		windows, err := parse(text)
		if err == nil {
			_, err = windows.Until(time.Now())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(table("Europe/Berlin", "22:00", "06:00", `"fri"`), int32(0))
	f.Fuzz(func(t *testing.T, text string, seconds int32) {
		windows, _ := parse(text)
		now := time.Unix(int64(seconds), 0)
		until, _ := windows.Until(now)
		if again, _ := windows.Until(until); until.Before(now) || !again.Equal(until) {
			t.Errorf("from %v, quiet ends at %v and then at %v", now, until, again)
		}
	})
}
