package demo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/tool/audit"
	"github.com/keepcut/keepcut/internal/tool/weigh"
)

// A Tour holds what the commands of the journey found in the example.
type Tour struct {
	Dir                   string
	Weights               weigh.Document
	Audit                 *audit.Document
	Ablation, Certificate *result.Document
	// Page is the path of the ablation's HTML page.
	Page string
}

// Print tells the journey, with the heart of each command's output. Its last line is the page's path.
func (tour Tour) Print(w io.Writer, t term.Terminal) error {
	p := &term.Page{Terminal: t}
	var errs []error
	step := func(command, purpose string) {
		p.Blank()
		p.Line(term.Bold, "$ %-34s # %s", command, purpose)
	}
	// excerpt adds a printer's output without its blank lines, so that only steps are set apart.
	excerpt := func(write func(io.Writer) error) {
		var text bytes.Buffer
		errs = append(errs, write(&text))
		for line := range strings.Lines(text.String()) {
			if line != "\n" {
				p.WriteString(line)
			}
		}
	}
	p.Line("", "The project and its conversations are made up, and the model is scripted.")
	p.Line("", "The trials, graders and statistics are real. Each step's output is shortened.")

	step("keepcut weigh", "what is sent?")
	largest := slices.MaxFunc(tour.Weights.Units, func(a, b weigh.Unit) int { return a.Tokens - b.Tokens })
	p.Line("", "%s send about %s with every request.",
		term.Count(len(tour.Weights.Units), "rule"), term.Count(tour.Weights.Loads[0].Instructions, "token"))
	p.Line("", "The largest is %s, with %d.", largest.ID, largest.Tokens)

	step(`claude "$(keepcut brief)"`, "your agent writes the tests")
	p.Line("", "The example has them already: %s and %s.",
		term.Count(len(tour.Ablation.Covered), "case"), term.Count(len(tour.Audit.Graders), "rule grader"))

	step("keepcut audit --logs "+LogsFolder, "what did the rules do? Free")
	excerpt(func(w io.Writer) error { return audit.Outline(w, t, tour.Audit) })

	step("keepcut ablate", fmt.Sprintf("which rules matter? %s", term.Count(tour.Ablation.Trials, "trial")))
	excerpt(func(w io.Writer) error { return report.Outline(w, t, tour.Ablation) })
	p.Line("", "keepcut prune prints that cut as a patch. Or shorten the rule yourself:")
	p.Item("", "  ", "%q", shorterRule)

	step("keepcut certify", fmt.Sprintf("is my edit safe? %s", term.Count(tour.Certificate.Trials, "trial")))
	excerpt(func(w io.Writer) error { return report.Outline(w, t, tour.Certificate) })
	p.Line("", "keepcut report --format markdown prints that as a pull request's description.")

	p.Blank()
	p.Line("", "Nothing was spent. Next: keepcut weigh, in your own repository.")
	p.Line("", "To try the commands on the example, go to %s.", tour.Dir)
	p.Line("", "The verdicts and every trial behind them, as a page for a browser:")
	p.WriteString(term.Plain(tour.Page) + "\n") // unwrapped, so that it can be copied
	return errors.Join(append(errs, p.Flush(w))...)
}
