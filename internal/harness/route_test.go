package harness

import (
	"slices"
	"testing"
)

func TestAddressLeavesSecretsOut(t *testing.T) {
	for _, c := range []struct{ url, shown, secret string }{
		{"https://me:a-password@gw.example.com/v1/", "https://gw.example.com/v1", "a-password"},
		{"https://a-token@gw.example.com", "https://gw.example.com", "a-token"},
		{"https://gw.example.com/v1?api-version=1&api_key=a-key#x", "https://gw.example.com/v1", "a-key"},
		{
			"https://gw.example.com/t-abcdefghij0123456789/gpt-5-mini-production-eu",
			"https://gw.example.com/[redacted]/gpt-5-mini-production-eu",
			"t-abcdefghij0123456789",
		},
	} {
		var r Route
		if got := r.Address(c.url); got != c.shown || !slices.Contains(r.Secrets, c.secret) {
			t.Errorf("%s is shown as %s, with the secrets %q", c.url, got, r.Secrets)
		}
	}
}
