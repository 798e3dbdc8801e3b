package jsonvalues

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestEventsAreFoundHoweverLinesEnd(t *testing.T) {
	want := []string{`{"type":"a","text":"}{\"type\":1}"}`, `{"type":"b","in":{"x":[{},{}]}}`, `{"type":"c"}`}
	for name, log := range map[string]string{
		"LF":              strings.Join(want, "\n") + "\n",
		"CRLF":            strings.Join(want, "\r\n") + "\r\n",
		"CR":              strings.Join(want, "\r") + "\r",
		"the first two":   want[0] + want[1] + "\n" + want[2],
		"the last two":    want[0] + "\n" + want[1] + want[2] + "\n\n",
		"all on one line": strings.Join(want, ""),
	} {
		var got []string
		in := NewReader(strings.NewReader(log))
		for {
			value, err := in.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			got = append(got, string(value))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
