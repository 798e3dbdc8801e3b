package contract

import "testing"

func TestErrorCode(t *testing.T) {
	for text, want := range map[string]string{
		`{"error":"draft"}`: "draft",
		`Error {x}: {"error":{"code":"draft"}} Try {this}.`: "draft",
		`{"error":"It is a draft","code":-32602}`:           "-32602",
		`{"error":"no such customer: Acme"}`:                "",
		`{"data":{"code":"nested"}}`:                        "",
		`Error: draft`:                                      "",
	} {
		if got := ErrorCode(text); got != want {
			t.Errorf("ErrorCode(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestNormal(t *testing.T) {
	for id, want := range map[string]string{"AC-02 (01)": "ac-2.1", "p-100": "p-100", "000": "0", "a(b)": "a(b)"} {
		if got := normalizeID(id); got != want {
			t.Errorf("normalizeID(%q) = %q, want %q", id, got, want)
		}
	}
}
