package sandbox

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNormal(t *testing.T) {
	got := Normal("/no/a/b", "/no/a-b", "", "/no/a", "/no/a/../c/", "/no/a")
	if d := cmp.Diff([]string{"/no/a-b", "/no/a", "/no/a/b", "/no/c"}, got); d != "" {
		t.Error(d)
	}
	if d := cmp.Diff([]string{"/no/a-b", "/no/a", "/no/c"}, Outermost(got)); d != "" {
		t.Error(d)
	}
}

func TestSeatbeltProfile(t *testing.T) {
	got := Policy{Hidden: []string{`/r/t/"x`, "/r", "/r/t"}, Readable: []string{"/r/t"}, Writable: []string{"/r/w"}}.profile()
	at := 0
	for _, rule := range []string{
		"(deny file-write*)",
		`(deny file-read-data (subpath "/r"))`,
		`(deny file-read-data (subpath "/r/t"))`,
		`(allow file-read-data (subpath "/r/t"))`,
		`(deny file-read-data (subpath "/r/t/\"x"))`,
		`(allow file-read-data (literal "/r"))`,
		`(allow file-read-data (subpath "/r/w"))`,
		`(allow file-write* (subpath "/r/w"))`,
	} {
		i := strings.Index(got[at:], rule)
		if i < 0 {
			t.Fatalf("%s is missing, or out of order, in\n%s", rule, got)
		}
		at += i
	}
}
