package weigh

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction"
)

// Print prints what weigh found. Unless all is set, long lists are cut short.
func Print(w io.Writer, t term.Terminal, d *Document, all bool, next string) error {
	p := &weighPage{Page: term.Page{Terminal: t}, maxRows: 25}
	severalFolders := d.Loads[0].Folder != d.Loads[len(d.Loads)-1].Folder
	if all {
		p.maxRows = len(d.Units)
	} else if severalFolders {
		p.maxRows = 5
	}
	for _, load := range d.Loads {
		p.Blank()
		title := strings.TrimPrefix(load.Folder+": ", ".: ") + strings.TrimSpace(load.Harness+" "+load.Version)
		p.Line(term.Bold, "%s sends about %s of instructions with every request", title, term.Count(load.Instructions, "token"))
		if load.Predicted == "" {
			p.Line("", "Read from the request that the CLI sent to a scripted model. Token counts are estimates.")
		} else {
			p.Line(term.Yellow, "Predicted from the known loading rules, since %s. Token counts are estimates.", load.Predicted)
		}
		units := slices.DeleteFunc(slices.Clone(d.Units), func(u Unit) bool { return u.Place != load.Place })
		p.cutListings(units)
		p.always(units)
		p.others(units, instruction.OnDemand, "Sent on demand")
		p.others(units, instruction.Never, "Never sent")
		p.arms(load)
	}
	if len(d.Groups) > 0 {
		var rows [][]term.Cell
		for _, g := range d.Groups {
			rows = append(rows, term.Cells(term.Number(float64(g.Total)), term.Number(float64(g.Tokens)), fmt.Sprint(g.Copies), g.Harness, g.ID))
		}
		p.maxRows = max(p.maxRows, 25)
		p.Heading("The same in several folders", "ranked by tokens × copies")
		p.shortTable([]string{">total", ">tokens", ">copies", "harness", "unit"}, rows)
	}
	p.Blank()
	p.Line("", "Next: %s", next)
	return p.Flush(w)
}

type weighPage struct {
	term.Page
	maxRows int
}

// shortTable prints the first maxRows rows, and says how many are left out.
func (p *weighPage) shortTable(headers []string, rows [][]term.Cell) {
	p.Table(headers, rows[:min(len(rows), p.maxRows)])
	p.more(len(rows) - p.maxRows)
}

func (p *weighPage) more(n int) {
	if n > 0 {
		p.Item(term.Dim, "  ", "and %d more; --all lists them, and --split file adds them up by file", n)
	}
}

// cutListings warns of listings that arrive in part, since the agent chooses a skill by its description.
func (p *weighPage) cutListings(units []Unit) {
	cut := slices.DeleteFunc(slices.Clone(units), func(u Unit) bool { return !u.ListingCut })
	if len(cut) > 0 {
		p.Line(term.Yellow, "The request shortens or drops %s; --all says which, under \"Sent on demand\".", term.Count(len(cut), "description"))
	}
}

// bar draws a positive value as a bar, in steps of an eighth of a cell. The largest value fills 12 cells.
func bar(value, largest int) string {
	const width = 12
	partial := []rune("▏▎▍▌▋▊▉█")
	n := max(1, 8*width*value/largest) - 1
	return strings.Repeat("█", n/8) + string(partial[n%8])
}

// always lists the units that are in every request, largest first.
func (p *weighPage) always(units []Unit) {
	units = slices.DeleteFunc(slices.Clone(units), func(u Unit) bool { return u.Load == 0 })
	slices.SortStableFunc(units, func(a, b Unit) int { return b.Load - a.Load })
	var rows [][]term.Cell
	files := map[string]bool{}
	for _, u := range units {
		bytes := term.Number(float64(u.Bytes))
		name := u.ID
		if u.Delivery != instruction.Always {
			bytes = ""
			name += " (its listing)"
		} else if u.Reason != "" {
			name += " (" + u.Reason + ")"
		}
		share := fmt.Sprintf("%.1f%%", 100*u.Share)
		rows = append(rows, term.Cells(term.Number(float64(u.Load)), bytes, share, bar(u.Load, units[0].Load), name))
		files[u.File] = true
	}
	if rows != nil {
		p.Heading("Always sent", term.Count(len(rows), "unit")+" in "+term.Count(len(files), "file"))
		p.shortTable([]string{">tokens", ">bytes", ">share", "", "unit"}, rows)
	}
}

