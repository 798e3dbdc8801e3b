package conduct

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// certifyWithoutTrials ends a certification that has no case to run. The run is stored, so that keepcut report can describe the edit.
func (s *session) certifyWithoutTrials() error {
	if run := s.options.Resumed; run != nil {
		return fmt.Errorf("the run %s cannot be resumed, since no case tests the edit any more\n%s", run.Plan.Run, restoreOrReuse)
	}
	problem := s.search.ablation.Problem
	s.search.strategy = ablate.New(problem)
	s.search.offer.Problem = problem
	s.offer = offer{Plan: s.plan.Stored, Free: true}
	if s.options.preview() && s.options.JSON {
		return term.JSON(s.Stdout, s.listing())
	}
	if s.options.preview() {
		return s.showOffer(s.Stdout, s.Out)
	}
	s.search.documents = map[string]any{result.SearchFile: result.Search{Schema: spec.Schema, Version: ablate.Version, Problem: problem}}
	if err := errors.Join(s.warn(s.plan.Warnings), s.storeRun()); err != nil {
		return err
	}
	defer s.run.Close()
	return s.finish(s.search.saveVerdicts(s.run))
}

// printEditOffer prints the plan of a certification.
func printEditOffer(w io.Writer, t term.Terminal, o offer, s searchOffer) error {
	p := &offerPage{term.Page{Terminal: t}, o}
	if o.ListCases && len(o.Plan.Cases) > 0 {
		p.cases()
		p.Blank()
	}
	edit := s.Problem.Edit
	tests := term.Count(len(o.Plan.Cases), "case")
	if len(s.Problem.Rules) > 0 {
		tests += " with " + term.Count(len(s.Problem.Rules), "rule grader")
	}
	p.Line(term.Bold, "Plan: certify %s against %s, on %s", term.Count(len(edit.Changes), "changed unit"), o.Plan.Against.Ref, tests)
	p.harnesses()
	p.fact("sent", "about %s with every request, from %s", term.Count(edit.TokensAfter, "token"), term.Number(float64(edit.TokensBefore)))
	known := ablate.New(s.Problem).Conclusion().Edit
	for _, c := range known.Changes {
		p.fact("changed", "%s: %s", c.ID, c.Kind)
		if c.Untested != "" {
			p.Item(term.Yellow, "              ", "untested: %s", c.Untested)
		}
	}
	if len(known.Untested) > 0 {
		p.fact("note", "with an untested change the edit cannot be certified, whatever the trials show")
	}
	if known.Finished {
		p.fact("trials", "none")
		return p.Flush(w)
	}
	p.fact("margin", "each must keep over %s%% of its pass rate, unless it is a prohibition or has a margin of its own",
		term.Percent(1-s.Problem.Margin))
	for _, f := range p.Facts {
		if f.Label != "no cut" { // the untested changes have said that
			p.fact(f.Label, "%s", f.Text)
		}
	}
	f := s.Forecast
	p.fact("trials", "likely %d (%d to %d), from simulation", f.Median, f.Low, f.High)
	p.cost(f.Low, f.Median, f.High)
	affordable := p.affordable()
	switch {
	case affordable < 0:
	case affordable < f.Least:
		p.fact("", "That allows about %s, and a certificate takes at least %d. Raise the cap, or certify a smaller edit.",
			term.Count(affordable, "trial"), f.Least)
	case affordable < f.High:
		p.fact("", "That allows about %s. At a cap, the verdict is undecided.", term.Count(affordable, "trial"))
	}
	enough := math.Ceil(p.Price.Mean * float64(f.High))
	if p.budgetApplies() && p.Budget < enough {
		p.fact("", "At the likely price, --budget %.0f covers %s.", enough, term.Count(f.High, "trial"))
	}
	return p.Flush(w)
}

// certificateGate returns the error of an edit that is neither certified nor better.
func certificateGate(c *result.Certificate) error {
	message := fmt.Errorf("%s: %s", c.Verdict, c.Summary)
	switch c.Verdict {
	case ablate.EditWorse:
		return GateError{message}
	case ablate.EditUndecided:
		return IncompleteError{message}
	case ablate.EditCertified, ablate.EditBetter:
	}
	return nil
}
