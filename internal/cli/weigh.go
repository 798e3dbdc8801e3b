package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct/facts"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/run/fidelity"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/tool/weigh"
)

type weighFlags struct {
	project.Options
	ablate, automation, live, yes, all, json bool
	maxTokens                                int
}

func (a *app) weighCommand() *cobra.Command {
	var f weighFlags
	cmd := &cobra.Command{
		Use:   "weigh [DIR...]",
		Short: "Show what each instruction costs, and whether it reaches the model",
		Long: `Starts the real CLI against a scripted model and reads the request that it sends. It is
free, and needs no configuration, no cases and no login. With no CLI installed, it predicts.
It exits 1 if the CLI sends text from the repository that the arm full lacks, or that bare has.

With several folders, it also ranks the units that they share by tokens × copies.
With --max-tokens it is a gate: it exits 1 if any harness sends more with every request.`,
		Example: `  keepcut weigh
  keepcut weigh --split file --ablate
  keepcut weigh --max-tokens 4000
  keepcut weigh ~/src/*/`,
		RunE: func(cmd *cobra.Command, dirs []string) error { return a.weigh(cmd.Context(), f, dirs) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	harnessFlags(flags, &f.Options)
	flags.Var(list{&f.Models}, "model", "the `model` to ask for; some CLIs choose their prompt by it")
	splitFlag(flags, &f.Options)
	sourceFlags(flags, &f.Options)
	flags.Var(list{&f.Arms}, "arm", "the `arms` to weigh (default: the configuration's, else full,bare)")
	flags.BoolVar(&f.ablate, "ablate", false, "weigh the four built-in arms")
	flags.Var(count{&f.maxTokens}, "max-tokens", "exit 1 if every request carries more than `N` tokens of instructions")
	flags.BoolVar(&f.all, "all", false, "list every unit")
	flags.BoolVar(&f.automation, "hooks-and-servers", false, "also run the repository's hooks and MCP servers, and count what they add")
	flags.BoolVar(&f.live, "live", false, "also measure each arm with one real call; asks first")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before spending")
	flags.BoolVar(&f.json, "json", false, "print one JSON document on stdout")
	flags.SetNormalizeFunc(aliases)
	return cmd
}

func (a *app) weigh(ctx context.Context, f weighFlags, dirs []string) error {
	if f.ablate {
		f.Arms = append([]string{"v0-full", "v1-no-top3", "v2-no-rules", "v3-bare"}, f.Arms...)
	}
	f.NoCases = true
	f.Inert = !f.automation
	f.Automate = f.automation
	plans, err := a.surveys(f.Options, dirs)
	if err != nil {
		return err
	}
	if f.live {
		if err := a.offerLive(ctx, plans, f.yes); err != nil {
			return err
		}
	}
	doc := &weigh.Document{Units: []weigh.Unit{}}
	var liveErr error // a failed live call stops further live calls, but not the free weighing
	for _, p := range plans {
		lab, err := lab.OpenFor(p, weigh.Workers)
		if err != nil {
			return err
		}
		faults, warnings := fidelity.Compare(ctx, p, lab)
		p.Warnings = append(p.Warnings, warnings...)
		for _, fault := range faults {
			fault.File = input.Display(p.Project.Config.Path(fault.File))
			doc.Faults = append(doc.Faults, fault)
		}
		err = doc.Add(ctx, p, lab)
		if err == nil && f.live && liveErr == nil && len(doc.Faults) == 0 {
			liveErr = doc.AddLive(ctx, p, lab)
		}
		lab.Close()
		if err != nil {
			return err
		}
		described, cautions := facts.Of(p)
		p.Warn(cautions...)
		for _, fact := range described {
			if fact.Label == "rules" {
				fmt.Fprintln(a.stderr, "Rules", term.Plain(fact.Text))
			}
		}
		if err := term.Warnings(a.stderr, a.log, p.Warnings); err != nil {
			return err
		}
	}
	if f.maxTokens > 0 {
		doc.Limit(f.maxTokens)
	}
	return a.printWeights(f, doc, weigh.Next(doc, len(plans[0].Project.Rules) > 0), liveErr)
}

// printWeights prints the weights and the next step, and returns the error that sets the exit code.
func (a *app) printWeights(f weighFlags, doc *weigh.Document, next string, liveErr error) (err error) {
	if f.json {
		err = term.JSON(a.stdout, doc)
	} else {
		err = weigh.Print(a.stdout, a.out, doc, f.all, next)
	}
	faults := fidelity.Refusal(doc.Faults)
	if gate := doc.Gate; gate != nil && !gate.Passed {
		faults = errors.Join(gate.Failure(), faults)
	} else if gate != nil {
		fmt.Fprintln(a.stderr, doc.WithinLimit())
	}
	if faults != nil {
		return exitError{exitFault, errors.Join(faults, liveErr, err)}
	}
	if liveErr != nil {
		return exitError{exitIncomplete, liveErr}
	}
	return err
}

// surveys makes a plan for each folder. With no folders, it makes one for the working directory's project.
func (a *app) surveys(o project.Options, dirs []string) (plans []*plan.Plan, err error) {
	if len(dirs) == 0 {
		if err := locate(&o); err != nil {
			return nil, err
		}
		dirs = []string{o.Dir}
	}
	seen := map[string]bool{}
	for _, dir := range dirs {
		if info, statErr := os.Stat(dir); statErr != nil || !info.IsDir() {
			err = errors.Join(err, fmt.Errorf("%s: no such folder; give the top of a repository", dir))
			continue
		}
		o.Dir, _ = filepath.Abs(dir) // it exists
		o.Dir, _ = filepath.EvalSymlinks(o.Dir)
		if seen[o.Dir] {
			continue
		}
		seen[o.Dir] = true
		loaded, loadErr := a.load(o)
		if loadErr == nil {
			var p *plan.Plan
			p, loadErr = plan.Survey(loaded)
			plans = append(plans, p)
		}
		err = errors.Join(err, loadErr)
	}
	return plans, err
}

// offerLive says what --live will cost, and asks for consent unless yes is set.
func (a *app) offerLive(ctx context.Context, plans []*plan.Plan, yes bool) error {
	calls, bytes := 0, 0
	for _, p := range plans {
		if err := p.FindPrograms(ctx); err != nil {
			return err
		}
		for _, h := range p.Project.InUse {
			if h.Install == "" {
				return fmt.Errorf("--live needs an agent CLI, and %s is not one; choose another with --harness", h.Name)
			}
			for _, arm := range p.Resolved {
				calls++
				bytes += arm.Files[h.Name].Bytes()
			}
		}
	}
	fmt.Fprintf(a.stderr, "Plan: %s, one for each arm, asking for a one-word reply.\n", term.Count(calls, "real call"))
	fmt.Fprintf(a.stderr, "Together they send up to about %s of instructions, and each the CLI's own prompt, at your provider's price.\n",
		term.Count(bytes/4, "token"))
	if yes {
		return nil
	}
	return a.confirm(ctx, "Make them?")
}
