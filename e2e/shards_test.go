package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/compat/plugineval"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// wholeAndMerged runs a plan whole and in three shards, requires that both give the same file, and returns the merged run's folder.
func wholeAndMerged(t *testing.T, files map[string]string, name string) string {
	t.Parallel()
	p := newProject(t, files)
	whole := p.result(0, "run", "--runs", "4", "--seed", "1")
	shards := t.TempDir()
	for _, shard := range []string{"3/3", "1/3", "2/3"} {
		p.result(0, "run", "--runs", "4", "--shard", shard, "--out", shards)
	}
	merged := p.result(0, "report", shards, "--out", t.TempDir())
	if !slices.ContainsFunc(whole.Cells, func(c result.Cell) bool { return c.Pass > 0 && c.Fail > 0 }) {
		t.Fatal("no cell has both outcomes, so trials in the wrong order would go unseen")
	}
	read := func(dir string) (doc any) {
		testkit.Check(t, json.Unmarshal([]byte(contentOf(t, dir, name)), &doc))
		return doc
	}
	timesAndPlaces := cmpopts.IgnoreMapEntries(func(key string, _ any) bool {
		return slices.Contains([]string{"generatedAt", "startedAt", "durationMs", "durationSeconds", "label", "tracePath"}, key)
	})
	if diff := cmp.Diff(read(whole.Dir), read(merged.Dir), timesAndPlaces); diff != "" {
		t.Errorf("%s, from the whole run to the merged one:\n%s", name, diff)
	}
	return merged.Dir
}

func TestMergedShardsGiveTheWholeRunsSummary(t *testing.T) {
	const toss = `"expect": {"finalMatches": "heads"}, "rehearsal": [{"bash": "sleep 0"}, {"chance": 0.5, ` +
		`"then": [{"say": "heads"}], "else": [{"say": "tails"}]}]`
	dir := wholeAndMerged(t, map[string]string{
		"keepcut.yaml":     "harness: scripted\narms: {full: {}, off: {}}\n",
		"evals/cases.json": `[{"id": "a", "prompt": "A", ` + toss + `}, {"id": "b", "prompt": "B", ` + toss + `}]`,
	}, "summary.json")
	if samples, _ := filepath.Glob(filepath.Join(dir, "samples/*/*/*.json")); len(samples) != 16 {
		t.Errorf("the samples are %q", samples)
	}
}

func TestMergedShardsGiveTheWholeRunsAggregate(t *testing.T) {
	dir := wholeAndMerged(t, map[string]string{
		"keepcut.yaml": "harness: scripted\n", ".claude-plugin/plugin.json": `{"name": "kit"}`,
		"skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n",
		"evals/a/case.yaml": "schema_version: '1.1'\nexecution: {prompt: Greet me.}\ngraders: [{name: said, type: regex, pattern: hello}]\n" +
			"rehearsal: [{when: Say hello, then: [{say: hello}], else: [{chance: 0.5, then: [{say: hello}], else: [{say: bye}]}]}]\n",
	}, spec.AggregateFile)
	var a plugineval.Aggregate
	testkit.Check(t, json.Unmarshal([]byte(contentOf(t, dir, spec.AggregateFile)), &a))
	var starts, ends []time.Time
	for _, r := range slices.Concat(a.Cases[0].Arms["with"], a.Cases[0].Arms["without"]) {
		starts = append(starts, r.StartedAt)
		ends = append(ends, r.StartedAt.Add(time.Duration(r.Seconds*float64(time.Second))))
		if _, err := os.Stat(r.TracePath); err != nil || !strings.HasPrefix(r.TracePath, dir) {
			t.Errorf("a trace is at %s: %v", r.TracePath, err)
		}
	}
	first := slices.MinFunc(starts, time.Time.Compare)
	last := slices.MaxFunc(ends, time.Time.Compare)
	if !a.StartedAt.Equal(first) || a.Seconds != int(last.Sub(first).Seconds()) {
		t.Errorf("it lasted %d s from %s, and its trials from %s to %s", a.Seconds, a.StartedAt, first, last)
	}
}

