package probe

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/term"
)

// Scripts read these lines, so none is wrapped or coloured, and only a red probe's starts with a dash.

func probeLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, term.Plain(fmt.Sprintf(format, args...)))
}

// PrintProgress prints the line for a probe that has ended.
func PrintProgress(w io.Writer, r Result) {
	probeLine(w, "%-32s %-11s %s", r.ID, r.Status, r.Delta)
}

// PrintScore prints what is red or newly skipped, the regressions first, and the pass rate.
func PrintScore(w io.Writer, s *Score) {
	reason := func(r Result) string { return cmp.Or(r.Reason, "no reason") }
	if len(s.Regressions) > 0 {
		probeLine(w, "REGRESSIONS (%d):", len(s.Regressions))
	}
	for _, r := range s.Probes {
		if r.Regressed {
			probeLine(w, "  - %s (%s): was PASS, now %s — %s", r.ID, r.Source, r.Status, reason(r))
		}
	}
	if len(s.PersistentRed) > 0 {
		probeLine(w, "PERSISTENT RED (%d):", len(s.PersistentRed))
	}
	for _, r := range s.Probes {
		if r.Status.Red() && !r.Regressed {
			probeLine(w, "  - %s (%s): %s, delta=%s — %s", r.ID, r.Source, r.Status, r.Delta, reason(r))
		}
	}
	for _, r := range s.Probes {
		if r.Previous == Pass && r.Status == Skipped {
			probeLine(w, "NOW SKIPPED: %s (%s): %s — %s", r.ID, r.Source, r.Delta, reason(r))
		}
	}
	rate := "none"
	if s.Rate != nil { // rounded down, so that 100% means all
		rate = fmt.Sprintf("%d/%d (%d%%)", s.Passed, s.Passed+s.Red, 100*s.Passed/(s.Passed+s.Red))
	}
	probeLine(w, "pass rate: %s, without %d SKIPPED", rate, s.Skipped)
}

// PrintEnd prints the last line of a run of probes.
func PrintEnd(w io.Writer, s *Score) {
	probeLine(w, "ran %d probe(s); %s %s", s.Ran, map[bool]string{true: "wrote", false: "did not write"}[s.Written], s.Board)
}

// PrintAblation prints the verdict on one probe or, for a survey, on those that depend on the file. The others go to log.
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
		probeLine(to, "%s", line)
	}
	if survey {
		probeLine(
			w,
			"%d of %d probe(s) depend on %s; %d could not tell",
			counts[LoadBearing]+counts[Changed],
			len(a.Probes),
			target,
			counts[Inconclusive],
		)
	}
}
