package page

import (
	"slices"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// An index is what the page reads when it opens: all but the trials' details.
type index struct {
	Doc      result.Document `json:"doc"`
	Figures  figures         `json:"figures"`
	Patch    *shownPatch     `json:"patch,omitempty"`
	Keepcut  string          `json:"keepcut"`
	Weighted bool            `json:"weighted"`
	// LoadDiffers is the result of Ablation.LoadDiffers.
	LoadDiffers bool `json:"load_differs"`
	// Seed is text, since a number in a browser has only 53 bits.
	Seed  uint64        `json:"seed,string"`
	Cases []caseSummary `json:"cases"`
	// Cells and Graders list each distinct value once. Trials refer to them by index.
	Cells   []spec.Cell `json:"cells"`
	Graders []string    `json:"graders"`
	// Trials are in order of id. Chunk is the number of trials whose details are stored together.
	Trials []entry `json:"trials"`
	Chunk  int     `json:"chunk"`
	Search *search `json:"search,omitempty"`
	// Edit is set for a certification.
	Edit *edit `json:"edit,omitempty"`
}

// A caseSummary holds a case's prompt and claim.
type caseSummary struct {
	Name    string `json:"name"`
	Prompt  string `json:"prompt"`
	Claim   string `json:"claim"`
	Bounded bool   `json:"bounded"`
}

// An entry is a trial in a list. Cell is an index into index.Cells.
type entry struct {
	ID      int          `json:"id"`
	Cell    int          `json:"cell"`
	Repeat  int          `json:"repeat"`
	Outcome spec.Outcome `json:"outcome"`
	// Failed lists the graders that kept the trial from passing, and Broken the rule graders whose rules it broke.
	// Both hold indexes into index.Graders.
	Failed []int `json:"failed,omitempty"`
	Broken []int `json:"broken,omitempty"`
	// End says how the agent ended. It is set if the trial did not pass, and no grader is to blame.
	End   trace.End `json:"end,omitempty"`
	Step  string    `json:"step,omitempty"`
	Turns int       `json:"turns,omitempty"`
	// Cost is in dollars, or "" if it is unknown.
	Cost string `json:"cost,omitempty"`
}

func newIndex(run *store.Run, doc *result.Document, records []spec.Record) (*index, error) {
	x := &index{
		Doc:      *doc,
		Figures:  newFigures(doc),
		Keepcut:  run.Plan.Keepcut,
		Weighted: doc.Weighted,
		Seed:     doc.Seed,
		Cases:    []caseSummary{},
		Trials:   []entry{},
		Chunk:    chunkSize,
	}
	// The page is meant to be shared, so local paths are left out.
	x.Doc.Dir = ""
	x.Doc.Problems = slices.Clone(doc.Problems)
	for i := range x.Doc.Problems {
		x.Doc.Problems[i].Workspace = ""
	}
	for _, c := range run.Plan.Cases {
		x.Cases = append(x.Cases, caseSummary{Name: c.Name, Prompt: c.Prompt, Claim: c.Claim, Bounded: c.Bounded})
	}
	cells := map[spec.Cell]int{}
	graders := map[string]int{}
	for _, r := range records {
		e := x.newEntry(r, graders)
		e.Cell = intern(&x.Cells, cells, r.Cell)
		x.Trials = append(x.Trials, e)
	}
	var err error
	if doc.Ablation != nil {
		x.LoadDiffers = doc.LoadDiffers()
		x.Search, err = newSearch(run, doc.Units, records)
	}
	if doc.Certificate != nil {
		x.Edit, err = newEdit(run, records)
	}
	return x, err
}

// intern returns the index of v in list, and appends v first if v is new. places maps each value to its index.
func intern[T comparable](list *[]T, places map[T]int, v T) int {
	if _, ok := places[v]; !ok {
		places[v] = len(*list)
		*list = append(*list, v)
	}
	return places[v]
}

// newEntry returns a trial's entry, without its cell. graders maps each name in x.Graders to its index.
func (x *index) newEntry(r spec.Record, graders map[string]int) entry {
	e := entry{ID: r.ID, Repeat: r.Repeat, Outcome: r.Outcome, Step: r.Step, Turns: r.Last().Turns, Cost: dollars(r.Last().Cost)}
	for _, f := range r.Findings {
		if r.Outcome != spec.Pass && f.Outcome != spec.Pass && !f.Indicator {
			e.Failed = append(e.Failed, intern(&x.Graders, graders, f.Grader))
		}
	}
	for _, f := range r.Rules {
		if f.Outcome == spec.Broken {
			e.Broken = append(e.Broken, intern(&x.Graders, graders, f.Grader))
		}
	}
	if r.Outcome != spec.Pass && e.Failed == nil {
		e.End = r.Last().End
	}
	return e
}

// dollars formats a cost, or returns "" if the cost is unknown.
func dollars(cost *float64) string {
	if cost == nil {
		return ""
	}
	return term.Dollars(*cost)
}
