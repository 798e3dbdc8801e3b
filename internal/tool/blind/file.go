// Package blind has a model score stored trials without knowing which arm or agent produced them,
// and combines the scores of several such judges. No score affects a gate.
package blind

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
)

// Schema is the version of the format of a File and a Summary. The dsh judge is the older tool that keepcut judge
// replaces. Its files have no version, and can still be read.
const Schema = 1

// MaxScore is the top of the scale, which starts at 0.
const MaxScore = 2

// SummaryName is the name of the summary's files, less their extensions.
const SummaryName = "judge-summary"

// A File is one judge's scores. Its keys are a superset of the dsh judge's.
type File struct {
	Schema      int       `json:"schema"`
	GeneratedAt time.Time `json:"generatedAt"`
	Label       string    `json:"label"`
	Judge
	// Status is the command's exit code: 0, or 3 while a row lacks a score.
	Status      int   `json:"status"`
	DurationMs  int64 `json:"durationMs"`
	SampleCount int   `json:"sampleCount"`
	Scored      int   `json:"scored"`
	// Own counts the trials that were left out because the judge's own model ran them.
	Own  int    `json:"own"`
	Seed uint64 `json:"seed"`
	// Cost is in US dollars, and leaves out the Unpriced calls. Assumed is the part of it that rests on an assumed price or count.
	Cost     float64 `json:"costUsd"`
	Assumed  float64 `json:"assumedUsd,omitempty"`
	Unpriced int     `json:"unpricedCalls"`
	Rows     []Row   `json:"rows"`
}

// A Judge is a model and the rubric that it scores by.
type Judge struct {
	Identity
	// Rubric is the user's, or "" for the built-in one.
	Rubric    string `json:"rubric,omitempty"`
	Rehearsed bool   `json:"rehearsed"`
}

// A Row is one trial and its score.
type Row struct {
	ID string `json:"id"`
	// Trial is RUN/ID of the original trial. Run is the run that it was read from, which may have reused it.
	Trial  string `json:"trial,omitempty"`
	Run    string `json:"run,omitempty"`
	Case   string `json:"case"`
	Sample int    `json:"sample"`
	Shown
	// Actor is the name under which a summary shows the agent: the run's label, or else the model or the harness.
	Actor string `json:"actor"`
	Arm   string `json:"arm"`
	// Agent is the model that did the trial, and Rehearsed means that it was scripted.
	Agent     Identity `json:"agent"`
	Rehearsed bool     `json:"rehearsed,omitempty"`
	Judge     string   `json:"judge"`
	// Score is nil if there is none, and Reason then says why.
	Score  *int   `json:"score"`
	Reason string `json:"reason"`
}

// An Identity is what is known of a model.
type Identity struct {
	// Via is a harness or a kind of endpoint.
	Via string `json:"via,omitempty"`
	// Model is the requested model. "" means Via's default, which ModelPatch may change.
	Model      string `json:"model,omitempty"`
	ModelPatch string `json:"modelPatch"`
	// Answered lists the models that were seen to answer.
	Answered []string `json:"answered,omitempty"`
}

// decoration is what providers and routers add to the name of one model.
var decoration = pattern.Lazy(`^.*/|^(\w+\.)?anthropic\.|([-@]\d{8}|-\d{4}-\d\d-\d\d|-latest)?(-v\d+:\d+)?(\[\w+\])?$`)

// canonical strips the decoration from a model's name: "anthropic/claude-sonnet-4.5-20250929" becomes "claude-sonnet-4-5".
func canonical(model string) string {
	return strings.ReplaceAll(decoration().ReplaceAllString(strings.ToLower(model), ""), ".", "-")
}

// names returns the model's canonical names: first the names that it answered with, then the requested name.
func (i Identity) names() (names []string) {
	for _, name := range i.Answered {
		names = append(names, canonical(name))
	}
	if i.Model != "" {
		return append(names, canonical(i.Model))
	}
	if i.Via != "" {
		names = append(names, "default of "+i.Via+" "+i.ModelPatch)
	}
	return names
}

