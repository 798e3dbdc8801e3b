package scripted

import (
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestInputRecallsWhatWasReceived(t *testing.T) {
	turns := []string{`id-11 said <a"b>`, `{"id":"id-22"} {"id":"id-33"}`}
	for input, want := range map[string]string{
		`{"a":"{{last:id-\\d+}}"}`:                   `{"a":"id-33"}`,
		`{"a":{"b":"{{last:id-\\d{2}}}"}}`:           `{"a":{"b":"id-33"}}`,
		`{"a":"{{last:\"id\":\"(.*?)\"}}"}`:          `{"a":"id-33"}`,
		`{"a":"{{last:<(.*)>}} and {{last:id-2.}}"}`: `{"a":"a\"b and id-22"}`,
		`{"a":"{{last:absent}}","b":"{{last:(}}"}`:   `{"a":"{{last:absent}}","b":"{{last:(}}"}`,
		`{"a":"{{last:id","b":{"c":{}}}`:             `{"a":"{{last:id","b":{"c":{}}}`,
	} {
		script := spec.Script{{Tool: "Read"}, {Tool: "Write", Input: []byte(input)}}
		if got := string(Next(script, 0, turns).Input); got != want || string(script[1].Input) != input {
			t.Errorf("%s: got %s, want %s and the script unchanged", input, got, want)
		}
	}
}
