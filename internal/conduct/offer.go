package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// An Offer is a plan with its price and its caps: what a user says yes to.
type Offer struct {
	Plan  spec.Plan
	Price plan.Price
	// Free means that no provider can be called.
	Free bool
	experiment.Limits
	// Done counts the trials that need not be run, and Spent what the run has cost so far.
	Done  int
	Spent float64
	// Facts are further lines, each a label and its text.
	Facts [][2]string
	// Cases asks for a description of each case.
	Cases bool
}

// Plan prints an offer.
func Plan(w io.Writer, t term.Terminal, o Offer) error {
	p := &planPage{term.Page{Terminal: t}, o}
	if o.Cases {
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
	if n := p.affordable(); n >= 0 && n < trials && !p.Price.Assumed {
		p.fact("", "That is likely to cover about %d of the %s.", n, term.Count(trials, "trial"))
	}
	if power := result.Power(o.Plan); power != "" {
		p.fact("note", "%s", power)
	}
	return p.Flush(w)
}

type planPage struct {
	term.Page
	Offer
}

func (p *planPage) fact(label, format string, args ...any) {
	p.Item("", fmt.Sprintf("  %-9s ", label), format, args...)
}

func (p *planPage) facts() {
	for _, f := range p.Facts {
		p.fact(f[0], "%s", f[1])
	}
}

func (p *planPage) cases() {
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

func (p *planPage) size() {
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
		p.Line(term.Bold, "Plan: %s of %s × %s = %s", term.Count(cells, "cell"), term.Count(cases, "case"), runs, term.Count(p.Plan.Trials(), "trial"))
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

func (p *planPage) harnesses() {
	for _, h := range p.Plan.Harnesses {
		var models []string
		for _, r := range p.Plan.Rows {
			if model := cmp.Or(r.Model, "its default model"); r.Harness == h.Name && !slices.Contains(models, model) {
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

func (p *planPage) arms() {
	first := p.Plan.Arms[0]
	for i, arm := range p.Plan.Arms {
		if p.Plan.Retest != "" && !slices.ContainsFunc(p.Plan.Rows, func(r spec.Row) bool { return p.Plan.Has(r, arm.Name) }) {
			continue
		}
		text := fmt.Sprintf("%s: %s, %s", arm.Name, term.Count(len(arm.Files), "file"), term.Count(arm.Bytes, "byte"))
		files := fileList(arm.Files)
		if changes := changedFiles(first, arm); i > 0 && len(changes) < len(files) {
			files = changes
		}
		p.fact("arm", "%s", text)
		if files != "" {
			p.Item(term.Dim, strings.Repeat(" ", 14), "%s", files)
		}
	}
}

// fileList names files, giving a folder only once for those that share it.
func fileList(files []spec.PlannedFile) string {
	var groups []string
	for len(files) > 0 {
		dir := files[0].Path[:strings.LastIndexByte(files[0].Path, '/')+1]
		var names []string
		for ; len(files) > 0 && strings.HasPrefix(files[0].Path, dir) && !strings.Contains(files[0].Path[len(dir):], "/"); files = files[1:] {
			names = append(names, files[0].Path[len(dir):])
		}
		if list := strings.Join(names, ", "); len(names) > 3 && dir != "" {
			groups = append(groups, dir+"{"+list+"}")
		} else {
			groups = append(groups, dir+strings.Join(names, ", "+dir))
		}
	}
	return strings.Join(groups, ", ")
}

func changedFiles(first, arm spec.PlannedArm) string {
	text := "as " + first.Name
	gone := slices.DeleteFunc(slices.Clone(first.Files), func(f spec.PlannedFile) bool {
		return slices.ContainsFunc(arm.Files, func(g spec.PlannedFile) bool { return g.Path == f.Path })
	})
	if len(gone) > 0 {
		text += ", without " + fileList(gone)
	}
	if other := slices.DeleteFunc(
		slices.Clone(arm.Files),
		func(f spec.PlannedFile) bool { return slices.Contains(first.Files, f) },
	); len(
		other,
	) > 0 {
		text += ", with its own " + fileList(other)
	}
	return text
}

// cost prices a run that takes from few to many trials.
func (p *planPage) cost(few, likely, many int) {
	few = max(few-p.Done, 0)
	likely = max(likely-p.Done, 0)
	many = max(many-p.Done, 0)
	if p.Free {
		p.fact("cost", "nothing")
	} else {
		p.fact("cost", "%s to %s, at %s to %s a trial; from %s",
			term.Dollars(float64(few)*p.Price.Low), term.Dollars(float64(many)*p.Price.High), term.Dollars(p.Price.Low), term.Dollars(p.Price.High), p.Price.Source)
	}
	if !p.Free {
		label := "tokens"
		for _, tariff := range p.Price.Tariffs {
			p.fact(label, "%s", tariff)
			label = ""
		}
	}
	if seconds, basis := p.Price.Seconds, "from earlier trials"; !p.Free {
		if seconds == 0 {
			seconds = 120
			basis = "guessing 2 min a trial"
		}
		p.fact(
			"time",
			"about %s at -j %d, %s",
			term.Duration(time.Duration(float64(likely)*seconds/float64(p.Jobs)*float64(time.Second))),
			p.Jobs,
			basis,
		)
	}
	var caps []string
	if p.Budget > 0 && len(p.Price.Uncounted) == 0 {
		caps = append(caps, term.Dollars(p.Budget)+" (--budget)")
	}
	if p.MaxTrials > 0 {
		caps = append(caps, term.Count(p.MaxTrials, "trial")+" (--max-trials)")
	}
	if p.MaxTime > 0 {
		caps = append(caps, p.MaxTime.String()+" (--max-time)")
	}
	if len(caps) > 0 {
		p.fact("stops at", "%s", strings.Join(caps, " or "))
	}
	if len(p.Price.Uncounted) > 0 {
		p.Item(term.Yellow, strings.Repeat(" ", 12), "There is no dollar cap, since neither a cost nor tokens are reported by %s. "+
			"Only --max-trials and --max-time limit that spend.", strings.Join(p.Price.Uncounted, " or "))
	}
}

// affordable returns about how many trials the caps allow, or -1 if nothing limits them.
func (p *planPage) affordable() int {
	n := cmp.Or(p.MaxTrials, -1)
	if p.Free || p.Budget == 0 || p.Price.Mean == 0 || len(p.Price.Uncounted) > 0 {
		return n
	}
	if paid := p.Done + int(max(p.Budget-p.Spent, 0)/p.Price.Mean); n < 0 || paid < n {
		return paid
	}
	return n
}
