package codex

import (
	"encoding/json"
	"testing"
)

func TestStructuredResult(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":[{"text":"Stale."}],"structured_content":{"code":"stale"}}`: "Stale.\n" + `{"code":"stale"}`,
		`{"content":[],"structuredContent":{"code":"stale"}}`:                   `{"code":"stale"}`,
		`{"content":[{"text":"{\"a\": 1}"}],"structured_content":{"a":1}}`:      `{"a": 1}`,
		`{"content":[{"text":"Done."}],"structured_content":null}`:              "Done.",
	} {
		var o outcome
		if err := json.Unmarshal([]byte(`{"result":`+result+`}`), &o); err != nil {
			t.Fatal(err)
		}
		if got := o.result().Text; got != want {
			t.Errorf("%s: got %q, want %q", result, got, want)
		}
	}
}
