package redact

import "testing"

func TestAddRemovesTheLongerValueWhole(t *testing.T) {
	r := New("first-key")
	r.Add("first-key-renewed", "short")
	if got, want := r.String("first-key-renewed first-key short"), Mark+" "+Mark+" short"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
