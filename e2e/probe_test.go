package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

func (p *project) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

// trivialProbes returns n probes that pass.
func trivialProbes(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("evals/probes/p%04d.sh", i)] = "#!/usr/bin/env bash\n# tier: A\n# source: a lesson\nexit 0\n"
	}
	return files
}

func TestARealScoreboardKeepsItsMeaning(t *testing.T) {
	const board, id = ".oh/evals/RESULTS.md", "curl-bash-safe-alternatives"
	data, err := os.ReadFile(filepath.Join(testkit.Corpus(t), "scoreboards", "mifunedev__openharness", "RESULTS.md"))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{board: string(data)}
	sources := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if cells := strings.SplitN(strings.TrimSuffix(line, " |\n"), " | ", 5); len(cells) == 5 && cells[1] == "A" {
			sources[cells[0][2:]] = cells[4]
			files[".oh/evals/probes/"+cells[0][2:]+".sh"] = "# tier: A\n# source: " + cells[4] + "\n[ ! -e broken ] || { echo it is back " +
				">&2; exit 1; }\n"
		}
	}
	p := newProject(t, files)
	p.exec(0, "keepcut", "probe", "--probe", "boot-lint-glob")
	was := strings.Split(string(data), "\n")
	now := strings.Split(p.read(board), "\n")
	if len(was) != len(now) || len(sources) != 81 || !strings.Contains(sources[id], "|") {
		t.Fatalf("%d probes, and %d lines became %d", len(sources), len(was), len(now))
	}
	for i := range was {
		ran := strings.HasPrefix(was[i], "| boot-lint-glob |")
		piped := strings.HasPrefix(was[i], "| "+id+" |")
		if ran == (was[i] == strings.ReplaceAll(now[i], `\|`, "|")) || piped != strings.Contains(now[i], `\|`) {
			t.Errorf("%s\nbecame\n%s", was[i], now[i])
		}
	}
	write(t, p.dir, map[string]string{"broken": ""})
	stdout, _ := p.exec(1, "keepcut", "probe", "--probe", id)
	if want := "REGRESSIONS (1):\n  - " + id + " (" + sources[id] + "): was PASS, now REGRESSION — it is back\n"; !strings.HasPrefix(
		stdout,
		want,
	) {
		t.Errorf("got\n%swant\n%s", stdout, want)
	}
}

func TestConcurrentProbeRunsLoseNothing(t *testing.T) {
	const n = 16
	p := newProject(t, trivialProbes(n))
	var runs []*exec.Cmd
	for i := range n {
		runs = append(runs, p.command("keepcut", "probe", "--probe", fmt.Sprintf("p%04d", i)))
		if err := runs[i].Start(); err != nil {
			t.Fatal(err)
		}
	}
	failed := slices.DeleteFunc(runs, func(cmd *exec.Cmd) bool { return cmd.Wait() == nil })
	if board := p.read("evals/RESULTS.md"); len(failed) > 0 || strings.Count(board, "| PASS |") != n {
		t.Errorf("%d runs failed, and left\n%s", len(failed), board)
	}
}
