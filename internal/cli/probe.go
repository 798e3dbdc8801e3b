package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/tool/probe"
)

type probeFlags struct {
	id, tier, dir, ablate, observation string
	jobs                               int
	timeout                            time.Duration
	strict, noWrite, log, json         bool
}

func (a *app) probeCommand() *cobra.Command {
	f := probeFlags{jobs: 1}
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Check that past mistakes have not come back",
		Long: `Runs the scripts in probes/ under .oh/evals, .agro/evals or evals, and updates RESULTS.md beside
that folder. No agent is involved, so it is free. A probe exits 0 to pass, 1 if the mistake is back,
and 2 if it cannot tell here. keepcut exits 1 if a probe that passed before is now red.`,
		Example: `  keepcut probe
  keepcut probe --strict --no-write          # in CI: fail on any red, and change nothing
  keepcut probe --probe no-tabs
  keepcut probe --ablate CLAUDE.md           # which probes depend on this file?`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range []string{"probe", "tier", "ablate", "dir"} {
				if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
					return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
				}
			}
			if f.observation != "" && !f.log {
				return errors.New("--observation is the last line of the log's entry; add --log")
			}
			if f.ablate != "" && (f.log || f.strict) {
				return errors.New("--ablate neither gates nor logs; leave out --strict and --log")
			}
			return a.probe(cmd.Context(), f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.id, "probe", "", "run only the probe with this `ID`")
	flags.StringVar(&f.tier, "tier", "", "run only the probes of this `tier`")
	flags.StringVar(&f.dir, "dir", "", "the `folder` of the probes (default: the configuration's, else the nearest)")
	flags.VarP(count{&f.jobs}, "jobs", "j", "run `N` probes at once; the output keeps its order")
	flags.Var(duration{&f.timeout, ""}, "timeout", "`time` for each probe (default: the configuration's, else 30s)")
	flags.BoolVar(&f.strict, "strict", false, "exit 1 if any probe is red, newly or not")
	flags.BoolVar(&f.noWrite, "no-write", false, "leave RESULTS.md as it is")
	flags.StringVar(&f.ablate, "ablate", "", "run the probes with `FILE` and without it, and say which depend on it")
	flags.BoolVar(&f.log, "log", false, "append an entry to the day's memory log")
	flags.StringVar(&f.observation, "observation", "", "the `sentence` that ends that entry")
	flags.BoolVar(&f.json, "json", false, "print one JSON document on stdout")
	return cmd
}

func (a *app) probe(ctx context.Context, f probeFlags) error {
	// A probe inherits this environment, and the first line of its stderr is printed.
	a.redactor = redact.New(redact.Likely(a.host)...)
	suite, configuredTimeout, err := probe.Locate(ctx, f.dir, a.host["AUDIT_ROOT"], a.say)
	if err != nil {
		return err
	}
	suite.Say = a.say
	// fileMissing means that another probe --ablate has moved one of the project's files aside.
	leave, fileMissing, err := suite.Enter(ctx, f.ablate != "")
	if err != nil {
		return err
	}
	defer leave()
	probes, err := suite.Select(f.id, f.tier)
	if err != nil {
		return err
	}
	runner := probe.Runner{Jobs: f.jobs, Timeout: cmp.Or(f.timeout, configuredTimeout), Hide: a.redactor.String}
	switch {
	case f.ablate == "":
		return a.scoreProbes(ctx, f, suite, runner, probes, fileMissing)
	case fileMissing:
		err := errors.New("another ablation has moved a file aside, so two would be missing; try again when it has ended")
		return exitError{exitIncomplete, err}
	}
	target, err := suite.Target(f.ablate)
	if err != nil {
		return err
	}
	ablation, err := suite.Ablate(ctx, runner, probes.Probes, target)
	if err != nil {
		return exitError{exitIncomplete, err}
	}
	if f.json {
		return term.JSON(a.stdout, ablation)
	}
	probe.PrintAblation(a.stdout, a.stderr, ablation, f.id == "")
	return nil
}

// scoreProbes runs the probes, prints and records their results, and applies the gate.
func (a *app) scoreProbes(ctx context.Context, f probeFlags, suite probe.Suite, runner probe.Runner, probes probe.Selection,
	fileMissing bool) (err error) {
	var memory string // the folder of the memory log, or "" to write no entry
	if f.log && a.host["AUDIT_RUN_ID"] != "" {
		suite.Say("no log entry is written, since AUDIT_RUN_ID is set")
	} else if f.log {
		if memory, err = suite.Memory(a.host["MEMORY_DIR"]); err != nil {
			return err
		}
	}
	score, err := suite.Score(ctx, runner, probes, func(r probe.Result) { probe.PrintProgress(a.stderr, r) })
	switch {
	case score == nil:
		return err
	case err != nil:
		return exitError{exitIncomplete, err}
	case fileMissing && len(score.Regressions) > 0:
		return exitError{
			exitIncomplete,
			errors.New("probes turned red while another process had a file away, so nothing was recorded; try again when it has ended"),
		}
	}
	// Print a regression before recording it: once it is on the scoreboard, no later run reports it as new.
	if !f.json {
		probe.PrintScore(a.stdout, score)
	}
	if !f.noWrite {
		err = suite.Record(ctx, score, a.redactor.String)
	}
	if memory != "" {
		path, logErr := score.Log(memory, a.redactor.String(f.observation))
		err = errors.Join(err, logErr)
		if logErr == nil {
			suite.Say("logged to " + path)
		}
	}
	if f.json {
		err = errors.Join(err, term.JSON(a.stdout, score))
	} else {
		probe.PrintEnd(a.stdout, score)
	}
	switch {
	case len(score.Regressions) > 0 || f.strict && score.Red > 0:
		return exitError{exitFault, cmp.Or(err, errAlreadyPrinted)}
	case err != nil:
		return exitError{exitIncomplete, err}
	}
	return nil
}
