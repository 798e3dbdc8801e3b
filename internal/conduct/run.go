package conduct

import (
	"context"
	"fmt"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// Run serves keepcut run. It compares a project's arms (sets of instructions) on its cases, with a fixed number of trials for each.
func Run(ctx context.Context, c Console, loaded *project.Project, o Options) error {
	p, err := plan.Matrix(loaded)
	if err != nil {
		return err
	}
	s := &session{Console: c, options: o, plan: p, specOf: p.Spec}
	if p.Stored.Against != nil && len(p.Stored.Rows) == 0 {
		return s.nothingChanged()
	}
	if o.Retest != nil {
		cellsLeft := p.Narrow(*o.Retest, o.Request)
		if !cellsLeft {
			return s.nothingToRetest()
		}
	}
	if err := result.CheckGate(p.Stored); err != nil {
		return err
	}
	if err := checkShardable(p.Project.Suite, o.Shard); err != nil {
		return err
	}
	p.Stored.Shard = o.Shard
	s.strategy = matrix.New(p.Stored)
	if err := s.conduct(ctx); err != nil {
		return err
	}
	rehearsedHere := p.Project.Options.Rehearse && o.Remote == nil && o.Shard.Whole() && !o.preview()
	if rehearsedHere && !o.JSON {
		fmt.Fprintf(c.Stdout, "\nNext: %s\n", term.Plain(afterRehearsal(p)))
	}
	return nil
}

// afterRehearsal suggests the next command.
func afterRehearsal(p *plan.Plan) string {
	if p.Stored.Retest != "" {
		return "keepcut run --rehearse, without --failed, tries every cell again."
	}
	const compare = "keepcut run compares the arms on the real model"
	if len(p.Stored.Arms) == 1 || p.Stored.Teaching {
		return "the same command without --rehearse runs on the real model. It shows the price and asks first."
	}
	if unit := p.Project.LargestCovered(); unit != "" {
		return "keepcut ablate --unit " + shell.Quote(unit) + " asks about one rule, and " + compare + ". Both show the price and ask first."
	}
	return compare + ". It shows the price and asks first."
}
