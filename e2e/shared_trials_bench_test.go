//go:build linux

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// BenchmarkTwentyRules requires the right verdicts on twenty rules from four tasks, of an unbroken run and of one that is
// killed half-way and resumed.
func BenchmarkTwentyRules(b *testing.B) {
	want := slices.Concat(
		slices.Repeat([]ablate.Verdict{ablate.Keep, ablate.Cut, ablate.Cut}, 5),
		[]ablate.Verdict{ablate.Keep, ablate.Ignored, ablate.Ignored, ablate.Untested, ablate.Untested},
	)
	args := []string{"ablate", "--rehearse", "--yes", "--seed", "1", "-j", "2"}
	for _, harness := range []string{"scripted", "claude"} {
		b.Run(harness, func(b *testing.B) {
			if harness == "claude" {
				testkit.Need(b, "claude")
			}
			for b.Loop() {
				unbroken := ruledProject(b, harness, 4, want).result(0, args...)
				wantVerdicts(b, unbroken, want)

				p := ruledProject(b, harness, 4, want)
				killedAt := p.killAfter(unbroken.Trials/2, args...)
				resumed := p.result(0, append(args, "--resume")...)
				wantVerdicts(b, resumed, want)
				if killedAt >= resumed.Trials {
					b.Error("the run had ended before it was killed")
				}
				b.ReportMetric(float64(unbroken.Trials), "trials")
				b.ReportMetric(float64(killedAt), "trials-at-kill")
				b.ReportMetric(float64(resumed.Trials), "trials-resumed")
			}
		})
	}
}

// killAfter starts keepcut, and kills it once it has stored some trials. It returns the number that were stored by then.
func (p *project) killAfter(trials int, args ...string) int {
	stored := func() int {
		runs := store.List(store.Root(p.dir))
		if len(runs) == 0 {
			return 0
		}
		journal, _ := os.ReadFile(filepath.Join(runs[0].Dir, "trials.jsonl"))
		return bytes.Count(journal, []byte("\n"))
	}
	cmd, log := p.start("keepcut", args...)
	deadline := time.Now().Add(20 * time.Minute)
	for stored() < trials && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
	}
	p.kill(cmd)
	if stored() < trials {
		p.t.Fatalf("only %d trials ran:\n%s", stored(), log)
	}
	return stored()
}
