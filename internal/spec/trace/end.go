package trace

// An End says how an attempt ended.
type End string

// The ways in which an attempt ends. Only the first four are results.
const (
	Completed End = "completed"
	MaxTurns  End = "max_turns"
	Timeout   End = "timeout" // after the model had answered
	Aborted   End = "aborted" // it called a mock in a way that the case forbids

	// The provider or the machine, not the agent.
	NoAnswer     End = "no_answer" // the CLI finished, or ran out of time, without an answer from the model
	APIError     End = "api_error"
	RateLimited  End = "rate_limited"
	UsageLimit   End = "usage_limit" // a subscription's allowance is used up
	BadLogin     End = "bad_login"
	NoCredit     End = "no_credit" // the key's account has no money left
	NoJudge      End = "no_judge"  // the judge did not answer a test question, so the agent was not started
	ModelSwapped End = "model_swapped"
	NoStart      End = "no_start"     // the CLI failed before the model answered
	NoWorkspace  End = "no_workspace" // the fixture failed
	DiskFull     End = "disk_full"

	// No outcome, and what the agent did may be the cause.
	Crashed     End = "crashed"
	Silent      End = "silent"   // out of time, on a harness that shows nothing until the end
	Declined    End = "declined" // the provider refused the content
	OutputLimit End = "output_limit"
	CostCap     End = "cost_cap"
	Interrupted End = "interrupted"
	// GuardFailed means that the guard could not judge a command, or that one ran without its consent.
	GuardFailed End = "guard_failed"
	// CleanupFailed leaves something open that another attempt would add to.
	CleanupFailed End = "cleanup_failed"
)

// Graded reports whether an attempt that ended so says something about the agent.
func (e End) Graded() bool { return e == Completed || e == MaxTurns || e == Timeout || e == Aborted }

// Outage reports whether the agent cannot have caused the ending. Only such an
// attempt can be run again without biasing the result.
func (e End) Outage() bool {
	switch e {
	case NoAnswer, APIError, RateLimited, UsageLimit, BadLogin, NoCredit, NoJudge, ModelSwapped, NoStart, NoWorkspace, DiskFull:
		return true
	default:
		return false
	}
}

// Lasting reports whether every attempt on this machine would end so, until somebody puts it right.
func (e End) Lasting() bool { return e == BadLogin || e == NoCredit || e == NoJudge || e == DiskFull }

// EndOfStatus returns the ending for a request that failed with an HTTP status.
func EndOfStatus(status int) End {
	switch status {
	case 401, 403:
		return BadLogin
	case 402:
		return NoCredit
	case 429:
		return RateLimited
	default:
		return APIError
	}
}
