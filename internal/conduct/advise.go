package conduct

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct/budget"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

// giveHints tells the search how its rule graders fared before. A resumed run keeps the hints that it began with, since other
// hints would give other orders.
func (s *session) giveHints(ctx context.Context, past budget.Past) (err error) {
	ablation := s.search.ablation
	if run := s.options.Resumed; run != nil {
		var stored result.Search
		err = run.Load(result.SearchFile, &stored)
		ablation.SetHints(plan.HintsOf(stored.Problem))
	} else if !s.plan.Stored.Rehearsed && !ablation.Question.Edit { // what a live model did says nothing of a scripted one
		s.search.logs, err = budget.ReadLogs(ctx, s.plan.Project, s.search.logPaths)
		ablation.SetHints(budget.Hints(s.plan, past, s.search.logs))
	}
	return err
}

// adviseOnBudget ranks the questions about single units, if logs show what the units cost or if the caps are too low.
// In the second case it also finds a command that fits the caps. A resumed run has already chosen its question.
func (s *session) adviseOnBudget(past budget.Past) {
	offer := &s.search.offer
	logs := s.search.logs
	if read := logs.Describe(); read != "" {
		s.addFact("logs", read)
	}
	if hinted := len(plan.HintsOf(offer.Problem)); hinted > 0 {
		s.addFact("hints", fmt.Sprintf("earlier counts of %s steer the search, and enter no verdict", term.Count(hinted, "rule grader")))
	}
	affordable := s.offer.affordable()
	offer.FallsShort = s.options.Resumed == nil && affordable >= 0 && affordable < offer.Forecast.Median
	if !offer.FallsShort && logs.USDPerMonth == nil {
		return
	}
	adviser := budget.Adviser{Whole: s.search.ablation, Past: past, Logs: logs}
	offer.Advice = adviser.Rank()
	if !offer.FallsShort {
		return
	}
	caps := budget.Caps{Trials: s.offer.MaxTrials}
	if s.offer.budgetApplies() {
		caps.Dollars = s.offer.Budget
	}
	offer.Advice.Choice = adviser.Choose(offer.Advice.Questions, caps)
	if offer.Advice.Choice != nil {
		offer.Command = narrowedCommand(s.options, s.search.logPaths, *offer.Advice.Choice)
	}
}

// narrowedCommand returns the user's command with the units and the caps of a choice. It has no --yes, so it asks before it spends.
func narrowedCommand(o Options, logs []string, choice budget.Choice) string {
	words := []string{o.program(), "ablate"}
	add := func(flag, value string) { words = append(words, "--"+flag, shell.Quote(value)) }
	fromHere := func(path string) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(o.ProjectDir, path)
		}
		return input.Display(path)
	}
	for _, path := range o.Request.Paths {
		words = append(words, shell.Quote(fromHere(path)))
	}
	for _, unit := range choice.Units {
		add("unit", unit)
	}
	for _, flag := range slices.Sorted(maps.Keys(o.Request.Flags)) {
		switch value := o.Request.Flags[flag]; {
		case flag == "unit", flag == "budget" && choice.Caps.Dollars > 0:
		case flag == "instructions":
			add(flag, fromHere(value))
		case value == "true", value == "false": // a switch takes its value only after an equals sign
			words = append(words, "--"+flag+"="+value)
		default:
			for item := range strings.SplitSeq(value, "\n") { // a repeated flag has a line for each value
				add(flag, item)
			}
		}
	}
	for _, path := range logs {
		add("logs", path)
	}
	if o.RunsDir != store.Root(o.ProjectDir) {
		add("out", input.Display(o.RunsDir))
	}
	if choice.Caps.Dollars > 0 {
		add("budget", strconv.FormatFloat(choice.Caps.Dollars, 'f', -1, 64))
	}
	if choice.Caps.Trials > 0 {
		add("max-trials", strconv.Itoa(choice.Caps.Trials))
	}
	return strings.Join(words, " ")
}
