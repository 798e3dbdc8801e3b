package harness

import "testing"

func TestOtherModel(t *testing.T) {
	for _, c := range []struct {
		requested, answered string
		want                bool
	}{
		{"claude-opus-5-6", "claude-haiku-4-5-20251001", true},
		{"claude-opus-4-1", "claude-opus-4-20250514", true},
		{"claude-sonnet-4-5", "z-ai/GLM-4.6", true},
		{"gemini-2.5-flash", "gemini-2.5-flash-lite", true},
		{"claude-sonnet-4-0", "claude-sonnet-4-20250514", false},
		{"claude-opus-5-6[1m]", "anthropic/claude-5.6-opus", false},
		{"us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5-20250929", false},
		{"claude-sonnet-4-5@20250929", "claude-sonnet-4-5", false},
		{"claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", false},
		{"arn:aws:bedrock:us-east-1:1:application-inference-profile/x", "claude-opus-5-6", false},
		{"team-claude", "gpt-5", false},
		{"claude-opus-5-6", "prod-east", false},
		{"gemini-3.1-pro-preview-customtools", "gemini-3.1-pro-preview", false},
		{"gemini-2.5-flash", "models/gemini-2.5-flash-preview-05-20", false},
		{"gemini-flash-latest", "gemini-3-flash", false},
	} {
		if got := OtherModel(c.requested, c.answered); got != c.want {
			t.Errorf("OtherModel(%q, %q) = %t", c.requested, c.answered, got)
		}
	}
}
