// Package result turns a run's records into its result document. Scripts depend
// on the document's keys: add to them, and never change or remove one.
package result

import (
	"time"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Document is the result of a run. Wherever a pointer is nil, the figure is unknown.
type Document struct {
	Schema    int       `json:"schema"`
	Command   string    `json:"command"`
	Run       string    `json:"run"`
	Dir       string    `json:"dir"`
	Label     string    `json:"label,omitempty"`
	Created   time.Time `json:"created"`
	Seed      uint64    `json:"seed"`
	Rehearsed bool      `json:"rehearsed"`
	// HooksOff means that the repository has hooks of its own, which did not run.
	HooksOff bool `json:"hooks_off,omitempty"`
	// Complete means that every planned trial ran and none stayed in error.
	Complete bool `json:"complete"`
	// Trials counts trials, not attempts. Planned is 0 for a search.
	Trials  int `json:"trials"`
	Planned int `json:"planned,omitempty"`

	// Spend covers every attempt. In a rehearsal it is what the CLI charged for
	// scripted tokens, and nothing was paid.
	Spend *float64 `json:"spend_usd"`
	// SpendEstimated is the part of Spend that was computed from tokens and configured or listed prices.
	SpendEstimated float64 `json:"spend_estimated_usd"`
	// UnknownCosts counts the attempts that reported no cost. SpendAssumed is the amount that Spend includes for those
	// attempts.
	UnknownCosts int     `json:"unknown_costs"`
	SpendAssumed float64 `json:"spend_assumed_usd"`
	// SpendAssumedPrice is the part of SpendAssumed for agents and judges with no known price, and for judges that counted
	// no tokens.
	SpendAssumedPrice float64 `json:"spend_assumed_price_usd,omitempty"`

	// Subscription means that the dollars are list-price equivalents of an allowance.
	Subscription bool `json:"subscription"`
	// SpendOverage is the part of Spend that went to attempts which the allowance did not cover. Up to that much was billed.
	SpendOverage float64 `json:"spend_overage_usd,omitempty"`
	// CacheShare is the part of all context tokens that the provider read from its cache.
	CacheShare *float64 `json:"cache_share"`
	// Reused counts the trials that were taken from other runs, and cost this one nothing.
	Reused int `json:"reused"`
	// Weighted means that some cases are in a format that gives partial credit.
	Weighted bool   `json:"-"`
	Regraded string `json:"regraded,omitempty"`
	// Converted means that Dir is the result file of an older tool. Such a file has no seed.
	Converted bool `json:"converted,omitempty"`
	// Shard is set if the run is one part of a plan. Complete and Planned then describe that part, and nothing is compared
	// or gated.
	Shard *spec.Shard `json:"shard,omitempty"`
	// Merged is set if the run was put together from shards. Dir is then "", unless the merged run was stored.
	Merged *Merged `json:"merged,omitempty"`

	Agents      []Agent      `json:"agents"`
	Cells       []Cell       `json:"cells"`
	Comparisons []Comparison `json:"comparisons"`
	Overall     []Comparison `json:"overall"`
	Arms        []Arm        `json:"arms"`
	Endings     []Endings    `json:"endings"`
	Problems    []Problem    `json:"problems"`
	Triggers    []Trigger    `json:"triggers"`
	Gate        *Gate        `json:"gate,omitempty"`
	// Rules has an entry for each rule grader, harness, model and arm. An ablation has RuleGraders instead.
	Rules []Rule `json:"graders,omitempty"`
	// Refusals is set only for a teaching run.
	Refusals []Refusals `json:"refusals,omitempty"`
	// StartFailures are the hooks and servers that could not start. Each has a note too.
	StartFailures []StartFailure `json:"start_failures,omitempty"`
	// Notes say what the sample can and cannot show.
	Notes []string `json:"notes"`

	*Ablation
	*Certificate
}

// An Agent is a harness and the model that it was asked to use.
type Agent struct {
	Harness string `json:"harness"`
	Model   string `json:"model"`
	// Versions and Answered list the CLI versions and the models that were seen.
	Versions []string `json:"versions"`
	Answered []string `json:"answered"`
}

// A Cell counts the outcomes of one case in one arm.
type Cell struct {
	spec.Cell
	Pass  int `json:"pass"`
	Fail  int `json:"fail"`
	Soft  int `json:"soft"`
	Error int `json:"error"`
	// Rate is the share of passes among passes and failures. Low and High are its 95% interval.
	Rate    *float64 `json:"rate"`
	Low     *float64 `json:"low"`
	High    *float64 `json:"high"`
	Metrics Metrics  `json:"metrics"`
	// Score is the mean share of the graders' weight that passed, over Scored
	// trials, with its 95% interval. A trial passes only with a score of 1.
	Score     *float64 `json:"score"`
	ScoreLow  *float64 `json:"score_low"`
	ScoreHigh *float64 `json:"score_high"`
	Scored    int      `json:"scored"`
	// Indicators are the graders that are shown but not scored.
	Indicators []Indicator `json:"indicators,omitempty"`
}

// An Indicator counts the results of an unscored grader: it passed in Pass of the N trials in which it reached a
// result.
type Indicator struct {
	Grader string `json:"grader"`
	Pass   int    `json:"pass"`
	N      int    `json:"n"`
}

// Count returns the passes among the trials that have a result.
func (c Cell) Count() stats.Count { return stats.Count{K: c.Pass, N: c.Pass + c.Fail} }

// Metrics are totals over a cell's trials, leaving out trials that ended in an error. A total is nil if the metric is
// unknown for any trial.
type Metrics struct {
	Tokens        *float64 `json:"tokens"`
	ContextTokens *float64 `json:"context_tokens"`
	CachedTokens  *float64 `json:"cached_tokens"`
	OutputTokens  *float64 `json:"output_tokens"`
	Turns         *float64 `json:"turns"`
	ShellCalls    *float64 `json:"shell_calls"`
	Seconds       *float64 `json:"seconds"`
	Cost          *float64 `json:"cost_usd"`

	// FirstClean and LongSleep count trials. MaxSleep is not a total: it is the longest sleep in any trial.
	FirstClean      *float64 `json:"first_clean"`
	Violations      *float64 `json:"violations"`
	Refused         *float64 `json:"refused"`
	Hints           *float64 `json:"hints"`
	LongSleep       *float64 `json:"long_sleep"`
	MaxSleep        *float64 `json:"max_sleep_seconds"`
	Blocking        *float64 `json:"blocking"`
	BackgroundCalls *float64 `json:"background_calls"`
	JobCalls        *float64 `json:"job_calls"`
	// These break the totals down by id, over the trials whose ids are known.
	ViolationIDs  spec.Counts `json:"violation_ids,omitempty"`
	RefusalIDs    spec.Counts `json:"refusal_ids,omitempty"`
	HintIDs       spec.Counts `json:"hint_ids,omitempty"`
	BlockingKinds spec.Counts `json:"blocking_kinds,omitempty"`
}

// A Reading puts a comparison into words.
type Reading string

// The readings. Only Better and Worse claim a difference.
const (
	Better   Reading = "better"
	Worse    Reading = "worse"
	NotShown Reading = "no difference shown"
	TooFew   Reading = "too few runs to tell"
	NoData   Reading = "no results"
)

// A Comparison is an arm against the baseline, on one case or over all of them. It is of pass rates or, if Grader is set, of how
// often that rule grader's rule was followed.
type Comparison struct {
	Grader   string `json:"grader,omitempty"`
	Case     string `json:"case,omitempty"`
	Arm      string `json:"arm"`
	Baseline string `json:"baseline"`
	Harness  string `json:"harness"`
	Model    string `json:"model"`
	// N and BaselineN count the trials with a result, on Cases cases.
	N         int `json:"n"`
	BaselineN int `json:"baseline_n"`
	Cases     int `json:"cases"`
	// Diff is the arm's pass rate less the baseline's, with its 95% interval.
	Diff *float64 `json:"diff"`
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	// P is exact and two-sided. Adjusted is after Holm's correction, and decides the Reading.
	P        *float64 `json:"p"`
	Adjusted *float64 `json:"p_holm"`
	Reading  Reading  `json:"reading"`
	// RunsNeeded is about how many runs could show the observed difference. If no difference was observed, it is the
	// number that could show the largest possible difference. It is 0 if a difference is claimed, or if no reasonable
	// number of runs would do.
	RunsNeeded int `json:"runs_needed,omitempty"`
	// DecidedByLimits means that the claimed difference disappears without the trials that ran out of time or turns.
	DecidedByLimits bool `json:"decided_by_limits,omitempty"`

	tables []stats.Table
}

// An Arm holds the mean tokens, turns, time and cost of an arm's trials, on one harness and model.
type Arm struct {
	Arm     string `json:"arm"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	// Bytes is the size of its instructions.
	Bytes int    `json:"bytes"`
	Means []Mean `json:"means"`
}

// The metrics that have a Mean.
const (
	ContextTokens = "context_tokens" // over all of a trial's requests
	PromptTokens  = "prompt_tokens"  // of its first request
	Turns         = "turns"
	Seconds       = spec.Seconds
	Cost          = "cost_usd"
)

// A Mean is a metric's mean over N trials, and its difference from the first arm's mean, paired by case. Both have an
// approximate 95% interval, unless the trials are too few or all alike.
type Mean struct {
	Metric   string   `json:"metric"`
	N        int      `json:"n"`
	Mean     float64  `json:"mean"`
	Low      *float64 `json:"low"`
	High     *float64 `json:"high"`
	Diff     *float64 `json:"diff"`
	DiffLow  *float64 `json:"diff_low"`
	DiffHigh *float64 `json:"diff_high"`
	// Range spans the trials' values. DiffRange spans the differences between a trial and a trial of the first arm on the
	// same case. Each is nil if it would rest on a single value.
	Range     *Range `json:"range"`
	DiffRange *Range `json:"diff_range"`
}

// A Problem is one reason why trials of a cell did not pass, with an example.
type Problem struct {
	spec.Cell
	Outcome spec.Outcome `json:"outcome"`
	// Either Grader names the grader that did not pass, or End says how the agent ended early.
	Grader string    `json:"grader,omitempty"`
	End    trace.End `json:"end,omitempty"`
	Count  int       `json:"count"`
	// The remaining fields describe the earliest such trial.
	Trial     int    `json:"trial"`
	Wanted    string `json:"wanted,omitempty"`
	Found     string `json:"found"`
	Workspace string `json:"workspace,omitempty"`
}
