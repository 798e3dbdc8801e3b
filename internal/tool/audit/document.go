package audit

import "time"

// SchemaVersion changes when a key of the Document is removed or changes its meaning.
const SchemaVersion = 1

// A Document is the result of an audit. Apart from Shown, it holds no text from a conversation.
type Document struct {
	SchemaVersion int `json:"schema_version"`
	Conversations int `json:"conversations"`
	// Requests counts the models' replies to the agents themselves, and SubagentRequests those to their subagents.
	Requests         int `json:"requests"`
	SubagentRequests int `json:"subagent_requests"`
	// Unreadable counts the lines and files that could not be read.
	Unreadable int `json:"unreadable"`
	// From and To are the start of the first conversation and the end of the last.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Harnesses counts the conversations of each agent CLI.
	Harnesses map[string]int `json:"harnesses"`
	// SpendUSD is what all those requests cost at list prices. UnpricedRequests counts those whose model has no known price.
	SpendUSD         float64 `json:"spend_usd"`
	UnpricedRequests int     `json:"unpriced_requests"`
	// Tokens estimates the size of the instructions that are sent with every request.
	Tokens int `json:"tokens"`
	// InstructionsUSD is what today's instructions would account for in these requests, with cache reads and writes priced as such.
	InstructionsUSD float64 `json:"instructions_usd"`
	// InstructionsUSDPerMonth is the same for 30 days. It is 0 if the conversations cover under a week.
	InstructionsUSDPerMonth float64 `json:"instructions_usd_per_month"`
	// Actions lists what is worth acting on, the most important first.
	Actions []Action `json:"actions"`
	Units   []Unit   `json:"units"`
	Graders []Grader `json:"graders"`
	// Notes says what the audit lacked, and how to supply it.
	Notes []string `json:"notes"`
	// Shown is set only if the audit was asked to show a grader.
	Shown *Shown `json:"shown,omitempty"`
}

// Shown lists the conversations that broke one rule, the oldest first. It quotes them.
type Shown struct {
	Grader   string   `json:"grader"`
	Breaches []Breach `json:"breaches"`
}

// A Breach is a conversation that broke a rule.
type Breach struct {
	// File is the log, and Time is the start of the conversation.
	File string    `json:"file"`
	Time time.Time `json:"time,omitzero"`
	// Call counts the conversation's calls from 1. It is the call that broke the rule or, for an omission, the one that
	// made the rule apply. Call is 0 if there is no such call.
	Call int    `json:"call"`
	Tool string `json:"tool,omitempty"`
	// Lacked means that the conversation did not have the rule.
	Lacked bool   `json:"lacked"`
	Wanted string `json:"wanted"`
	Found  string `json:"found"`
}

// An Action is one thing that is worth a maintainer's attention.
type Action struct {
	// Kind is the kind of a finding, or Rose, Fell or Missed.
	Kind string `json:"kind"`
	Unit string `json:"unit"`
	// Line is set if the action is about one place in the unit's file.
	Line int `json:"line,omitempty"`
	// Grader is set if the action rests on a grader's counts.
	Grader string `json:"grader,omitempty"`
	// Detail says what was seen, and Next what to do about it.
	Detail string `json:"detail"`
	Next   string `json:"next"`
}

// The kinds of Action that are not findings.
const (
	Rose = "rose" // the rule was followed clearly more often with its unit than without
	Fell = "fell" // the rule was followed clearly less often with its unit than without
	// Missed is Rose for a unit that has been removed.
	Missed = "missed"
)

// A Unit is one part of today's instructions.
type Unit struct {
	ID string `json:"id"`
	// File, Line and EndLine say where the unit is. Lines count from 1, and EndLine is the unit's last.
	File    string `json:"file"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line"`
	// Text is the unit as it is written in its file.
	Text   string `json:"-"`
	Tokens int    `json:"tokens"`
	// OnDemand means that the unit is not sent with every request. Loaded then counts the conversations that loaded it.
	OnDemand bool `json:"on_demand"`
	Loaded   int  `json:"loaded"`
	// Unsent means that no CLI of the conversations sends the unit.
	Unsent bool `json:"unsent"`
	// USD is the unit's part of InstructionsUSD. USDPerMonth is the same for 30 days; it is 0 if the logs cover under a week.
	USD         float64   `json:"usd"`
	USDPerMonth float64   `json:"usd_per_month"`
	Findings    []Finding `json:"findings"`
	// Graders names the graders that guard the unit.
	Graders []string `json:"graders"`
	// Changes lists the commits of the main line that added, changed or removed the unit, the oldest first.
	Changes []Change `json:"changes"`
}

// A Finding is a fault in a unit.
type Finding struct {
	// Kind is duplicate, gone, ignored, unused or scope.
	Kind string `json:"kind"`
	// Line is a line of the unit's file.
	Line   int    `json:"line"`
	Detail string `json:"detail"`
	// Next says what to do about it.
	Next string `json:"next"`
	// Tokens is what acting on the finding would save in a request.
	Tokens int `json:"tokens,omitempty"`
	// Commit removed what is gone. Glob matches the files that a unit of too wide a scope is about.
	Commit string `json:"commit,omitempty"`
	Glob   string `json:"glob,omitempty"`
}

// A Change is a commit that touched a unit.
type Change struct {
	// Kind is Added, Changed or Removed.
	Kind   string `json:"kind"`
	Commit string `json:"commit"`
	// Time is when the commit reached the main line.
	Time time.Time `json:"time"`
}

// The kinds of Change.
const (
	Added   = "added"
	Changed = "changed"
	Removed = "removed"
)

// A Grader holds what one rule grader saw. All its counts are of conversations, and are observations, not an experiment.
type Grader struct {
	Name   string   `json:"name"`
	Guards []string `json:"guards"`
	// Rate is over all conversations.
	Rate
	// Soft counts the conversations whose log cannot show whether the rule was followed.
	Soft int `json:"soft"`
	// With and Without are over the conversations that had and lacked what the grader guards.
	With    Rate `json:"with"`
	Without Rate `json:"without"`
	// ModelChange is set if most conversations with the unit used another model than most of those without.
	ModelChange *ModelChange `json:"model_change,omitempty"`
	// Days holds the counts of each day, in UTC, on which the rule applied, the oldest first.
	Days []Day `json:"days"`
	// Changes lists the commits of the main line that touched what the grader guards, the oldest first.
	Changes []Change `json:"changes"`
}

// A Rate says how often a rule was followed where it applied.
type Rate struct {
	Applied  int `json:"applied"`
	Followed int `json:"followed"`
	// Low and High bound the share that followed the rule: they are its 95% Wilson interval.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Share returns the share of conversations that followed the rule, or 0 if it never applied.
func (r Rate) Share() float64 {
	if r.Applied == 0 {
		return 0
	}
	return float64(r.Followed) / float64(r.Applied)
}

// A ModelChange names the most used model of each period.
type ModelChange struct {
	With    string `json:"with"`
	Without string `json:"without"`
}

// A Day counts the conversations that began on one day.
type Day struct {
	// Date is written as 2026-01-31.
	Date     string `json:"date"`
	Applied  int    `json:"applied"`
	Followed int    `json:"followed"`
	// Models splits Applied by the model that gave most of each conversation's replies.
	Models map[string]int `json:"models"`
}