// mergeByFile returns the units with one delivery, largest first. A file whose units all have the same reason becomes one entry.
func mergeByFile(units []Unit, delivery instruction.Delivery) []Unit {
	firstReason := map[string]string{}
	mixed := map[string]bool{} // the files whose units have different reasons
	for _, u := range units {
		if reason, seen := firstReason[u.File]; !seen {
			firstReason[u.File] = u.Reason
		} else if reason != u.Reason {
			mixed[u.File] = true
		}
	}
	var merged []Unit
	rowOf := map[string]int{}
	for _, u := range units {
		if u.Delivery != delivery {
			continue
		}
		if !mixed[u.File] {
			u.ID = u.File
		}
		if i, seen := rowOf[u.ID]; seen {
			merged[i].Tokens += u.Tokens
			merged[i].Bytes += u.Bytes
		} else {
			rowOf[u.ID] = len(merged)
			merged = append(merged, u)
		}
	}
	slices.SortStableFunc(merged, func(a, b Unit) int { return b.Tokens - a.Tokens })
	return merged
}

// others lists the units with one delivery, grouped by their reason.
func (p *weighPage) others(units []Unit, delivery instruction.Delivery, title string) {
	merged := mergeByFile(units, delivery)
	if len(merged) == 0 {
		return
	}
	p.Heading(title, "")
	more := max(0, len(merged)-p.maxRows)
	merged = merged[:len(merged)-more]
	var reasons []string
	for _, u := range merged {
		if !slices.Contains(reasons, u.Reason) {
			reasons = append(reasons, u.Reason)
		}
	}
	var rows [][]term.Cell
	for _, reason := range reasons {
		for _, u := range merged {
			if u.Reason == reason {
				rows = append(rows, term.Cells(term.Number(float64(u.Tokens)), term.Number(float64(u.Bytes)), u.ID))
			}
		}
		rows = append(rows, []term.Cell{{}, {}, {Text: "↳ " + reason, Style: term.Dim}})
	}
	p.Table([]string{">tokens", ">bytes", "unit, and why"}, rows)
	p.more(more)
}

func (p *weighPage) arms(load Load) {
	p.Heading("The first request", "counted whole, with any framing, and not unit by unit")
	if load.Fixed != nil {
		p.Item("", "  ", "The CLI's own prompt and tools are about %s of it.", term.Count(*load.Fixed, "token"))
	} else {
		p.Item("", "  ", "The CLI's own prompt and tools are not counted.")
	}
	var rows [][]term.Cell
	for i, a := range load.Arms {
		var diff, live, liveDiff, cost string
		if i > 0 {
			diff = term.Signed(term.Number)(float64(a.Diff))
		}
		if a.Live != nil {
			live = term.Number(float64(a.Live.Tokens))
			if i > 0 {
				liveDiff = term.Signed(term.Number)(float64(a.Live.Diff))
			}
			if a.Live.Cost != nil {
				cost = term.Dollars(*a.Live.Cost)
			}
		}
		rows = append(rows, term.Cells(a.Arm, term.Number(float64(a.Bytes)), term.Number(float64(a.Tokens)), diff, live, liveDiff, cost))
	}
	p.Table([]string{"arm", ">bytes", ">context tokens", ">from full", ">measured live", ">from full", ">cost"}, rows)
}

// Next suggests the step that follows weigh. hasGraders says whether the project has rule graders.
func Next(d *Document, hasGraders bool) string {
	switch {
	case len(d.Faults) > 0:
		return "mend the fault below, and run keepcut weigh again."
	case len(d.Units) == 0:
		return "there are no instructions here; run keepcut weigh in a repository that has some, or try keepcut demo."
	case d.Loads[0].Instructions == 0:
		return "this harness always sends none of these files; try another with --harness, or look at instructions.include in keepcut.yaml."
	case hasGraders:
		return "keepcut audit shows what these rules did in your saved conversations."
	}
	return "keepcut brief prints a task with which your agent writes graders for these rules."
}
