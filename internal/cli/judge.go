package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/grade/ask"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/run/needs"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/tool/blind"
)

type judgeFlags struct {
	project.Options
	runs, dirs         []string
	rubric, out        string
	budget             float64
	summary, yes, json bool
}

func (a *app) judgeCommand() *cobra.Command {
	var f judgeFlags
	cmd := &cobra.Command{
		Use:   "judge [RUN...]",
		Short: "Have a model score stored trials, blind (paid)",
		Long: `A model scores each stored trial from 0 to 2, in shuffled order, with the names of models, arms and
runs hidden. It never scores its own model. The scores stay apart from a run's results, and never gate.

With --summary, the arguments are folders of judges' files, which it combines.`,
		Example: "  keepcut judge RUN1 RUN2 --model sonnet\n  keepcut judge RUN1 RUN2 --harness codex --label codex\n  keepcut judge --summary",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := locate(&f.Options); err != nil {
				return err
			}
			wantsSummary := f.summary || len(f.dirs) > 0
			hasJudgingFlags := len(f.runs) > 0 || f.rubric != "" || f.JudgeModel != ""
			if wantsSummary && hasJudgingFlags {
				return errors.New("a summary combines judges' files and asks no model; judge the runs first, then run keepcut judge --summary")
			}
			if wantsSummary {
				return a.summariseJudges(f, append(f.dirs, args...))
			}
			if !cmd.Flags().Changed("seed") {
				f.Seed = uint64(rand.Uint32())
			}
			return a.judgeRuns(cmd.Context(), f, append(f.runs, args...))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.runs, "run", nil, "a `RUN` to judge, by id or folder; repeats (default: the latest)")
	harnessFlags(flags, &f.Options)
	flags.Lookup("harness").Usage = "the `harness` to ask the judge through"
	flags.StringVar(&f.JudgeModel, "model", "", "the judge's `model`")
	flags.StringVar(&f.JudgeModel, "judge-model", "", "the same as --model `model`")
	flags.StringVar(&f.rubric, "rubric", "", "a `FILE` that says what earns 0, 1 and 2")
	flags.StringVar(&f.Label, "label", "", "the judge's `name`, as in judge-NAME.json (default: its model, else judge)")
	flags.StringVar(&f.out, "out", "", "write under `DIR` (default .keepcut/judge, or .keepcut/judge-summary)")
	f.Timeout = ask.Timeout
	flags.Var(duration{&f.Timeout, ""}, "timeout", "`time` for each call, up to the default: seconds, or as in 2m")
	flags.Var(duration{&f.Timeout, "ms"}, "timeout-ms", "")
	flags.Lookup("timeout-ms").Hidden = true
	flags.Var(dollars{&f.budget}, "budget", "stop at this many `USD` (default: the configuration's)")
	flags.Uint64Var(&f.Seed, "seed", 0, "`N` fixes the order of trials (default: random, and stored)")
	flags.BoolVar(&f.Rehearse, "rehearse", false, "use a scripted judge; free")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before spending")
	flags.BoolVar(&f.summary, "summary", false, "combine the judges in some folders (default .keepcut/judge)")
	flags.StringArrayVar(&f.dirs, "dir", nil, "a `DIR` to summarise; repeats")
	flags.BoolVar(&f.json, "json", false, "print one JSON document on stdout")
	flags.SetNormalizeFunc(aliases)
	return cmd
}

