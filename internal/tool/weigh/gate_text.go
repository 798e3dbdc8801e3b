package weigh

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
)

// Failure returns the error of a failed gate. It says where the limit was exceeded, and which units are the largest there.
func (g *Gate) Failure() error {
	var text strings.Builder
	for _, over := range g.Over {
		where := over.Harness
		if over.Folder != "." {
			where = over.Folder + ": " + where
		}
		fmt.Fprintf(&text, "Over the limit: %s sends about %s of instructions with every request%s, and --max-tokens allows %s. The largest:\n",
			term.Plain(where), term.Count(over.Tokens, "token"), predictedRemark(over.Predicted), term.Number(float64(g.MaxTokens)))
		for _, part := range over.Largest {
			fmt.Fprintf(&text, "  %7s  %s\n", term.Number(float64(part.Tokens)), term.Plain(part.ID))
		}
	}
	return errors.New(text.String() + "Shorten these, have them load on demand, or ask keepcut ablate --unit ID whether one can go.")
}

// WithinLimit returns the sentence that reports a passed gate.
func (d *Document) WithinLimit() string {
	most := slices.MaxFunc(d.Loads, func(a, b Load) int { return a.Instructions - b.Instructions })
	return fmt.Sprintf("Within the limit: at most about %s of instructions in every request%s, and --max-tokens allows %s.",
		term.Count(most.Instructions, "token"), predictedRemark(most.Predicted != ""), term.Number(float64(d.Gate.MaxTokens)))
}

func predictedRemark(predicted bool) string {
	if predicted {
		return " (predicted)"
	}
	return ""
}
