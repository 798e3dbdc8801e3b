package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/store"
)

// trialFlags are the flags that run and ablate share.
type trialFlags struct {
	project.Options
	run conduct.Options
	// resume and failed are the values of --resume and --failed, each of which names a run.
	resume, failed string
}

// runOptions returns the options with which conduct carries out the plan.
func (a *app) runOptions(f trialFlags) conduct.Options {
	o := f.run
	o.ProjectDir = f.Dir
	o.RunsDir = f.Out
	o.Remote = a.remote
	return o
}

func (f *trialFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	caseFlags(flags, &f.Options)
	harnessFlags(flags, &f.Options)
	flags.Var(list{&f.Models}, "model", "`models` to use; HARNESS=MODEL is for one harness")
	sourceFlags(flags, &f.Options)
	f.run.Limits.Jobs = 1
	flags.VarP(count{&f.run.Limits.Jobs}, "jobs", "j", "run `N` trials at once; never changes a result")
	ForgetOnResume(flags, "jobs")
	flags.Var(duration{&f.Timeout, ""}, "timeout", "`time` for each trial: seconds, or as in 5m")
	flags.Var(duration{&f.Timeout, "ms"}, "timeout-ms", "")
	flags.Lookup("timeout-ms").Hidden = true
	flags.Var(dollars{&f.run.Limits.Budget}, "budget",
		fmt.Sprintf("stop at this many `USD` (default: budget_usd, else %d)", config.DefaultBudget))
	flags.Var(count{&f.run.Limits.MaxTrials}, "max-trials", "stop after `N` trials")
	flags.Var(duration{&f.run.Limits.MaxTime, ""}, "max-time", "start no trial after this `time`; the run can be resumed")
	flags.BoolVar(&f.run.Limits.NoWait, "no-wait", false, "stop at a subscription's usage limit, instead of waiting for its reset")
	flags.BoolVar(&f.run.Limits.AllowOverage, "allow-overage", false,
		"go on when a subscription bills for extra usage (default: allow_overage)")
	ForgetOnResume(flags, "max-trials", "max-time", "no-wait", "allow-overage")
	flags.StringVar(&f.resume, "resume", "", "continue the latest run, or the `RUN` named, with the flags that it had")
	flags.Lookup("resume").NoOptDefVal = store.Latest
	ForgetOnResume(flags, "resume")
	flags.BoolVar(&f.run.Reuse, "reuse", false, "take identical trials from earlier runs")
	flags.IntVar(&f.run.Limits.Retries, "retries", 2, "try a trial again up to `N` times after an outage")
	flags.BoolVar(&f.run.List, "list", false, "print the cases and the plan, and stop")
	flags.BoolVar(&f.run.DryRun, "dry-run", false, "also build the workspaces, and say where")
	ForgetOnResume(flags, "retries", "list", "dry-run")
	flags.BoolVar(&f.Rehearse, "rehearse", false, "use each case's scripted model with the real CLI; free")
	flags.BoolVarP(&f.run.Yes, "yes", "y", false, "do not ask before spending")
	flags.Uint64Var(&f.Seed, "seed", 0, "`N` fixes the order of trials (default: random, and stored)")
	ForgetOnResume(flags, "yes", "seed")
	flags.Var(shardValue{&f.run.Shard}, "shard", "run only the part `I/N` of the plan, with its share of the caps; report merges them")
	flags.Lookup("shard").Hidden = cmd.Name() != "run" // ablate accepts the flag only to explain why it cannot be used
	flags.StringVar(&f.Label, "label", "", "`text` to remember the run by")
	flags.StringVar(&f.Out, "out", "", "store the run under `DIR` (default .keepcut/runs)")
	flags.BoolVar(&f.run.JSON, "json", false, "print one JSON document on stdout")
	ForgetOnResume(flags, "out", "json")
	pluginFlags(flags, &f.Options)
	flags.SetNormalizeFunc(aliases)
}

// pluginFlags declares the flags of `claude plugin eval` that say how a case is run.
func pluginFlags(flags *pflag.FlagSet, o *project.Options) {
	flags.BoolVar(&o.Scaffold, "scaffold", false, "allow the cases' scaffold scripts to run")
	flags.Var(list{&o.AllowTools}, "allow-tools", "grant these `tools` to a plugin's cases, beyond those that only read")
	flags.StringVar(&o.JudgeModel, "judge-model", "", "the `model` for model graders")
	flags.Var(choice{&o.Mocks, []string{"record", "off"}}, "mocks", "`mode` off starts a plugin's real servers in place of its mocks")
	flags.BoolVar(&o.RealServers, "allow-real-servers", false, "start those of a plugin's servers that have no mock")
	flags.StringVar(&o.EvalDir, "eval-dir", "", "the `folder` of a plugin's cases (default: its manifest's, else evals)")
}