// judgeRuns has a judge score the trials of the named runs, after showing the plan and asking for consent.
func (a *app) judgeRuns(ctx context.Context, f judgeFlags, names []string) error {
	rows, errored, err := blind.CollectNamed(f.Out, names)
	if err != nil {
		return err
	}
	p, via, warnings, err := a.loadJudge(ctx, f)
	if err != nil {
		return err
	}
	who := blind.Judge{
		Identity:  blind.Identity{Via: via.Via, Model: via.Model, ModelPatch: f.Settings["model-patch"]},
		Rehearsed: p.Rehearsed(),
	}
	who.Rubric, err = blind.ReadRubric(f.rubric, a.redactor)
	if err != nil {
		return err
	}
	label := cmp.Or(f.Label, via.Model, "judge")
	if who.Rehearsed && f.Label == "" {
		label += "-rehearsed" // leaves the name free for the live judge
	}
	name, err := blind.FileName(a.redactor.String(label))
	if err != nil {
		return err
	}
	path := filepath.Join(cmp.Or(f.out, filepath.Join(f.Dir, store.Folder, "judge")), name)
	lock, err := blind.Lock(path)
	if err != nil {
		return err
	}
	defer lock.Close()

	file, err := blind.Open(path, label, who)
	if err != nil {
		return err
	}
	file.Seed = f.Seed
	file.Add(rows)
	if file.SampleCount == 0 {
		return errors.New("every trial is by the judge's own model, which it may not score; choose another judge with --model or --harness")
	}

	if f.Timeout > ask.Timeout {
		warnings = append(warnings, fmt.Sprintf("--timeout: a call to a judge ends after %s at most", ask.Timeout))
	}
	if err := p.FindJudge(via, who.Rehearsed); err != nil {
		return err
	}
	budget, err := conduct.JudgeBudget(p, f.budget, who.Rehearsed, via)
	if err != nil {
		return err
	}
	if err := blind.PrintPlan(a.stderr, a.log, file, errored, p.JudgePrice(via), budget); err != nil {
		return err
	}
	if err := term.Warnings(a.stderr, a.log, warnings); err != nil {
		return err
	}
	free := p.Rehearsed() && !p.UsesOwnCommand()
	if !f.yes && !free && file.Scored < file.SampleCount {
		if err := a.confirm(ctx, "Judge them?"); err != nil {
			return err
		}
	}

	lab, err := lab.Open(needs.OfJudge(p, via), 1)
	if err != nil {
		return err
	}
	defer lab.Close()
	if err := lab.PrepareJudges(ctx, via); err != nil {
		return err
	}
	session := blind.Session{
		Budget: budget,
		Save:   func(file *blind.File) error { return file.Save(path, a.redactor) },
		Ask: func(ctx context.Context, q spec.Question) (spec.Answer, error) {
			ctx, cancel := context.WithTimeout(ctx, f.Timeout)
			defer cancel()
			answer, err := lab.Ask(ctx, 0, via, who.Rehearsed, q)
			if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = fmt.Errorf("no answer in %s", f.Timeout)
			}
			return answer, err
		},
	}
	stopped := session.Run(ctx, file)
	return a.printJudged(f, file, path, stopped)
}

// loadJudge loads the project without its cases, chooses the judge, and checks that the judge's harness can be started.
func (a *app) loadJudge(ctx context.Context, f judgeFlags) (p *project.Project, via spec.Judge, warnings []string, err error) {
	f.NoCases = true
	f.Inert = true
	loaded, err := a.load(f.Options)
	if err != nil {
		return nil, via, nil, err
	}
	if len(f.Harnesses) > 0 && len(loaded.InUse) > 1 {
		return nil, via, nil, errors.New("--harness: a judge has one; run keepcut judge once for each, with its own --label")
	}
	p, via = loaded.ForJudging()
	if h := p.InUse[0]; via.Via == h.Name && h.Play == nil {
		_, warnings, err = project.FindVersion(ctx, h, "")
	}
	return p, via, slices.Concat(p.Warnings, warnings), err
}

// printJudged prints the scores. stopped is the reason why judging stopped early, or nil.
func (a *app) printJudged(f judgeFlags, file *blind.File, path string, stopped error) error {
	summary, err := blind.Summarise([]*blind.File{file})
	if f.json {
		err = term.JSON(a.stdout, file)
	} else if err == nil {
		err = blind.PrintScores(a.stdout, a.out, file, summary, input.Display(path))
	}
	if missing := file.SampleCount - file.Scored; missing > 0 {
		err = errors.Join(err, fmt.Errorf("no score for %s; the same command asks again for those alone", term.Count(missing, "trial")))
	}
	err = errors.Join(stopped, err)
	if err != nil {
		return exitError{exitIncomplete, err}
	}
	return nil
}

func (a *app) summariseJudges(f judgeFlags, dirs []string) error {
	if len(dirs) == 0 {
		dirs = []string{filepath.Join(f.Dir, store.Folder, "judge")}
	}
	files, err := blind.Read(dirs)
	if err != nil {
		return err
	}
	summary, err := blind.Summarise(files)
	if err != nil {
		return err
	}
	path := filepath.Join(cmp.Or(f.out, filepath.Join(f.Dir, store.Folder, blind.SummaryName)), blind.SummaryName)
	if err := summary.Save(path, a.redactor); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Wrote %s.json and .md\n", term.Plain(input.Display(path)))
	if f.json {
		return term.JSON(a.stdout, summary)
	}
	return blind.PrintSummary(a.stdout, a.out, summary)
}
