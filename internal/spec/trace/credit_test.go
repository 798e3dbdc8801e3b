package trace

import "testing"

func TestNoCreditIsToldFromARateLimit(t *testing.T) {
	const quota = "You exceeded your current quota, please check your plan and billing details. For more information on this error, "
	for _, c := range []struct {
		status  int
		message string
		want    End
	}{
		{400, "Your credit balance is too low to access the Anthropic API.", NoCredit},
		{402, "", NoCredit},
		{429, `{"error":{"type":"insufficient_quota"}}`, NoCredit},
		{429, quota + "read the docs: https://platform.openai.com/docs/guides/error-codes/api-errors.", NoCredit},
		{429, quota + "head to: https://ai.google.dev/gemini-api/docs/rate-limits.", RateLimited},
		{429, "Your prepayment credits are depleted.", NoCredit},
		{401, "invalid x-api-key", BadLogin},
		{529, "Overloaded", APIError},
	} {
		if got := EndOfStatus(c.status).Refined(c.message); got != c.want {
			t.Errorf("%d %q: %s, want %s", c.status, c.message, got, c.want)
		}
	}
	if got := Crashed.Refined("test failed: insufficient balance"); got != Crashed {
		t.Errorf("an agent's own words made a crash %s", got)
	}
}
