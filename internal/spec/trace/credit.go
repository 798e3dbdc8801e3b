package trace

import "github.com/keepcut/keepcut/internal/base/pattern"

// noCredit matches what Anthropic, OpenAI, Google, DeepSeek, OpenRouter and LiteLLM say when the money has run out.
// Google words an ordinary rate limit as OpenAI words an empty account, so there only the link tells them apart.
var noCredit = pattern.Lazy(`(?is)credit balance is too low|reached your specified (workspace )?API usage limits` +
	`|insufficient_quota|exceeded your current quota.*platform\.openai\.com` +
	`|credits are depleted|insufficient (balance|credits)|budget has been exceeded`)

// Refined returns NoCredit if e is a failed request and the provider's message says that the money has run out. Otherwise it
// returns e. Providers report an empty account as 400, 402, 403 or 429, so the status is not enough.
func (e End) Refined(message string) End {
	if (e == APIError || e == RateLimited || e == BadLogin) && noCredit().MatchString(message) {
		return NoCredit
	}
	return e
}
