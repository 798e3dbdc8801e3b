// Package facts describes a plan to the user who must agree to it: what runs, what the agent can reach, and who pays.
package facts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Of returns what a user must know about a plan besides its size, and the warnings that go with those facts.
// It does not change the plan.
func Of(p *plan.Plan) (facts []plan.Fact, warnings []string) {
	d := &description{plan: p, project: p.Project}
	d.rules()
	d.repository()
	d.automation()
	d.plugins()
	d.judges()
	d.suites()
	d.shell()
	d.facts = append(d.facts, p.Notes...)
	d.safety()
	return d.facts, lists.Distinct(d.warnings)
}

// A description collects the facts of a plan. Each of its methods adds the facts on one topic.
type description struct {
	plan     *plan.Plan
	project  *project.Project
	facts    []plan.Fact
	warnings []string
}

func (d *description) add(label, text string) {
	d.facts = append(d.facts, plan.Fact{Label: label, Text: text})
}

func (d *description) warnf(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// rules says where the rules come from, if not from the project.
func (d *description) rules() {
	shared := d.project.Shared
	if shared == nil {
		if err := d.project.RulesError; err != nil {
			d.add("rules", "UNAVAILABLE, so this repository's are shown: "+err.Error())
		}
		return
	}
	var files, size int
	for _, f := range d.project.Instructions.Files {
		if f.Shared && f.Delivered() {
			files++
			size += len(f.Data)
		}
	}
	reach := "every repository that is rolled out from it"
	if shared.Global {
		reach = "every repository that you work in"
	}
	d.add("rules", fmt.Sprintf("from %s (%s): %d files, %d bytes, in place of this repository's %d bytes. A cut there reaches %s.",
		input.Display(shared.Dir), shared.Source, files, size, shared.OwnBytes, reach))
}

// repository says how the workspace and the toolchains are prepared for the cases with "workspace: repo".
func (d *description) repository() {
	if d.plan.Stored.Base == "" {
		return
	}
	if prepare := d.project.Config.Prepare; prepare != "" {
		d.add("prepare", prepare+" (once, before the trials)")
	}
	if d.project.Options.Remote {
		return
	}
	if len(d.plan.Commits) > 0 {
		d.add("commits", "a case with a commit gets no installed dependencies; prepare runs once more for each commit")
	}
	startsOnDisk := slices.ContainsFunc(d.plan.Stored.Cases, func(c spec.PlannedCase) bool { return c.Repo })
	if installed := d.plan.Repo.Dependencies(); len(installed) > 0 && startsOnDisk {
		d.add("copied", strings.Join(installed, ", ")+" (into each workspace, unless prepare makes its own)")
	}
	caches := workspace.NewTools(d.project.Options.Host, d.plan.Repo).Caches
	if caches.WarmUp() != "" && !d.plan.Stored.Rehearsed {
		d.add("warm-up", "each worker compiles the repository's tests before its first trial")
	}
	if dir := caches.SharedMemory(); dir != "" && d.project.Unconfined() == "" {
		d.add("python", "the agent can also read and write "+dir+", for multiprocessing")
	}
}

// automation says whether the repository's own hooks and MCP servers run.
func (d *description) automation() {
	cfg := d.project.Config
	// A hook's command can be a whole script, so the plan says only where to read it.
	declared := d.project.Automation
	hooks := term.Count(len(declared.Hooks), "hook") + " in " + strings.Join(lists.Distinct(declared.HookSources), ", ")
	switch {
	case len(declared.Hooks) == 0:
	case !d.project.HooksOn():
		d.add("hooks", "off (project_hooks): "+hooks)
	case cfg.ProjectHooks != nil:
		d.add("hooks", "on in every arm: "+hooks)
	case d.plan.Stored.Base != "":
		d.add("hooks", "on in every arm of the cases with workspace: repo: "+hooks)
	default:
		d.add("hooks", "not run, since no case has workspace: repo (project_hooks: true brings them along): "+hooks)
	}
	servers := strings.Join(d.project.Automation.Servers, ", ")
	switch {
	case servers == "":
	case cfg.ProjectMCP:
		d.add("servers", "on in every arm: "+servers)
	default:
		d.add("servers", "off (project_mcp): "+servers)
	}
}

// judges says how many calls the plan makes to each judge.
func (d *description) judges() {
	p := d.plan
	hasModelGrader := slices.ContainsFunc(d.project.Suite, func(c spec.Case) bool { return p.VotesPerTrial(c) > 0 })
	for _, j := range p.Judges() {
		var calls []string
		if !p.Stored.Rehearsed {
			calls = append(calls, "a test question")
		}
		if votes := d.mostVotes(j); p.Stored.Command == "run" && votes > 0 {
			calls = append(calls, fmt.Sprintf("up to %d calls", votes))
		} else if hasModelGrader {
			calls = append(calls, fmt.Sprintf("%d calls for each model grader of a trial", spec.Votes))
		}
		if slices.ContainsFunc(d.project.Suite, p.PlaysMocks) {
			calls = append(calls, "a call for each unrecorded use of an agent mock")
		}
		d.add("judge", strings.Join(calls, ", and ")+" to "+d.project.DescribeJudge(j, p.Stored.Rehearsed))
	}
}

// mostVotes returns the number of votes that a judge is asked for if every row runs in every arm.
func (d *description) mostVotes(j spec.Judge) int {
	votes := 0
	for _, row := range d.plan.Stored.Rows {
		if d.project.Judge(row.Harness) == j {
			trials := len(d.plan.Stored.ArmsOf(row)) * row.Runs
			votes += trials * d.plan.VotesPerTrial(d.project.Case(row.Case))
		}
	}
	return votes
}

// suites says which cases are stored only in part, and which cleanup commands run.
func (d *description) suites() {
	var bounded, cleanups []string
	for _, c := range d.project.Suite {
		if c.Bounded != nil {
			bounded = append(bounded, c.Name)
		}
		if c.Cleanup != nil {
			cleanups = append(cleanups, fmt.Sprintf("outside the sandbox: %s, and then %s", c.Cleanup.List, c.Cleanup.Cancel))
		}
	}
	if bounded != nil {
		d.add("privacy", "bounded for "+strings.Join(bounded, ", ")+": only allowlisted parts of their calls are stored")
	}
	for _, cleanup := range lists.Distinct(cleanups) {
		d.add("cleanup", cleanup+", for each open resource that a trial made with its own marker")
	}
}

// shell names the tool that replaces the harness's shell, and the parts of the guard.
func (d *description) shell() {
	shell := d.project.Config.Shell
	if shell.Tool != "" {
		d.add("shell", shell.Tool+", in place of the harness's own")
	}
	guard := shell.Guard
	if guard == nil {
		return
	}
	var parts []string
	for _, rule := range guard.Rules {
		parts = append(parts, rule.ID)
	}
	if guard.Nushell {
		parts = append(parts, "Nushell's rules")
	}
	if len(guard.Checker) > 0 {
		parts = append(parts, "the checker "+strings.Join(guard.Checker, " "))
	}
	if len(guard.Hints) > 0 {
		parts = append(parts, "hints")
	}
	how := "in every arm, and proved to fire before the first trial: "
	if guard.Passive {
		how = "not installed; it only counts: "
	}
	d.add("guard", how+strings.Join(lists.Distinct(parts), ", "))
}
