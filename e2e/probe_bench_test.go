//go:build linux

package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

func middle(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

func BenchmarkProbes(b *testing.B) {
	keepcut := release(b)
	p := newProject(b, trivialProbes(200))
	var bare, ours []time.Duration
	for b.Loop() {
		bare = append(bare, p.measure("bash", "-c", `for p in evals/probes/*.sh; do bash "$p"; done`).wall)
		ours = append(ours, p.measure(keepcut, "probe").wall)
	}
	b.ReportMetric(middle(bare), "bare-ms")
	b.ReportMetric(middle(ours), "keepcut-ms")
	b.ReportMetric(middle(ours)/middle(bare), "times-bare")
}

func BenchmarkOneProbeOfMany(b *testing.B) {
	keepcut := release(b)
	alone := newProject(b, trivialProbes(1))
	among := newProject(b, trivialProbes(2000))
	among.measure(keepcut, "probe")
	var one, many []time.Duration
	for b.Loop() {
		one = append(one, alone.measure(keepcut, "probe", "--probe", "p0000").wall)
		many = append(many, among.measure(keepcut, "probe", "--probe", "p0000").wall)
	}
	b.ReportMetric(middle(one), "alone-ms")
	b.ReportMetric(middle(many), "among-2000-ms")
}

// Kills fall at seeded moments, until 50 have hit a run and 50 an ablation.
func TestProbesSurviveHardKills(t *testing.T) {
	testkit.Integration(t)
	const rows, rules = 2000, "Run the tests.\n"
	files := trivialProbes(rows)
	files["RULES.md"] = rules
	files["evals/probes/p0000.sh"] = "test -e RULES.md\n"
	p := newProject(t, files)
	path := filepath.Join(p.dir, "RULES.md")
	then := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	if err := os.Chtimes(path, then, then); err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	recovered := 0
	for _, args := range [][]string{{"probe", "--probe", "p0000"}, {"probe", "--probe", "p0000", "--ablate", "RULES.md"}} {
		whole := p.measure("keepcut", args...).wall
		for kills := 0; kills < 50; {
			cmd := p.command("keepcut", args...)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Duration(rng.Float64() * float64(whole)))
			_ = cmd.Process.Kill()
			if cmd.Wait() == nil { // it had ended
				continue
			}
			kills++
			if board := p.read("evals/RESULTS.md"); strings.Count(board, "\n| p") != rows+1 || !strings.HasSuffix(board, "-->\n") {
				t.Fatalf("after kill %d of %q the board has %d bytes", kills, args, len(board))
			}
			_, log := p.exec(0, "keepcut", "probe", "--probe", "p0000", "--strict")
			recovered += strings.Count(log, "recovered")
			if info, err := os.Stat(path); err != nil || !info.ModTime().Equal(then) || info.Mode().Perm() != 0o755 || p.read("RULES.md") != rules {
				t.Fatalf("after kill %d of %q the file is %v, %v", kills, args, info, err)
			}
		}
	}
	t.Logf("%d kills left the file away", recovered)
	if left, _ := filepath.Glob(filepath.Join(p.dir, "evals", ".*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}
