package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// Markdown prints a result as a pull request's description or comment: the answer, then the details, folded.
func Markdown(w io.Writer, d *result.Document) error {
	m := markdown{comment: &comment{}, doc: d}
	switch {
	case d.Certificate != nil:
		m.strong(m.certificateAnswer())
	case d.Gate != nil:
		m.strong(d.Gate.Summary)
	case d.Ablation != nil:
		m.strong(m.lines((*resultPage).saving)[0])
	default:
		m.strong(m.answer())
	}
	if d.Rehearsed {
		m.WriteString("> Rehearsed: the model was scripted, so this says nothing about a real one.\n\n")
	}
	if !d.Complete {
		m.WriteString("> " + incompleteness(d) + "\n\n")
	}
	if d.Gate != nil && len(d.Gate.Uncovered) > 0 {
		m.WriteString("These changed, and no case guards them:\n\n")
		m.list(4000, "unit", d.Gate.Uncovered)
	}
	switch {
	case d.Certificate != nil:
		m.certificate()
	case d.Ablation != nil:
		m.ablation()
	default:
		m.run()
	}
	_, err := io.WriteString(w, strings.TrimRight(m.String(), "\n")+"\n")
	return err
}

type markdown struct {
	*comment
	doc *result.Document
}

// text renders one section of the terminal's report. Markdown reuses these sections, so that the two reports agree.
func (m markdown) text(part func(*resultPage)) string {
	r := &resultPage{Document: m.doc}
	part(r)
	return strings.Trim(r.String(), "\n")
}

func (m markdown) lines(part func(*resultPage)) []string { return strings.Split(m.text(part), "\n") }

// detail writes a section of the terminal's report as a collapsed code block, unless the section is empty.
func (m markdown) detail(summary string, part func(*resultPage)) {
	if text := m.text(part); text != "" {
		m.fold(summary, func() { m.fenced(8000, "text", text, "keepcut report") })
	}
}

func (m markdown) agent(harness, model string) string {
	return (&resultPage{Document: m.doc}).agent(harness, model)
}

// problems leaves out the folders of failed trials, which a reviewer does not have.
func (m markdown) problems(summary string) {
	var shown []result.Problem
	for _, p := range m.doc.Problems {
		p.Workspace = ""
		if m.doc.Ablation == nil && m.doc.Certificate == nil || p.Outcome != spec.Fail {
			shown = append(shown, p)
		}
	}
	m.detail(summary, func(r *resultPage) { r.problems(shown) })
}

// about lists the run's identity, the given notes and the terminal's footer. The footer's last line, a local path, is left out.
func (m markdown) about(notes ...string) {
	facts := slices.Concat([]string{strings.Join(m.lines((*resultPage).identity), "; ") + "."}, notes)
	footer := m.lines((*resultPage).footer)
	m.list(6000, "note", append(facts, footer[:len(footer)-1]...))
}

// answer returns the headline of a run that has no gate.
func (m markdown) answer() string {
	d := m.doc
	if len(d.Comparisons) == 0 {
		var pass, graded int
		for _, c := range d.Cells {
			pass += c.Pass
			graded += c.Pass + c.Fail
		}
		text := fmt.Sprintf("%s of %s passed.", term.Number(float64(pass)), term.Count(graded, "trial"))
		if graded < d.Trials {
			text += fmt.Sprintf(" Another %s had no result.", term.Number(float64(d.Trials-graded)))
		}
		return text
	}
	var overall []string
	baseline := d.Comparisons[0].Baseline
	for _, c := range d.Overall {
		if c.Reading == result.Worse || c.Reading == result.Better {
			arm := strings.TrimSuffix(c.Arm+" on "+m.agent(c.Harness, c.Model), " on ")
			size := term.Signed(term.Percent)(*c.Diff) + " points"
			if c.DecidedByLimits {
				size += limitsRemark
			}
			overall = append(overall, fmt.Sprintf("%s did %s than %s (%s).", arm, c.Reading, baseline, size))
		}
	}
	if len(overall) > 3 {
		overall = []string{fmt.Sprintf("%d differences from %s were shown.", len(overall), baseline)}
	}
	return fmt.Sprintf(
		"Overall, %s Case by case: %s.%s",
		cmp.Or(strings.Join(overall, " "), "no difference from "+baseline+" was shown."),
		countReadings(d.Comparisons),
		rulesAnswer(d),
	)
}

// rulesAnswer returns the headline's sentence on the rule graders, or "" if none was compared.
func rulesAnswer(d *result.Document) string {
	compared := d.RuleComparisons()
	if len(compared) == 0 {
		return ""
	}
	return " Rule by rule: " + countReadings(compared) + "."
}

// countReadings says how many of the comparisons have each reading.
func countReadings(comparisons []result.Comparison) string {
	readings := map[result.Reading]int{}
	for _, c := range comparisons {
		readings[c.Reading]++
	}
	var counts []string
	for _, r := range []result.Reading{result.Worse, result.Better, result.NotShown, result.TooFew, result.NoData} {
		if readings[r] > 0 {
			counts = append(counts, fmt.Sprintf("%s in %d", r, readings[r]))
		}
	}
	return strings.Join(counts, ", ")
}

func (m markdown) run() {
	d := m.doc
	// A long table loses its last rows, so the overall rows come first, then the worse cases, then the better cases.
	var shown []result.Comparison
	for _, c := range d.Overall {
		repeatsItsCase := c.Cases <= 1 && len(d.Comparisons) == len(d.Overall)
		if !repeatsItsCase {
			shown = append(shown, c)
		}
	}
	for _, reading := range []result.Reading{result.Worse, result.Better} {
		for _, c := range slices.Concat(d.Comparisons, d.RuleComparisons()) {
			if c.Reading == reading {
				shown = append(shown, c)
			}
		}
	}
	if len(shown) == 0 {
		shown = d.Comparisons
	}
	var rows [][]string
	for _, c := range shown {
		diff := differenceOf(c)
		subject := cmp.Or(c.Case, "all "+term.Count(c.Cases, "case"))
		if c.Grader != "" {
			subject = "the rule " + c.Grader
		}
		rows = append(rows, []string{
			subject, m.agent(c.Harness, c.Model), c.Arm, c.Baseline,
			cmp.Or(diff.points, "unknown"), strings.NewReplacer("(", "", ")", "").Replace(diff.interval), pValue(c.Adjusted), readingOf(c),
		})
	}
	m.table(10_000, []string{"case", "harness", "arm", "against", ">points", "95% interval", ">Holm's p", "reading"}, rows)
	if note := footnote(shown); note != "" {
		m.WriteString(m.escape(note) + "\n\n")
	}
	m.about()
	m.detail("Passes", (*resultPage).passes)
	m.detail("All differences", (*resultPage).differences)
	m.detail("Rules", (*resultPage).rules)
	m.problems("What did not pass")
	m.detail("Rules that were broken or soft", (*resultPage).ruleExamples)
	m.detail("Tokens, time and cost", (*resultPage).means)
	m.detail("Scores", (*resultPage).scores)
	m.detail("Triggers", (*resultPage).triggers)
	m.detail("Refusals", (*resultPage).refusals)
}
