package trace

// An End says how an attempt ended.
type End string

// The ways in which an attempt ends. Only the first four are results.
const (
	Completed End = "completed"
	MaxTurns  End = "max_turns"
	Timeout   End = "timeout" // after the model had answered
	Aborted   End = "aborted" // the agent called a mock in a way that the case forbids

	// Outages: the provider or the machine is at fault, and not the agent.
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

	// These give no outcome, and the agent may have caused them.
	Crashed     End = "crashed"
	Silent      End = "silent"   // out of time, on a harness that shows nothing until the end
	Declined    End = "declined" // the provider refused the content
	OutputLimit End = "output_limit"
	CostCap     End = "cost_cap"
	Interrupted End = "interrupted"
	// GuardFailed means that the guard could not judge a command, or that a command ran without being checked.
	GuardFailed End = "guard_failed"
	// CleanupFailed means that resources are left open outside the workspace. Another attempt would add to them.
	CleanupFailed End = "cleanup_failed"
)

// Graded reports whether an attempt with this ending says something about the agent.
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

// Lasting reports whether every attempt on this machine would end in the same way, until somebody fixes the cause.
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
