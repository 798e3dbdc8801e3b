package conduct

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/clipperhouse/displaywidth"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// eraseLine moves to the start of the terminal's line, and clears it.
const eraseLine = "\r\x1b[K"

// Progress shows how a run is going: on a terminal one line that is kept up to
// date, and elsewhere a line for each trial.
type Progress struct {
	w        io.Writer
	terminal term.Terminal
	plan     spec.Plan
	total    int // 0 for a search
	stop     chan struct{}
	ticking  sync.WaitGroup

	mu      sync.Mutex
	started time.Time
	status  experiment.Status
	stage   string
}

// NewProgress starts to show a run.
func NewProgress(w io.Writer, t term.Terminal, plan spec.Plan) *Progress {
	p := &Progress{w: w, terminal: t, plan: plan, total: matrix.Trials(plan), stop: make(chan struct{}), started: time.Now()}
	if t.Width > 0 {
		p.ticking.Go(func() {
			tick := time.Tick(time.Second)
			for {
				p.update(func() {})
				select {
				case <-tick:
				case <-p.stop:
					return
				}
			}
		})
	}
	return p
}

// Close removes the live line.
func (p *Progress) Close() {
	close(p.stop)
	p.ticking.Wait()
	if p.terminal.Width > 0 {
		fmt.Fprint(p.w, eraseLine)
	}
}

// Trial shows that a trial has ended.
func (p *Progress) Trial(s experiment.Status) {
	p.update(func() {
		p.status = s
		if p.terminal.Width == 0 || s.Record.Outcome == spec.Error {
			p.print(p.describe(s.Record))
		}
	})
}

// Say prints a line that is not overwritten.
func (p *Progress) Say(text string) { p.update(func() { p.print(text) }) }

// Stage names what the run is doing now.
func (p *Progress) Stage(stage string) {
	p.update(func() {
		if stage != p.stage && p.terminal.Width == 0 {
			p.print(stage)
		}
		p.stage = stage
	})
}

func (p *Progress) print(text string) {
	if p.terminal.Width > 0 {
		fmt.Fprint(p.w, eraseLine)
	}
	fmt.Fprintln(p.w, term.Plain(text))
}

func (p *Progress) count() string {
	if p.total == 0 {
		return fmt.Sprint(p.status.Done)
	}
	return fmt.Sprintf("%d/%d", p.status.Done, p.total)
}

func (p *Progress) describe(r spec.Record) string {
	names := []string{r.Case, r.Arm}
	if len(p.plan.Rows) > len(p.plan.Cases) {
		names = append(names, strings.TrimSpace(r.Harness+" "+r.Model))
	}
	last := r.Last()
	text := fmt.Sprintf("[%s] %-5s %s, %.1f s", p.count(), r.Outcome, strings.Join(names, ", "), last.Seconds)
	if r.Origin != "" {
		return text + ", reused from " + r.Origin
	}
	if last.Cost != nil && !p.plan.Rehearsed {
		text += ", " + term.Dollars(*last.Cost)
		if last.Estimated {
			text += " (estimated)"
		}
	}
	if last.End != trace.Completed {
		text += fmt.Sprintf(" (%s: %s)", last.End, last.Message)
	}
	return text
}

// update applies a change under the lock, and then redraws the live line.
func (p *Progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.terminal.Width == 0 {
		return
	}
	s := p.status
	parts := []string{p.count() + " trials"}
	switch {
	case p.plan.Rehearsed:
		parts = append(parts, "rehearsed")
	case s.Spent != nil:
		parts = append(parts, term.Dollars(*s.Spent)+" spent")
	case s.Done > 0:
		parts = append(parts, "spend unknown")
	}
	elapsed := time.Since(p.started)
	parts = append(parts, term.Duration(elapsed))
	if s.Fresh > 0 && p.total > s.Done {
		perTrial := s.Elapsed / time.Duration(s.Fresh)
		sinceLastTrial := elapsed - s.Elapsed
		left := perTrial*time.Duration(p.total-s.Done) - sinceLastTrial
		parts = append(parts, "about "+term.Duration(max(left, time.Second))+" left")
	}
	if p.stage != "" {
		parts = append(parts, p.stage)
	}
	fmt.Fprint(p.w, "\r"+displaywidth.TruncateString(term.Plain(strings.Join(parts, " · ")), p.terminal.Width-1, "…")+"\x1b[K")
}