// shardExample decodes the YAML block under a heading of the manual, and returns its text and a project to play it in.
func shardExample(t *testing.T, heading string, v any) (string, *project) {
	t.Parallel()
	block := regexp.MustCompile("(?s)## " + heading + "\n.*?```yaml\n(.*?)```").FindStringSubmatch(contentOf(t, "../docs/fleet.md"))
	if block == nil {
		t.Fatalf("docs/fleet.md has no example under %q", heading)
	}
	testkit.Check(t, yaml.Unmarshal([]byte(block[1]), v))
	return block[1], newProject(t, map[string]string{
		"keepcut.yaml": "harness: scripted\n",
		"CLAUDE.md":    "Say apple.\n",
		"evals/a/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: regex, pattern: apple}]\n" +
			"rehearsal: [{when: Say apple, then: [{say: apple}]}]\n",
	})
}

func TestTheManualsGitHubMatrix(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct {
			Strategy struct{ Matrix struct{ Shard []int } }
			Steps    []struct {
				Run  string
				With struct{ Path string }
			}
		}
	}
	text, p := shardExample(t, "A GitHub matrix", &workflow)
	trials := workflow.Jobs["trials"]
	merge := workflow.Jobs["merge"]
	p.commit()
	write(t, p.dir, map[string]string{"CLAUDE.md": "Say pear.\n"})
	p.commit()
	// The merge has no checkout, and gets each artifact in a folder of its own.
	far := newProject(t, nil)
	for _, n := range trials.Strategy.Matrix.Shard {
		p.exec(0, "bash", "-ec", strings.ReplaceAll(trials.Steps[1].Run, "${{ matrix.shard }}", strconv.Itoa(n)))
		paths := strings.Fields(trials.Steps[2].With.Path)
		for _, pattern := range paths[1:] {
			p.exec(0, "bash", "-ec", "rm -r "+strings.TrimPrefix(pattern, "!"))
		}
		if kept, _ := filepath.Glob(filepath.Join(p.dir, paths[0], "*/workspaces")); kept != nil {
			t.Errorf("the upload would follow an agent's links in %s", kept)
		}
		// An upload leaves hidden files out.
		p.exec(
			0,
			"bash",
			"-ec",
			`find "$0" -name '.*' -prune -exec rm -r {} +; mkdir -p "$1"; mv "$0" "$1/$2"`,
			paths[0],
			filepath.Join(far.dir, merge.Steps[0].With.Path),
			fmt.Sprint("shard-", n),
		)
	}
	far.env = []string{"GITHUB_STEP_SUMMARY=summary"}
	if _, log := far.exec(
		1,
		"bash",
		"-ec",
		merge.Steps[1].Run,
	); !strings.Contains(log, "Regression") ||
		!strings.Contains(contentOf(t, far.dir, "summary"), "8/8") {
		t.Errorf("%s\n%s", log, contentOf(t, far.dir, "summary"))
	}
	write(t, far.dir, map[string]string{"matrix.yml": text})
	far.exec(0, testkit.Need(t, "actionlint"), "matrix.yml")
}

func TestTheManualsIndexedJob(t *testing.T) {
	var job struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct{ Containers []struct{ Command []string } }
			}
		}
	}
	_, p := shardExample(t, "A Kubernetes indexed job", &job)
	command := job.Spec.Template.Spec.Containers[0].Command
	for index := range job.Spec.Completions {
		p.env = []string{fmt.Sprint("JOB_COMPLETION_INDEX=", index)}
		p.exec(0, command[0], command[1], strings.ReplaceAll(command[2], " /runs ", " runs "))
	}
	if doc := newProject(t, nil).result(0, "report", filepath.Join(p.dir, "runs"), "--gate"); !doc.Complete || doc.Trials != 16 {
		t.Errorf("%d trials", doc.Trials)
	}
}
