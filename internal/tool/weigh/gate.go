package weigh

import "slices"

// A Gate is a limit on the instructions that every request carries, and where it is exceeded.
type Gate struct {
	MaxTokens int      `json:"max_tokens"`
	Passed    bool     `json:"passed"`
	Over      []Excess `json:"over"`
}

// An Excess is a load above the limit.
type Excess struct {
	Place
	Tokens int `json:"instruction_tokens"`
	// Predicted is set if the load comes from the known loading rules, and not from a request.
	Predicted bool `json:"predicted"`
	// Largest are the units with the most tokens in every request, largest first.
	Largest []Part `json:"largest"`
}

// A Part is what one unit adds to every request.
type Part struct {
	ID     string `json:"id"`
	Tokens int    `json:"load_tokens"`
}

const largestNamed = 5

// Limit sets the document's gate. Each folder and harness has to stay within maxTokens by itself.
func (d *Document) Limit(maxTokens int) {
	gate := &Gate{MaxTokens: maxTokens, Over: []Excess{}}
	for _, load := range d.Loads {
		if load.Instructions <= maxTokens {
			continue
		}
		var parts []Part
		for _, u := range d.Units {
			if u.Place == load.Place && u.Load > 0 {
				parts = append(parts, Part{ID: u.ID, Tokens: u.Load})
			}
		}
		slices.SortStableFunc(parts, func(a, b Part) int { return b.Tokens - a.Tokens })
		gate.Over = append(gate.Over, Excess{
			Place:     load.Place,
			Tokens:    load.Instructions,
			Predicted: load.Predicted != "",
			Largest:   parts[:min(len(parts), largestNamed)],
		})
	}
	gate.Passed = len(gate.Over) == 0
	d.Gate = gate
}
