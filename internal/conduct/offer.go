package conduct

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct/budget"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// An offer is a plan with its price and its caps. The user is asked to agree to it.
type offer struct {
	Plan  spec.Plan
	Price budget.Price
	// Free means that no provider can be called.
	Free bool
	experiment.Limits
	// Done counts the trials that need not be run.
	Done int
	// Spent is what the run has cost so far, in dollars.
	Spent float64
	// Facts are further lines, each a label and its text.
	Facts []plan.Fact
	// ListCases asks for a description of each case.
	ListCases bool
}

// printOffer prints the plan of a comparison.
func printOffer(w io.Writer, t term.Terminal, o offer) error {
	p := &offerPage{term.Page{Terminal: t}, o}
	if o.ListCases {
		p.cases()
		p.Blank()
	}
	p.size()
	if s := o.Plan.Shard; !s.Whole() {
		p.fact("shard", "%s has %d of them; the cost and the caps below are its share", s, matrix.Trials(o.Plan))
	}
	p.harnesses()
	p.arms()
	p.facts()
	trials := matrix.Trials(o.Plan)
	p.cost(trials, trials, trials)
	affordable := p.affordable()
	if affordable >= 0 && affordable < trials && !p.Price.Assumed {
		p.fact("", "That is likely to cover about %d of the %s.", affordable, term.Count(trials, "trial"))
	}
	if power := result.Power(o.Plan); power != "" {
		p.fact("note", "%s", power)
	}
	return p.Flush(w)
}

type offerPage struct {
	term.Page
	offer
}

func (p *offerPage) fact(label, format string, args ...any) {
	p.Item("", fmt.Sprintf("  %-9s ", label), format, args...)
}

func (p *offerPage) facts() {
	for _, f := range p.Facts {
		p.fact(f.Label, "%s", f.Text)
	}
}

func (p *offerPage) cases() {
	p.Heading("Cases", "")
	for _, c := range p.Plan.Cases {
		p.Item(term.Bold, "  ", "%s", c.Name)
		detail := func(label, text string) {
			if text != "" {
				p.Item("", fmt.Sprintf("    %-8s ", label), "%s", text)
			}
		}
		detail("path", c.Path)
		if len(c.Covers) > 0 {
			detail("guards", fmt.Sprintf("%s (%s)", strings.Join(c.Covers, ", "), term.Count(c.CoveredBytes, "byte")))
		}
		detail("tier", c.Tier)
		detail("tags", strings.Join(c.Tags, ", "))
		detail("claim", c.Claim)
		detail("graders", fmt.Sprint(len(c.Graders)))
	}
}

// size prints the headline, which multiplies out the number of trials.
func (p *offerPage) size() {
	least, most := p.Plan.Rows[0].Runs, 0
	for _, r := range p.Plan.Rows {
		least = min(least, r.Runs)
		most = max(most, r.Runs)
	}
	runs := term.Count(most, "run")
	if least < most {
		runs = fmt.Sprintf("%d to %s", least, runs)
	}
	cases := len(p.Plan.Cases)
	harnesses := len(p.Plan.Harnesses)
	if p.Plan.Retest != "" {
		cells := 0
		for _, r := range p.Plan.Rows {
			cells += len(p.Plan.ArmsOf(r))
		}
		p.Line(term.Bold, "Plan: %s of %s × %s = %s",
			term.Count(cells, "cell"), term.Count(cases, "case"), runs, term.Count(p.Plan.Trials(), "trial"))
		p.fact("retests", "what did not pass in %s", p.Plan.Retest)
		return
	}
	models := term.Count(len(p.Plan.Rows)/cases/harnesses, "model")
	if len(p.Plan.Rows)%(cases*harnesses) != 0 {
		models = "their models"
	}
	p.Line(term.Bold, "Plan: %s × %s × %s × %s × %s = %s", term.Count(cases, "case"), term.Count(len(p.Plan.Arms), "arm"),
		term.Count(harnesses, "harness"), models, runs, term.Count(p.Plan.Trials(), "trial"))
}

func (p *offerPage) harnesses() {
	for _, h := range p.Plan.Harnesses {
		var models []string
		for _, r := range p.Plan.Rows {
			model := cmp.Or(r.Model, "its default model")
			if r.Harness == h.Name && !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
		if models == nil {
			continue
		}
		if p.Plan.Rehearsed {
			models = []string{"rehearsed: the model is scripted"}
		}
		p.fact("harness", "%s, %s", strings.TrimSpace(h.Name+" "+h.Version), strings.Join(models, ", "))
	}
}

func (p *offerPage) arms() {
	first := p.Plan.Arms[0]
	for i, arm := range p.Plan.Arms {
		if p.Plan.Retest != "" && !slices.ContainsFunc(p.Plan.Rows, func(r spec.Row) bool { return p.Plan.Has(r, arm.Name) }) {
			continue
		}
		text := fmt.Sprintf("%s: %s, %s", arm.Name, term.Count(len(arm.Files), "file"), term.Count(arm.Bytes, "byte"))
		files := fileList(arm.Files)
		changes := changedFiles(first, arm)
		if i > 0 && len(changes) < len(files) { // print the shorter description
			files = changes
		}
		p.fact("arm", "%s", text)
		if files != "" {
			p.Item(term.Dim, strings.Repeat(" ", 14), "%s", files)
		}
	}
}

// fileList names files. More than three in a row from one folder are written as "dir/{a, b, c, d}".
func fileList(files []spec.PlannedFile) string {
	var groups []string
	for len(files) > 0 {
		dir, _ := path.Split(files[0].Path)
		var names []string
		for _, f := range files {
			fileDir, name := path.Split(f.Path)
			if fileDir != dir {
				break
			}
			names = append(names, name)
		}
		files = files[len(names):]
		if len(names) > 3 && dir != "" {
			groups = append(groups, dir+"{"+strings.Join(names, ", ")+"}")
		} else {
			groups = append(groups, dir+strings.Join(names, ", "+dir))
		}
	}
	return strings.Join(groups, ", ")
}

// changedFiles describes an arm's files by how they differ from the first arm's.
func changedFiles(first, arm spec.PlannedArm) string {
	var gone, own []spec.PlannedFile
	for _, f := range first.Files {
		if !slices.ContainsFunc(arm.Files, func(g spec.PlannedFile) bool { return g.Path == f.Path }) {
			gone = append(gone, f)
		}
	}
	for _, f := range arm.Files {
		if !slices.Contains(first.Files, f) {
			own = append(own, f)
		}
	}
	text := "as " + first.Name
	if len(gone) > 0 {
		text += ", without " + fileList(gone)
	}
	if len(own) > 0 {
		text += ", with its own " + fileList(own)
	}
	return text
}
