// Package history serves keepcut init --history: it writes cases from the repository's own commits.
package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/starter"
)

// Options are the values of --history and --test.
type Options struct {
	Count int
	Test  string
}

// triesPerCase limits how many commits are tested for each case that is wanted.
const triesPerCase = 5

// A writer turns commits into cases, and tells the user what it did.
type writer struct {
	out     io.Writer
	project *project.Project
	// tester is nil without --test.
	tester *tester
}

// Init writes the cases, and a configuration if there is none. It overwrites nothing. load reads the project.
func Init(ctx context.Context, out io.Writer, load func(project.Options) (*project.Project, error), po project.Options, o Options) error {
	if o.Count < 1 {
		return errors.New("say how many cases to write, as in --history 10")
	}
	if cfg, err := config.Load(po.Dir); err == nil && !cfg.Found && len(po.Harnesses) == 0 {
		po.Harnesses = []string{starter.Detect(po.Dir, registry.CLIs()).Name}
	}
	p, err := load(po)
	if err != nil {
		return err
	}
	if err := checkProject(p.Config); err != nil {
		return err
	}
	commits, err := candidates(p, o)
	if err != nil {
		return err
	}
	w := writer{out: out, project: p}
	if o.Test != "" {
		w.tester, err = newTester(p, o.Test)
		if err != nil {
			return err
		}
		defer w.tester.slot.Close()
		commits = commits[:min(len(commits), triesPerCase*min(o.Count, len(commits)))]
	}
	if err := w.addCases(ctx, commits, o.Count); err != nil {
		return err
	}
	wrote, err := starter.Create(p.Config.Path(config.FileName), starter.Config(p.InUse, registry.CLIs()))
	if err != nil {
		return err
	}
	if wrote {
		w.say("wrote    %s", config.FileName)
	}
	w.sayNext()
	return nil
}

func checkProject(cfg *config.Config) error {
	if _, err := git.Commit(cfg.Dir, "HEAD"); err != nil {
		return errors.New("--history needs a git repository with commits; run keepcut init without it")
	}
	if git.IsShallow(cfg.Dir) {
		return errors.New("--history needs the repository's history, and this clone is shallow; run git fetch --unshallow")
	}
	if len(cfg.Cases) == 0 {
		return errors.New("cases in " + config.FileName + " is empty; name a folder there")
	}
	return nil
}

// addCases goes through the commits until the wanted number of them have a case.
func (w writer) addCases(ctx context.Context, commits []commit, wanted int) error {
	count := 0
	for _, c := range commits {
		hasCase, err := w.addCase(ctx, c)
		if err != nil {
			return err
		}
		if hasCase {
			count++
		}
		if count == wanted {
			return nil
		}
	}
	needs := fmt.Sprintf("a message of %d words or more, and a change to existing code of at most %d files and %d lines",
		minWords, maxFiles, maxLines)
	if w.tester != nil {
		needs += ", with tests that fail before it and pass after"
	}
	if count == 0 {
		return fmt.Errorf("no commit makes a task, which needs %s; run keepcut brief to have cases written", needs)
	}
	w.say("Found %d of %d. A task needs %s.", count, wanted, needs)
	return nil
}

// addCase reports whether the commit has a case afterwards.
func (w writer) addCase(ctx context.Context, c commit) (bool, error) {
	p := w.project
	name := c.caseName()
	if i := slices.IndexFunc(p.Suite, func(known spec.Case) bool { return known.Name == name }); i >= 0 {
		w.say("skipped  %s, which exists", input.Display(p.Suite[i].Path))
		return true, nil
	}
	contents, fits, err := c.readFiles(p.Config.Dir)
	if !fits {
		return false, err
	}
	done := c.editsGrader()
	if w.tester != nil {
		var refusal string
		done, refusal, err = w.tester.grader(ctx, c, contents)
		if err != nil {
			return false, err
		}
		if refusal != "" {
			w.say("dropped  %s: %.200s", name, strings.Join(strings.Fields(p.Redactor().String(refusal)), " "))
			return false, nil
		}
	}
	text, err := c.caseYAML(done)
	if err != nil {
		return false, err
	}
	path := filepath.Join(p.Config.Cases[0], name, "case.yaml")
	wrote, err := starter.Create(path, text)
	if wrote {
		w.say("wrote    %s", input.Display(path))
	}
	if wrote && len(p.Rules) > 0 {
		w.say("           %d of %d rule graders would apply", c.rules, len(p.Rules))
	}
	return wrote, err
}

func (w writer) sayNext() {
	w.say("")
	w.say("Read the prompts, and delete any case that you would not hand to a colleague.")
	if w.tester == nil {
		w.say("Each grader asks only that the commit's code was changed. With --test COMMAND, the commit's own tests decide.")
	}
	if len(w.project.Rules) == 0 {
		w.say("These cases test instructions through rule graders, and there are none yet: keepcut brief has your agent write them.")
	}
	w.say("")
	w.say("Next: keepcut check, then keepcut ablate, or edit the instructions and run keepcut certify")
}

// say prints one line, with control characters escaped.
func (w writer) say(format string, args ...any) {
	fmt.Fprintln(w.out, term.Plain(fmt.Sprintf(format, args...)))
}
