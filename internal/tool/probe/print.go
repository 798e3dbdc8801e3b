package probe

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/term"
)

// printLine prints one line. Scripts read these lines, so no line is wrapped or coloured,
// and only the line of a red probe starts with a dash.
func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, term.Plain(fmt.Sprintf(format, args...)))
}

// PrintProgress prints the line for a probe that has ended.
func PrintProgress(w io.Writer, r Result) {
	printLine(w, "%-32s %-11s %s", r.ID, r.Status, r.Delta)
}

// PrintScore prints what is red or newly skipped, the regressions first, and the pass rate.
func PrintScore(w io.Writer, s *Score) {
	reason := func(r Result) string { return cmp.Or(r.Reason, "no reason") }
	if len(s.Regressions) > 0 {
		printLine(w, "REGRESSIONS (%d):", len(s.Regressions))
	}
	for _, r := range s.Probes {
		if r.Regressed {
			printLine(w, "  - %s (%s): was PASS, now %s — %s", r.ID, r.Source, r.Status, reason(r))
		}
	}
	if len(s.PersistentRed) > 0 {
		printLine(w, "PERSISTENT RED (%d):", len(s.PersistentRed))
	}
	for _, r := range s.Probes {
		if r.Status.Red() && !r.Regressed {
			printLine(w, "  - %s (%s): %s, delta=%s — %s", r.ID, r.Source, r.Status, r.Delta, reason(r))
		}
	}
	for _, r := range s.Probes {
		if r.Previous == Pass && r.Status == Skipped {
			printLine(w, "NOW SKIPPED: %s (%s): %s — %s", r.ID, r.Source, r.Delta, reason(r))
		}
	}
	rate := "none"
	if s.Rate != nil { // rounded down, so that 100% means that every probe passed
		rate = fmt.Sprintf("%d/%d (%d%%)", s.Passed, s.Passed+s.Red, 100*s.Passed/(s.Passed+s.Red))
	}
	printLine(w, "pass rate: %s, without %d SKIPPED", rate, s.Skipped)
}

// PrintEnd prints the last line of a run of probes.
func PrintEnd(w io.Writer, s *Score) {
	action := "did not write"
	if s.Written {
		action = "wrote"
	}
	printLine(w, "ran %d probe(s); %s %s", s.Ran, action, s.Board)
}

// PrintAblation prints each probe's verdict to w. In a survey of many probes, the prunable and inconclusive verdicts go to log.
func PrintAblation(w, log io.Writer, a *Ablation, survey bool) {
	counts := map[Verdict]int{}
	target := filepath.Base(a.Target)
	for _, d := range a.Probes {
		line := fmt.Sprintf("%s (with=%d without=%d) target=%s probe=%s.sh", d.Verdict, d.With.Code, d.Without.Code, target, d.ID)
		to := w
		counts[d.Verdict]++
		if d.Reason != "" {
			line += " — " + d.Reason
		}
		if survey && (d.Verdict == Prunable || d.Verdict == Inconclusive) {
			to = log
		}
		printLine(to, "%s", line)
	}
	if survey {
		printLine(
			w,
			"%d of %d probe(s) depend on %s; %d could not tell",
			counts[LoadBearing]+counts[Changed],
			len(a.Probes),
			target,
			counts[Inconclusive],
		)
	}
}
