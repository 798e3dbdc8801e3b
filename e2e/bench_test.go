//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// release builds keepcut as users get it: the test binary links much more.
func release(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "keepcut")
	cmd := exec.Command("go", "build", "-o", path, "../cmd/keepcut")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return path
}

func trivial(b *testing.B) *project {
	return newProject(b, map[string]string{
		"CLAUDE.md": "Be brief.\n", "agent.sh": "#!/bin/sh\necho Done\n", "evals/a/case.yaml": sayDone,
		"keepcut.yaml": "harness: mine\narms: {full: {}}\nharnesses: {mine: {command: [./agent.sh]}}\n",
	})
}

type usage struct {
	cpu, wall time.Duration // with children
	peak      float64       // MiB, of the largest process
}

func (p *project) measure(program string, args ...string) usage {
	cmd := p.command(program, args...)
	start := time.Now()
	if err := cmd.Run(); err != nil {
		p.t.Fatalf("%s %q: %v", program, args, err)
	}
	state := cmd.ProcessState
	return usage{state.UserTime() + state.SystemTime(), time.Since(start), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

func BenchmarkTrivialTrials(b *testing.B) {
	keepcut := release(b)
	var bare, ours time.Duration
	for b.Loop() {
		p := trivial(b)
		bare += p.measure("bash", "-c", "for ((i = 0; i < 1000; i++)); do ./agent.sh; done").cpu
		ours += p.measure(keepcut, "run", "--runs", "1000", "--yes").cpu
	}
	b.ReportMetric(bare.Seconds()/float64(b.N), "bare-cpu-s")
	b.ReportMetric(ours.Seconds()/float64(b.N), "keepcut-cpu-s")
	b.ReportMetric(float64(ours)/float64(bare), "times-bare")
}

func BenchmarkTenThousandTrials(b *testing.B) {
	keepcut := release(b)
	for b.Loop() {
		small := trivial(b).measure(keepcut, "run", "--runs", "1000", "--yes")
		large := trivial(b).measure(keepcut, "run", "--runs", "10000", "--yes")
		b.ReportMetric(large.peak, "peak-MiB")
		b.ReportMetric(small.wall.Seconds(), "1000-s")
		b.ReportMetric(large.wall.Seconds(), "10000-s")
	}
}

func BenchmarkVersion(b *testing.B) {
	keepcut, p := release(b), trivial(b)
	var ours, bare []time.Duration
	for b.Loop() {
		ours = append(ours, p.measure(keepcut, "--version").wall)
		bare = append(bare, p.measure("true").wall)
	}
	median := func(all []time.Duration) float64 {
		return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(median(ours), "median-ms")
	b.ReportMetric(median(bare), "true-ms")
}

func BenchmarkHardKills(b *testing.B) {
	keepcut := release(b)
	for b.Loop() {
		runs, lost := hardKills(b, keepcut, 100)
		b.ReportMetric(100, "kills")
		b.ReportMetric(float64(runs), "runs")
		b.ReportMetric(float64(lost), "attempts-cut-off")
	}
}

func TestHardKills(t *testing.T) {
	testkit.Integration(t)
	t.Parallel()
	hardKills(t, "keepcut", 8)
}

// killable has a deterministic agent, which leaves a daemon behind and notes each start.
func killable(t testing.TB) *project {
	files := map[string]string{
		"CLAUDE.md":    "# A\n\nneed-a\n\n# B\n\nneed-b\n\n# C\n\nfiller\n\n# D\n\nspoil-c\n",
		"keepcut.yaml": "harness: mine\nwritable: [log]\nharnesses: {mine: {command: [./agent.sh]}}\n",
		"agent.sh": `#!/bin/sh
echo >> "$(dirname "$0")/log/starts"
setsid sleep 1000 &
sleep 0.01
name=$(cat)
if grep -qs "spoil-$name" CLAUDE.md; then echo no; elif [ "$name" = c ] || grep -qs "need-$name" CLAUDE.md; then echo Done; fi
`}
	for _, name := range []string{"a", "b", "c"} {
		files["evals/"+name+"/case.yaml"] = "guards: ['CLAUDE.md#*']\nexecution: {prompt: " + name + "}\ngraders: [{type: regex, " +
			"pattern: Done}]\n"
	}
	return newProject(t, files)
}

func conclusion(doc *result.Document) string {
	var parts []string
	if doc.Ablation == nil {
		for _, c := range doc.Cells {
			parts = append(parts, fmt.Sprint(c.Case, c.Arm, c.Pass, c.Fail, c.Error))
		}
		return strings.Join(parts, ", ")
	}
	for _, u := range doc.Units {
		parts = append(parts, u.ID+" "+string(u.Verdict))
	}
	return fmt.Sprint(parts, doc.Certified)
}

// hardKills kills runs and ablations at seeded moments, up to four times each,
// and requires them to end as if nothing had happened.
func hardKills(t testing.TB, keepcut string, kills int) (runs, lost int) {
	rng := rand.New(rand.NewPCG(1, 1))
	finish := func(p *project, args []string) *result.Document {
		var doc result.Document
		if out, _ := p.exec(0, keepcut, append(args, "--json")...); json.Unmarshal([]byte(out), &doc) != nil {
			t.Fatal(out)
		}
		return &doc
	}
	for ; kills > 0; runs++ {
		args := []string{"run", "--runs", "10"}
		if runs%2 == 1 {
			args = []string{"ablate"}
		}
		args = append(args, "--yes", "-j", "2", "--seed", strconv.Itoa(runs))
		unbroken := finish(killable(t), args)
		p, journals := killable(t), []string{}
		starts := func() int {
			log, _ := os.ReadFile(filepath.Join(p.dir, "log/starts"))
			return len(log)
		}
		for n := 0; n < 4 && kills > 0; n, kills = n+1, kills-1 {
			cmd, _ := p.start(keepcut, args...)
			// Some trials in, and then anywhere in the course of one.
			target := starts() + rng.IntN(unbroken.Trials/5)
			eventually(func() bool { return starts() >= target })
			time.Sleep(time.Duration(rng.IntN(20_000)) * time.Microsecond)
			p.kill(cmd)
			if stored := store.List(store.Root(p.dir)); len(stored) > 0 {
				journal, _ := os.ReadFile(filepath.Join(stored[0].Dir, "trials.jsonl"))
				journals = append(journals, string(journal[:strings.LastIndexByte(string(journal), '\n')+1]))
				args = append(args, "--resume")
			}
		}
		doc := finish(p, args)
		if got, want := conclusion(doc), conclusion(unbroken); got != want {
			t.Errorf("%q: got %s, want %s", args, got, want)
		}
		journal, _ := os.ReadFile(filepath.Join(doc.Dir, "trials.jsonl"))
		for _, earlier := range journals {
			if !strings.HasPrefix(string(journal), earlier) {
				t.Errorf("%q: a finished trial was lost", args)
			}
		}
		ids := map[int]bool{}
		for line := range strings.Lines(string(journal)) {
			var r spec.Record
			if err := json.Unmarshal([]byte(line), &r); err != nil || ids[r.ID] {
				t.Errorf("%q: trial %d is there twice, or damaged: %v", args, r.ID, err)
			}
			ids[r.ID] = true
		}
		// Only what was in flight at a kill may have been started and not counted.
		cutOff := starts() - doc.Trials
		for _, c := range doc.Cells {
			cutOff += c.Error
		}
		lost += cutOff
		if cutOff < 0 || cutOff > 2*len(journals) || len(ids) != doc.Trials {
			t.Errorf("%q: %d starts for %d trials, after %d kills", args, starts(), doc.Trials, len(journals))
		}
	}
	return runs, lost
}

// BenchmarkPluginEvalOverhead runs one case 24 times in three ways, and reports the CPU that each tool adds.
func BenchmarkPluginEvalOverhead(b *testing.B) {
	testkit.Need(b, "claude")
	keepcut := release(b)
	var bare, theirs, ours time.Duration
	round := 0
	for b.Loop() {
		p := newProject(b, kit(map[string]string{"evals/a/case.yaml": "schema_version: '1.1'\nname: a\nruns: 24\n" +
			"execution: {prompt: Go., allowed_tools: [Write]}\n" +
			"graders: [{name: a, type: regex, pattern: Done}, {name: b, type: file_exists, path: a.txt}]\n"}))
		p.env = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		p.useClaude(
			serve(
				b,
				&scripted.Model{Script: spec.Script{call("Write", `{"file_path":"a.txt","content":"a"}`), call("Read", `{"file_path":"a.txt"}`)}},
				nil,
			),
		)
		flags := []string{"--ablation", "none", "--allow-tools", "Write", "--threshold", "1", "--trust-plugin", "--no-publish"}
		ways := []func(){
			func() {
				bare += p.measure("bash", "-c", `for ((i = 0; i < 24; i++)); do (export HOME=$(mktemp -d); cd "$(mktemp -d)"
					echo Go. | claude -p --output-format stream-json --verbose --permission-mode dontAsk --plugin-dir "$0" \
						--tools Agent,Glob,Grep,Read,Skill,ToolSearch,Write --allowedTools Read,Write) || exit; done`, p.dir).cpu
			},
			func() { theirs += p.measure("claude", append([]string{"plugin", "eval", "."}, flags...)...).cpu },
			func() { ours += p.measure(keepcut, append([]string{"run", "--yes"}, flags...)...).cpu },
		}
		// The machine's speed drifts by more than keepcut adds, so each way takes its turn to be first.
		for i := range ways {
			ways[(round+i)%len(ways)]()
		}
		round++
	}
	each := func(d time.Duration) float64 { return d.Seconds() / float64(b.N) }
	b.ReportMetric(each(bare), "bare-cpu-s")
	b.ReportMetric(each(theirs-bare), "plugin-eval-adds-s")
	b.ReportMetric(each(ours-bare), "keepcut-adds-s")
	b.ReportMetric(float64(ours-bare)/float64(theirs-bare), "share")
}
