package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/tool/weigh"
)

// BenchmarkCorpusFidelity weighs every instruction set of the corpus on every real CLI. The arms must be
// faithful, and weigh's total within 5% of the difference between full and bare, framing aside.
func BenchmarkCorpusFidelity(b *testing.B) {
	sets, err := os.ReadDir(filepath.Join(testkit.Corpus(b), "instructions"))
	testkit.Check(b, err)
	for _, cli := range append(slices.Sorted(maps.Keys(rootFiles())), "dsh") {
		for _, set := range sets {
			b.Run(cli+"/"+set.Name(), func(b *testing.B) {
				testkit.Need(b, cli)
				p := projectIn(b, testkit.StageCorpus(b, set.Name()), nil)
				p.commit()
				total, difference := p.weighFaithfully(cli)
				framing := 0.0
				if math.Abs(total-difference) > 0.05*difference {
					// What the CLI adds to files that hold next to nothing is its framing.
					hollow(b, p.dir)
					hollowTotal, hollowDifference := p.weighFaithfully(cli)
					framing = hollowDifference - hollowTotal
				}
				b.ReportMetric(total, "weighed")
				b.ReportMetric(difference, "difference")
				b.ReportMetric(framing, "framing")
				if text := difference - framing; math.Abs(total-text) > 0.05*text {
					b.Errorf("weigh counts %.0f tokens, and the requests differ by %.0f, of which %.0f are framing", total, difference, framing)
				}
			})
		}
	}
}

// weighFaithfully returns weigh's total, and the tokens by which the request of full exceeds that of bare.
// It fails the test at a fault, and if anything was predicted or not compared.
func (p *project) weighFaithfully(cli string) (total, difference float64) {
	p.t.Helper()
	out, log := p.exec(0, "keepcut", "weigh", "--json", "--harness", cli)
	var doc weigh.Document
	testkit.Check(p.t, json.Unmarshal([]byte(out), &doc))
	load := doc.Loads[0]
	if load.Predicted != "" || strings.Contains(log, "not compared") {
		p.t.Fatalf("not observed: %s\n%s", load.Predicted, log)
	}
	return float64(load.Instructions), float64(-load.Arms[1].Diff)
}

// hollow reduces each Markdown file in a folder to its front matter, its lines of imports and one word.
func hollow(t testing.TB, dir string) {
	testkit.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".md" {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		_, body := input.FrontMatter(data)
		text := string(data[:body]) + "word\n"
		for line := range strings.Lines(string(data[body:])) {
			if strings.HasPrefix(line, "@") {
				text += line
			}
		}
		return os.WriteFile(path, []byte(text), 0o644)
	}))
}

func BenchmarkWeighLargeRepository(b *testing.B) {
	testkit.Need(b, "claude")
	files := map[string]string{"CLAUDE.md": "Run the linter before every commit.\n"}
	source := strings.Repeat(
		"// Close ends the work.\n// It closes\n// the file.\nfunc (w *Worker) Close() error { return w.file.Close() }\n",
		40,
	)
	for i := range 20_000 {
		files[fmt.Sprintf("part%d/package%d/file%d.go", i/400, i/20, i)] = source
	}
	p := newProject(b, files)
	p.commit()
	used := p.measure(release(b), "weigh", "--harness", "claude")
	b.ReportMetric(used.wall.Seconds(), "s")
	b.ReportMetric(used.cpu.Seconds(), "cpu-s")
}
