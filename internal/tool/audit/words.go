package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/term"
)

// Summary returns the sentences that open a report: what was read, and what the instructions cost.
func (d *Document) Summary() []string {
	size := fmt.Sprintf("Today's instructions add about %s to every request", term.Count(d.Tokens, "token"))
	if d.Conversations == 0 {
		return []string{"No conversations were read.", size + "."}
	}
	read := term.Count(d.Conversations, "conversation")
	if !d.From.IsZero() {
		read += ", " + dates(d.From, d.To)
	}
	if d.SpendUSD == 0 {
		return []string{read + ".", size + "."}
	}
	read += fmt.Sprintf(": %s at list prices", term.Dollars(d.SpendUSD))
	if d.UnpricedRequests > 0 {
		read += fmt.Sprintf(", and %s with no known price", term.Count(d.UnpricedRequests, "request"))
	}
	share := term.Percent(d.InstructionsUSD / d.SpendUSD)
	cost := fmt.Sprintf("%s, and would account for %s of that (%s%%)", size, term.Dollars(d.InstructionsUSD), share)
	if d.InstructionsUSDPerMonth > 0 {
		cost += fmt.Sprintf(", or %s a month", term.Dollars(d.InstructionsUSDPerMonth))
	}
	return []string{read + ".", cost + "."}
}

// dates writes a span of days, as in "5 Jan to 15 Feb 2026".
func dates(from, to time.Time) string {
	const day = "2 Jan 2006"
	switch {
	case from.Format(day) == to.Format(day):
		return "on " + to.Format(day)
	case from.Year() == to.Year():
		return from.Format("2 Jan") + " to " + to.Format(day)
	}
	return from.Format(day) + " to " + to.Format(day)
}

// caveat says how far the counts behind some actions can be trusted. It is "" if no action rests on a grader.
func (d *Document) caveat(actions []Action) string {
	text := ""
	var changes []string
	for _, a := range actions {
		if a.Grader == "" {
			continue
		}
		text = "These are observations, not experiments."
		if change := d.grader(a.Grader).ModelChange; change != nil && a.Kind != Ignored {
			changes = append(changes, change.String())
		}
	}
	if len(changes) > 0 {
		text += " The model changed too: " + strings.Join(lists.Distinct(changes), "; ") + "."
	}
	return text
}

// grader returns the grader with a name, which an action gave.
func (d *Document) grader(name string) Grader {
	return d.Graders[slices.IndexFunc(d.Graders, func(g Grader) bool { return g.Name == name })]
}

func (c ModelChange) String() string {
	return fmt.Sprintf("more %s with the rule, more %s without", c.With, c.Without)
}

// A table is laid out as text or as Markdown. Its headers are those of term.Page.Table.
type table struct {
	title, remark string
	headers       []string
	rows          [][]string
}

func (d *Document) gradersTable() table {
	t := table{
		title:   "Rules followed",
		remark:  "observed where they applied, with 95% intervals",
		headers: []string{"grader", "conversations", ">followed", ">share", "note"},
	}
	for _, g := range d.Graders {
		var notes []string
		if g.Applied == 0 && g.Soft == 0 {
			notes = append(notes, "never applied")
		}
		if g.Soft > 0 {
			notes = append(notes, fmt.Sprintf("%d soft", g.Soft))
		}
		t.rows = append(t.rows, rateRow(g.Name, "all", g.Rate, strings.Join(notes, "; ")))
		if g.Without.Applied == 0 {
			continue
		}
		note := ""
		if g.ModelChange != nil {
			note = "model changed"
		}
		t.rows = append(t.rows, rateRow("", "without the rule", g.Without, ""), rateRow("", "with the rule", g.With, note))
	}
	return t
}

func rateRow(grader, conversations string, r Rate, note string) []string {
	if r.Applied == 0 {
		return []string{grader, conversations, "0/0", "", note}
	}
	followed := fmt.Sprintf("%d/%d", r.Followed, r.Applied)
	return []string{grader, conversations, followed, shareWithInterval(r), note}
}

// shareWithInterval writes a rate as in "4% (2-8)".
func shareWithInterval(r Rate) string {
	return fmt.Sprintf("%s%% (%s-%s)", term.Percent(r.Share()), term.Percent(r.Low), term.Percent(r.High))
}

func (d *Document) unitsTable() table {
	t := table{
		title:   "Units",
		remark:  "tokens are estimates",
		headers: []string{">tokens", ">cost", "unit"},
	}
	for _, u := range foldUnsent(d.Units) {
		cost := ""
		if d.SpendUSD > 0 && !u.Unsent {
			cost = term.Dollars(u.USD)
		}
		name := u.ID
		if notes := d.unitNotes(u); len(notes) > 0 {
			name += " (" + strings.Join(notes, "; ") + ")"
		}
		t.rows = append(t.rows, []string{term.Number(float64(u.Tokens)), cost, name})
	}
	return t
}

func (d *Document) unitNotes(u Unit) []string {
	var notes []string
	switch {
	case u.Unsent && d.Conversations > 0:
		notes = append(notes, "not sent in these conversations")
	case u.Unsent:
		notes = append(notes, "never sent")
	case u.OnDemand && d.Conversations > 0:
		notes = append(notes, fmt.Sprintf("loaded in %d", u.Loaded))
	case u.OnDemand:
		notes = append(notes, "on demand")
	}
	for _, f := range u.Findings {
		notes = append(notes, f.Kind)
	}
	return lists.Distinct(notes)
}

// foldUnsent replaces the units of each file that is not sent at all with one unit for the file.
func foldUnsent(units []Unit) []Unit {
	isSent := map[string]bool{}
	for _, u := range units {
		isSent[u.File] = isSent[u.File] || !u.Unsent
	}
	var folded []Unit
	for _, u := range units {
		last := len(folded) - 1
		if isSent[u.File] || last < 0 || folded[last].File != u.File {
			folded = append(folded, u)
			continue
		}
		folded[last].ID = u.File
		folded[last].Tokens += u.Tokens
		folded[last].Findings = slices.Concat(folded[last].Findings, u.Findings)
	}
	return folded
}

// place returns an action's unit, with the line if the action is about one line.
func (a Action) place() string {
	if a.Line == 0 {
		return a.Unit
	}
	return fmt.Sprintf("%s, line %d", a.Unit, a.Line)
}

// heading sums up the breaches of a rule.
func (s *Shown) heading() string {
	return fmt.Sprintf("%s was broken in %s", s.Grader, term.Count(len(s.Breaches), "conversation"))
}

// where returns the log and the call, as in "a.jsonl, call 12 (Edit)".
func (b Breach) where() string {
	if b.Call == 0 {
		return b.File
	}
	return fmt.Sprintf("%s, call %d (%s)", b.File, b.Call, b.Tool)
}

// when returns the day of the conversation, and says if the conversation lacked the rule.
func (b Breach) when() string {
	text := "undated"
	if !b.Time.IsZero() {
		text = b.Time.Format(time.DateOnly)
	}
	if b.Lacked {
		text += ", without the rule"
	}
	return text
}
