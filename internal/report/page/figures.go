package page

import (
	"fmt"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// figures holds, as text, every figure of a result that needs rounding. The script rounds nothing, because a browser
// rounds halves differently from the terminal's report. Each list is in the order of the document's list of that name.
type figures struct {
	Cells       []rowFigures `json:"cells"`
	Comparisons []rowFigures `json:"comparisons"`
	Overall     []rowFigures `json:"overall"`
	Rules       []rowFigures `json:"graders"`
	Refusals    []rowFigures `json:"refusals"`
	Triggers    []rowFigures `json:"triggers"`
	Arms        []rowFigures `json:"arms"`
	RuleGraders []rowFigures `json:"rule_graders"`
	Checks      []rowFigures `json:"checks"`
	Changes     []rowFigures `json:"changes"`

	Spend      []string `json:"spend"`
	CacheShare string   `json:"cache_share,omitempty"`
	CostLeft   string   `json:"cost_left,omitempty"`
	// SavedShare is the share of the tokens that go. Margin is an ablation's margin, and Retained is 100% less the margin.
	SavedShare string `json:"saved_share,omitempty"`
	Margin     string `json:"margin,omitempty"`
	Retained   string `json:"retained,omitempty"`
	// Rates maps the counts of a search, such as "5/8", to their percentage.
	Rates map[string]string `json:"rates"`
}

// rowFigures are the figures of one row of a table. A row sets only those that it has.
type rowFigures struct {
	// Interval is the 95% interval of a rate, as in "68–100%". A trigger has two: ShouldNot is that of the queries that should not fire.
	Interval   string                    `json:"interval,omitempty"`
	ShouldNot  string                    `json:"should_not,omitempty"`
	Score      string                    `json:"score,omitempty"`
	Difference *report.DifferenceFigures `json:"difference,omitempty"`
	// Means has an arm's means, by metric.
	Means map[string]report.MeanFigures `json:"means,omitempty"`
	// Margin is the loss that a test must rule out, and Loss is the largest that the trials leave possible.
	Margin string `json:"margin,omitempty"`
	Loss   string `json:"loss,omitempty"`
	// Subject names what a check compares, and Facts say what an edit did to a unit.
	Subject string   `json:"subject,omitempty"`
	Facts   []string `json:"facts,omitempty"`
}

// Percent returns a fraction as a whole percentage, with its sign.
func Percent(x float64) string { return term.Percent(x) + "%" }

// Interval returns the interval of a rate, as in "68–100%". It returns "" if there is none.
func Interval(low, high *float64) string {
	if low == nil || high == nil {
		return ""
	}
	return term.Percent(*low) + "–" + Percent(*high)
}

func difference(c *result.Comparison) *report.DifferenceFigures {
	if c == nil {
		return nil
	}
	return new(report.FormatDifference(*c))
}

func newFigures(doc *result.Document) figures {
	f := figures{Spend: report.SpendLines(doc), Rates: map[string]string{}}
	if doc.CacheShare != nil {
		f.CacheShare = Percent(*doc.CacheShare)
	}
	f.addTables(doc)
	if doc.Ablation != nil {
		f.addAblation(doc.Ablation)
	}
	if doc.Certificate != nil {
		f.addCertificate(doc.Certificate)
	}
	return f
}

func (f *figures) addTables(doc *result.Document) {
	for _, c := range doc.Cells {
		f.Cells = append(f.Cells, rowFigures{Interval: Interval(c.Low, c.High), Score: report.FormatScore(c)})
	}
	for _, c := range doc.Comparisons {
		f.Comparisons = append(f.Comparisons, rowFigures{Difference: difference(&c)})
	}
	for _, c := range doc.Overall {
		f.Overall = append(f.Overall, rowFigures{Difference: difference(&c)})
	}
	for _, r := range doc.Rules {
		f.Rules = append(f.Rules, rowFigures{Interval: Interval(r.Low, r.High), Difference: difference(r.Comparison)})
	}
	for _, r := range doc.Refusals {
		f.Refusals = append(f.Refusals, rowFigures{Interval: Interval(r.Low, r.High), Difference: difference(r.Comparison)})
	}
	for _, t := range doc.Triggers {
		row := rowFigures{Interval: Interval(t.Should.Low, t.Should.High), ShouldNot: Interval(t.ShouldNot.Low, t.ShouldNot.High)}
		f.Triggers = append(f.Triggers, row)
	}
	for _, arm := range doc.Arms {
		means := map[string]report.MeanFigures{}
		for _, m := range arm.Means {
			means[m.Metric] = report.FormatMean(m)
		}
		f.Arms = append(f.Arms, rowFigures{Means: means})
	}
}

func (f *figures) addAblation(a *result.Ablation) {
	f.SavedShare = Percent(float64(a.Saved) / float64(max(a.Tokens, 1)))
	f.Margin = Percent(a.Margin)
	f.Retained = Percent(1 - a.Margin)
	if a.CostLeft != nil {
		f.CostLeft = term.Dollars(*a.CostLeft)
	}
	for _, u := range a.Units {
		for _, e := range u.Evidence {
			f.addRates(e.With, e.Without)
		}
	}
	for _, rule := range a.RuleGraders {
		f.addRates(rule.Full, rule.Candidate)
		f.RuleGraders = append(f.RuleGraders, rowFigures{Margin: Percent(rule.Margin)})
	}
}

func (f *figures) addCertificate(c *result.Certificate) {
	for _, check := range c.Checks {
		f.addRates(check.With, check.Without)
		row := rowFigures{Subject: check.Subject(), Margin: Percent(check.Margin)}
		if check.Loss != nil {
			row.Loss = Percent(check.Loss.Possible)
		}
		f.Checks = append(f.Checks, row)
	}
	for _, change := range c.Changes {
		f.Changes = append(f.Changes, rowFigures{Facts: report.ChangeFacts(change)})
	}
}

func (f *figures) addRates(tallies ...ablate.Tally) {
	for _, t := range tallies {
		graded := t.Pass + t.Fail
		if graded > 0 {
			f.Rates[fmt.Sprintf("%d/%d", t.Pass, graded)] = Percent(float64(t.Pass) / float64(graded))
		}
	}
}