// Owns reports whether the judge's own model ran a trial. Both requested and answered names are compared.
func (j Judge) Owns(r Row) bool {
	if j.Rehearsed && j.Model == "" {
		return false // a scripted judge stands for no particular model
	}
	theirs := r.Agent.names()
	return slices.ContainsFunc(j.names(), func(name string) bool { return slices.Contains(theirs, name) })
}

// modelsConfirmed reports whether both models were seen to answer, so that no alias can have hidden a match.
func (j Judge) modelsConfirmed(r Row) bool { return len(j.Answered) > 0 && len(r.Agent.Answered) > 0 }

var unsafeInName = pattern.Lazy(`[^A-Za-z0-9._-]+`)

// FileName returns the name of the file for a label.
func FileName(label string) (string, error) {
	safe := unsafeInName().ReplaceAllString(label, "-")
	name := "judge-" + safe[:min(len(safe), 100)]
	if strings.EqualFold(name, SummaryName) {
		return "", fmt.Errorf("--label: %s.json is the summary's name; choose another label", SummaryName)
	}
	return name + ".json", nil
}

// decode reads a judge's file, written by keepcut or by the dsh judge. From a dsh judge's file it
// takes only the fields that a summary needs. A score that is off the scale becomes nil.
func decode(path string, data []byte) (*File, error) {
	var common struct {
		Schema int
		Label  string
		Rows   []struct {
			Case, Actor, Arm string
			Sample           int
			Score            json.RawMessage
		}
	}
	f := &File{}
	err := json.Unmarshal(data, &common)
	switch {
	case common.Schema > Schema:
		return nil, fmt.Errorf(
			"%s: it has format %d, and this keepcut reads up to %d; upgrade keepcut",
			input.Display(path),
			common.Schema,
			Schema,
		)
	case err != nil:
	case common.Rows == nil:
		err = errors.New("it has no rows")
	case common.Schema > 0:
		err = json.Unmarshal(data, f)
	default:
		f.Label = common.Label
		for _, r := range common.Rows {
			f.Rows = append(f.Rows, Row{Case: r.Case, Actor: r.Actor, Arm: r.Arm, Sample: r.Sample})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: not a judge's file (%w); restore it, or move it away", input.Display(path), err)
	}
	for i, r := range common.Rows {
		f.Rows[i].Score, _ = readScore(r.Score)
	}
	return f, nil
}

// Open loads the file at path, so that its scores are not paid for again, or returns an empty File if there is none.
// It is an error if the file was written by another judge.
func Open(path, label string, j Judge) (*File, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Schema: Schema, Label: label, Judge: j, Rows: []Row{}}, nil
	}
	if err != nil {
		return nil, err
	}
	f, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	j.Answered = f.Answered
	if f.Schema != Schema || f.Label != label || spec.HashOf(f.Judge) != spec.HashOf(j) {
		return nil, fmt.Errorf("%s holds the scores of another judge or rubric; choose another --label or --out", input.Display(path))
	}
	return f, nil
}

// Add appends the trials that f lacks, except trials that the judge's own model ran.
func (f *File) Add(rows []Row) {
	has := map[string]bool{}
	for _, r := range f.Rows {
		has[r.Trial] = true
	}
	for _, r := range rows {
		if !has[r.Trial] {
			r.Judge = f.Label
			r.Reason = "not judged yet"
			has[r.Trial] = true
			f.Rows = append(f.Rows, r)
		}
	}
	f.Own = 0
	f.tally()
}

// tally drops the trials that are now known to be the judge's own, and counts the rest.
func (f *File) tally() {
	before := len(f.Rows)
	f.Rows = slices.DeleteFunc(f.Rows, f.Owns)
	f.Own += before - len(f.Rows)
	f.SampleCount = len(f.Rows)
	f.Scored = 0
	f.Status = 0
	for i := range f.Rows {
		f.Rows[i].ID = fmt.Sprint("sample-", i+1)
		if f.Rows[i].Score != nil {
			f.Scored++
		} else {
			f.Status = 3
		}
	}
}
