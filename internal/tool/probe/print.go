package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/tool/probe"
)

// Scripts read these lines, so none is wrapped or coloured, and only a red probe's starts with a dash.

func probeLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, Plain(fmt.Sprintf(format, args...)))
}

// ProbeProgress prints the line for a probe that has ended.
func ProbeProgress(w io.Writer, r probe.Result) {
	probeLine(w, "%-32s %-11s %s", r.ID, r.Status, r.Delta)
}

// ProbeScore prints what is red or newly skipped, the regressions first, and the pass rate.
func ProbeScore(w io.Writer, s *probe.Score) {
	reason := func(r probe.Result) string { return cmp.Or(r.Reason, "no reason") }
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
		if r.Previous == probe.Pass && r.Status == probe.Skipped {
			probeLine(w, "NOW SKIPPED: %s (%s): %s — %s", r.ID, r.Source, r.Delta, reason(r))
		}
	}
	rate := "none"
	if s.Rate != nil { // rounded down, so that 100% means all
		rate = fmt.Sprintf("%d/%d (%d%%)", s.Passed, s.Passed+s.Red, 100*s.Passed/(s.Passed+s.Red))
	}
	probeLine(w, "pass rate: %s, without %d SKIPPED", rate, s.Skipped)
}

// ProbeEnd prints the last line of a run of probes.
func ProbeEnd(w io.Writer, s *probe.Score) {
	probeLine(w, "ran %d probe(s); %s %s", s.Ran, map[bool]string{true: "wrote", false: "did not write"}[s.Written], s.Board)
}

// ProbeAblation prints the verdict on one probe or, for a survey, on those that depend on the file. The others go to log.
func ProbeAblation(w, log io.Writer, a *probe.Ablation, survey bool) {
	counts := map[probe.Verdict]int{}
	target := filepath.Base(a.Target)
	for _, d := range a.Probes {
		line := fmt.Sprintf("%s (with=%d without=%d) target=%s probe=%s.sh", d.Verdict, d.With.Code, d.Without.Code, target, d.ID)
		to := w
		counts[d.Verdict]++
		if d.Reason != "" {
			line += " — " + d.Reason
		}
		if survey && (d.Verdict == probe.Prunable || d.Verdict == probe.Inconclusive) {
			to = log
		}
		probeLine(to, "%s", line)
	}
	if survey {
		probeLine(
			w,
			"%d of %d probe(s) depend on %s; %d could not tell",
			counts[probe.LoadBearing]+counts[probe.Changed],
			len(a.Probes),
			target,
			counts[probe.Inconclusive],
		)
	}
}
