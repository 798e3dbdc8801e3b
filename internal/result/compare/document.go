// Package compare says what changed between two runs, in their inputs and in their results.
// Scripts depend on the document's keys: add to them, and never change or remove one.
package compare

import (
	"time"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A Document compares the run After with the run Before. Wherever a pointer is nil, the figure is unknown.
type Document struct {
	Schema int  `json:"schema"`
	Before Side `json:"before"`
	After  Side `json:"after"`

	Inputs   []Input `json:"inputs"`
	SetAside []Aside `json:"set_aside"`
	// Shared has an entry for each case with trials in common, even if the case is set aside.
	Shared []Shared `json:"shared_trials"`

	// These four are filled in when both runs come from keepcut run.
	Comparisons []Change `json:"comparisons"`
	Overall     []Change `json:"overall"`
	Effects     []Effect `json:"effects"`
	Means       []Mean   `json:"means"`

	// Units is filled in for two ablations, and lists the units whose verdict changed. SameUnits counts the other units.
	Units     []Unit `json:"units"`
	SameUnits int    `json:"same_verdicts"`

	Notes []string `json:"notes"`
}

// A Side is one of the two runs.
type Side struct {
	Run       string    `json:"run"`
	Dir       string    `json:"dir"`
	Command   string    `json:"command"`
	Label     string    `json:"label,omitempty"`
	Created   time.Time `json:"created"`
	Trials    int       `json:"trials"`
	Complete  bool      `json:"complete"`
	Rehearsed bool      `json:"rehearsed"`
	Converted bool      `json:"converted,omitempty"`
	// Certified is set only for an ablation.
	Certified *bool `json:"certified,omitempty"`
}

// An Input is an input that differs between the runs. Either Before and After hold its values, or Change describes the
// difference.
type Input struct {
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Change string `json:"change,omitempty"`
}

// An Aside is a case, or one of its rows, that is not compared.
type Aside struct {
	Case   string `json:"case"`
	Reason string `json:"reason"`
}

// Shared counts the trials of a case that both runs hold, and those of them that were graded differently.
type Shared struct {
	Case    string `json:"case"`
	Trials  int    `json:"trials"`
	NowPass int    `json:"now_pass"`
	NowFail int    `json:"now_fail"`
	// NowLost counts the shared trials that had a result, and are now soft or in error.
	NowLost int `json:"now_lost"`
}

// A Pairing is the harness and model of a row in the second run, and of the row that it is set against.
type Pairing struct {
	Harness       string `json:"harness"`
	Model         string `json:"model"`
	BeforeHarness string `json:"before_harness"`
	BeforeModel   string `json:"before_model"`
}

// A Subject is what a figure is about: an arm, on one Case or over a number of Cases.
type Subject struct {
	Case  string `json:"case,omitempty"`
	Cases int    `json:"cases"`
	Arm   string `json:"arm"`
	Pairing
}

// SameTrials is the reading of a cell in which one run has only copies of the other run's trials.
const SameTrials result.Reading = "the same trials"

// A Change is an arm's pass rate in the second run minus its pass rate in the first. The fields from Diff on mean the
// same as in a result.Comparison.
type Change struct {
	Subject
	// Before and After count each run's trials. A trial that both runs hold is counted only in the earlier run.
	Before     ablate.Tally   `json:"before"`
	After      ablate.Tally   `json:"after"`
	Diff       *float64       `json:"diff"`
	Low        *float64       `json:"low"`
	High       *float64       `json:"high"`
	P          *float64       `json:"p"`
	Adjusted   *float64       `json:"p_holm"`
	Reading    result.Reading `json:"reading"`
	RunsNeeded int            `json:"runs_needed,omitempty"`
}

// An Estimate is a value with its 95% interval, if it has one.
type Estimate struct {
	Value float64  `json:"diff"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

// An Effect is an arm's pass rate less the baseline's, in each run, and how that changed.
type Effect struct {
	Subject
	Baseline string   `json:"baseline"`
	Before   Estimate `json:"before"`
	After    Estimate `json:"after"`
	Change   Estimate `json:"change"`
}

// A Mean is a metric's value for one trial in each run, computed as the mean of the cases' means.
type Mean struct {
	Subject
	Metric string   `json:"metric"`
	Before float64  `json:"before"`
	After  float64  `json:"after"`
	Change Estimate `json:"change"`
	// Range spans the differences between a trial in the second run and a trial of the same case in the first.
	Range *result.Range `json:"change_range"`
}

// A Unit is a unit of instruction whose verdict changed. Before or After is nil if that run has no verdict for the
// unit.
type Unit struct {
	ID     string         `json:"id"`
	Before *ablate.Ruling `json:"before"`
	After  *ablate.Ruling `json:"after"`
	Text   Text           `json:"text"`
	// Reading is NoLongerNeeded, NowNeeded, or other words that make no claim.
	Reading string `json:"reading"`
	// P tests whether the trials behind a keep and a cut differ, and is corrected for the number of kept units.
	P *float64 `json:"p"`
}

// The readings of a unit that are claims.
const (
	NoLongerNeeded = "no longer needed"
	NowNeeded      = "now needed"
)

// NoChangeShown is the reading of a unit that one run keeps and the other cuts, on trials that could differ by chance.
const NoChangeShown = "no change shown: it helped in one run, and may help as much in the other"

// A Text says whether a unit's words are the same in both runs.
type Text string

// What is known of a unit's text. Without the unit's hash, only its size and its file's hash can be compared.
const (
	SameText    Text = "same"
	ChangedText Text = "changed"
	UnknownText Text = "unknown"
)
