package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/tool/audit"
	"github.com/keepcut/keepcut/internal/tool/audit/page"
)

type auditFlags struct {
	project           project.Options
	audit             audit.Options
	format, output    string
	json, strict, all bool
}

func (a *app) auditCommand() *cobra.Command {
	f := auditFlags{format: formatText}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show what each rule cost and did in saved conversations",
		Long: `Reads your saved conversations in this repository, and lists what is worth acting on.
It is free, needs no configuration, key or CLI, and sends nothing.

To count how often a rule is followed, give it a grader in evals/graders.yaml:

  - name: runs-the-tests
    guards: ["CLAUDE.md#testing"]
    when: {type: tool_used, tool: Edit}
    type: tool_used
    tool: Bash
    input_match: make test`,
		Example: `  keepcut audit
  keepcut audit --logs team-logs/ --since 30d
  keepcut audit --show runs-the-tests
  keepcut audit --format html --output audit.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.audit(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.audit.Logs, "logs", nil, "read the conversations in `PATH`, a file or a folder, and not your own (repeatable)")
	flags.Func("since", "leave out conversations before `WHEN`: a date, or an age such as 30d", func(text string) (err error) {
		f.audit.Since, err = audit.ParseSince(text, time.Now())
		return err
	})
	flags.StringVar(&f.audit.Show, "show", "", "list where the rule of `GRADER` was broken; this quotes conversations")
	flags.BoolVar(&f.all, "all", false, "in a terminal, go on after the first screen: every finding, grader and unit")
	splitFlag(flags, &f.project)
	flags.Var(choice{&f.format, []string{formatText, "markdown", formatHTML, formatJSON}}, "format", "one of text, markdown, html, json")
	flags.StringVarP(&f.output, "output", "o", "", "write to `PATH` instead of stdout")
	flags.BoolVar(&f.json, "json", false, "short for --format json")
	flags.BoolVar(&f.strict, "strict", false, "exit 1 if text is sent twice, or names something that is gone")
	return cmd
}

func (a *app) audit(ctx context.Context, f auditFlags) error {
	if f.json && f.format != formatText && f.format != formatJSON {
		return fmt.Errorf("--json is short for --format json; leave it out to get %s", f.format)
	}
	if f.audit.Show != "" && f.format == formatHTML {
		return errors.New("the page quotes no conversation; use --show with text, markdown or json")
	}
	f.project.NoCases = true
	f.project.EveryCLI = true
	if err := errors.Join(locate(&f.project), git.StayOffline()); err != nil {
		return err
	}
	p, err := a.load(f.project)
	if err != nil {
		return err
	}
	f.audit.Progress = term.Counter(a.stderr, a.log, "Reading conversations:")
	doc, err := audit.Run(ctx, p, f.audit)
	if err != nil {
		return err
	}
	if f.output == "" || f.output == "-" {
		err = a.writeAudit(a.stdout, a.out, f, doc)
	} else {
		write := func(w io.Writer) error { return a.writeAudit(redacting{a, w}, term.Terminal{}, f, doc) }
		err = report.WriteFile(f.output, a.host["GITHUB_STEP_SUMMARY"], write)
	}
	if err == nil && f.strict && doc.Faults() > 0 {
		return exitError{exitFault, fmt.Errorf("--strict: %s of the kinds duplicate and gone", term.Count(doc.Faults(), "finding"))}
	}
	return err
}

func (a *app) writeAudit(w io.Writer, t term.Terminal, f auditFlags, doc *audit.Document) error {
	switch {
	case f.json || f.format == formatJSON:
		return term.JSON(w, doc)
	case f.format == formatHTML:
		return page.Write(unredacted(w), doc, a.redactor)
	case f.format == formatText && t.Width > 0 && !f.all:
		return audit.FirstScreen(w, t, doc)
	case f.format == formatText:
		return audit.Text(w, t, doc)
	}
	return audit.Markdown(w, doc)
}
