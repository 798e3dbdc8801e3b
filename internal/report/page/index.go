package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// An index is what the page reads when it opens: all but the trials' details.
type index struct {
	Doc      result.Document `json:"doc"`
	Keepcut  string          `json:"keepcut"`
	Weighted bool            `json:"weighted"`
	// LoadDiffers is the result of Ablation.LoadDiffers.
	LoadDiffers bool `json:"load_differs"`
	// Seed is text, since a number in a browser has only 53 bits.
	Seed  uint64        `json:"seed,string"`
	Cases []caseSummary `json:"cases"`
	// Cells and Faults list each distinct value once. Trials refer to them by index.
	Cells  []spec.Cell `json:"cells"`
	Faults []string    `json:"faults"`
	// Trials are in order of id. Chunk is the number of trials whose details are stored together.
	Trials []entry `json:"trials"`
	Chunk  int     `json:"chunk"`
	Search *search `json:"search,omitempty"`
}

// A caseSummary holds a case's prompt and claim.
type caseSummary struct {
	Name    string `json:"name"`
	Prompt  string `json:"prompt"`
	Claim   string `json:"claim"`
	Bounded bool   `json:"bounded"`
}

// An entry is a trial in a list. Cell and Fault are indexes into index.Cells and index.Faults.
type entry struct {
	ID      int          `json:"id"`
	Cell    int          `json:"cell"`
	Outcome spec.Outcome `json:"outcome"`
	Fault   int          `json:"fault"`
	Step    string       `json:"step,omitempty"`
	Turns   int          `json:"turns,omitempty"`
	Cost    *float64     `json:"cost,omitempty"`
}

func newIndex(run *store.Run, doc *result.Document, records []spec.Record) (*index, error) {
	x := &index{
		Doc:      *doc,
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
	faults := map[string]int{}
	for _, r := range records {
		x.Trials = append(x.Trials, entry{
			ID:      r.ID,
			Cell:    intern(&x.Cells, cells, r.Cell),
			Outcome: r.Outcome,
			Fault:   intern(&x.Faults, faults, fault(r)),
			Step:    r.Step,
			Turns:   r.Last().Turns,
			Cost:    r.Last().Cost,
		})
	}
	var err error
	if doc.Ablation != nil {
		x.LoadDiffers = doc.LoadDiffers()
		x.Search, err = newSearch(run, doc.Units, records)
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

// fault names the graders that kept a trial from passing, or else its ending.
func fault(r spec.Record) string {
	if r.Outcome == spec.Pass {
		return ""
	}
	var graders []string
	for _, f := range r.Findings {
		if f.Outcome != spec.Pass && !f.Indicator {
			graders = append(graders, f.Grader)
		}
	}
	return cmp.Or(strings.Join(graders, ", "), string(r.Last().End))
}
