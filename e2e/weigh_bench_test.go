package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// BenchmarkWeighUnits leaves the CLI out, so that only keepcut's own time counts. It should grow in step with the units.
func BenchmarkWeighUnits(b *testing.B) {
	for _, units := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(units), func(b *testing.B) {
			var text strings.Builder
			for i := range units {
				fmt.Fprintf(&text, "# Rule %d\n\nAlways run check number %d before you commit, and say so.\n\n", i, i)
			}
			p := newProject(b, map[string]string{"CLAUDE.md": text.String()})
			p.env = []string{"PATH=" + withoutAgents(b)}
			for b.Loop() {
				p.exec(0, "keepcut", "weigh")
			}
		})
	}
}

// BenchmarkWeighFiles runs Claude Code on a repository of 20,000 files.
func BenchmarkWeighFiles(b *testing.B) {
	testkit.Need(b, "claude")
	files := map[string]string{"CLAUDE.md": "Run the tests before you commit.\n"}
	for i := range 20_000 {
		files[fmt.Sprintf("src/p%d/f%d.go", i/100, i)] = strings.Repeat(fmt.Sprintf("// This is a line of file %d.\n", i), 50)
	}
	p := newProject(b, files)
	p.commit()
	for b.Loop() {
		p.exec(0, "keepcut", "weigh")
	}
}