func caseFlags(flags *pflag.FlagSet, o *project.Options) {
	flags.Var(list{&o.Cases}, "case", "only these `cases`; globs allowed")
	flags.Var(list{&o.Tags}, "tag", "only cases with one of these `tags`")
}

func sourceFlags(flags *pflag.FlagSet, o *project.Options) {
	flags.StringVar(&o.SharedDir, "instructions", "", "take the rules from `DIR`, and the root file from this repository")
	flags.Var(choice{&o.RulesSource, []string{project.FromRepo, project.FromBaseline, project.FromGlobal}}, "rules-source",
		"take the rules from a `source`: repo, baseline, or your own global ones")
}

func harnessFlags(flags *pflag.FlagSet, o *project.Options) {
	flags.Var(list{&o.Harnesses}, "harness", "`harnesses` to use, in place of the configuration's")
	o.Settings = map[string]string{}
	for _, h := range registry.CLIs() {
		for _, s := range h.Settings {
			set := func(value string) error {
				o.Settings[s.Name] = value
				return nil
			}
			if s.Switch {
				flags.BoolFunc(s.Name, s.Usage, set)
			} else {
				flags.Func(s.Name, s.Usage, set)
			}
			flags.Lookup(s.Name).Hidden = true // they are documented on the harness's page of the manual
		}
	}
}

func splitFlag(flags *pflag.FlagSet, o *project.Options) {
	flags.Var(choice{(*string)(&o.Split), instruction.Splits()}, "split",
		"the `size` of a unit: file, section, block, paragraph or item (default: the configuration's, else section)")
}

// aliases maps the flag names of the tools that keepcut replaces to keepcut's own.
func aliases(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	switch name {
	case "cases", "scenario":
		name = "case"
	case "arms", "variants":
		name = "arm"
	case "suite":
		name = "tag"
	case "samples":
		name = "runs"
	case "max-cost-usd":
		name = "budget"
	case "concurrency":
		name = "jobs"
	}
	return pflag.NormalizedName(name)
}

// complete checks the flags, and fills in what they left open from defaults and from an earlier run.
func (f *trialFlags) complete(cmd *cobra.Command, paths []string) error {
	f.Listing = f.run.List
	if !cmd.Flags().Changed("seed") {
		f.Seed = uint64(rand.Uint32()) // small enough for any reader of JSON
		if !f.run.Shard.Whole() {
			f.Seed = shardSeed
		}
	}
	for _, arg := range paths {
		// In "--allow-tools Bash Write", the second tool is parsed as a path.
		if len(f.AllowTools) > 0 && isToolName(arg) {
			f.AllowTools = append(f.AllowTools, arg)
		} else {
			f.Paths = append(f.Paths, arg)
		}
	}
	if f.run.Limits.Retries < 0 {
		return errors.New("--retries: give a whole number, 0 or more")
	}
	err := locate(&f.Options)
	if err != nil {
		return err
	}
	switch {
	case !f.run.Shard.Whole() && cmd.Name() != "run":
		return errors.New("--shard: a search chooses each trial from the outcomes so far, so it cannot be divided beforehand; " +
			"keepcut-fleet " + cmd.Name() + " runs one on many machines (docs/fleet.md)")
	case f.resume != "" && f.failed != "":
		return errors.New("--resume goes on with a run, and --failed starts a new one; give one")
	case f.resume != "":
		err = f.inheritResumed(cmd)
	case f.failed != "":
		err = f.inheritFailed(cmd)
	}
	f.run.Request = f.request(cmd)
	return err
}

// isToolName reports whether an argument looks like the name of an agent's tool, and is not an existing file.
func isToolName(arg string) bool {
	if _, err := os.Stat(arg); err == nil || arg == "" {
		return false
	}
	return unicode.IsUpper(rune(arg[0])) || strings.HasPrefix(arg, "mcp__")
}

// locate finds the project that the working directory is in.
func locate(o *project.Options) (err error) {
	if o.Dir == "" {
		o.Dir, err = config.Root(".")
	}
	if o.Out == "" {
		o.Out = store.Root(o.Dir)
	}
	return err
}

func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, "--"+f.Name)
			}
		})
		err = fmt.Errorf("%w; %s", err, input.Suggest("--"+unknown.GetSpecifiedName(), names))
	}
	return fmt.Errorf("%w\nSee %s --help", err, cmd.CommandPath())
}
