package conduct

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

func TestARunThatCannotBeResumedNamesReuse(t *testing.T) {
	was := spec.Plan{Run: "r1", Keepcut: "1.0"}
	message := cannotResume(was, "1.0", slices.Repeat([]string{"a change"}, 12)).Error()
	if strings.Count(message, "a change") != 10 || !strings.Contains(message, "and 2 more") || !strings.Contains(message, "--reuse") {
		t.Errorf("want ten changes, a count of the rest, and --reuse:\n%s", message)
	}
	if strings.Contains(message, "keepcut 1.0") {
		t.Errorf("the version is named although it is the same:\n%s", message)
	}
	message = cannotResume(was, "2.0", []string{"a change"}).Error()
	if !strings.Contains(message, "keepcut 1.0 started the run") || !strings.Contains(message, "--reuse") {
		t.Errorf("want the earlier version, and --reuse:\n%s", message)
	}
}

func TestResumeCommand(t *testing.T) {
	o := Options{ProjectDir: "/project"}
	usual := &store.Run{Dir: filepath.Join(store.Root("/project"), "r1"), Plan: spec.Plan{Command: "ablate"}}
	shard := &store.Run{Dir: "/my runs/r1", Plan: spec.Plan{Command: "run", Shard: spec.Shard{Index: 2, Count: 4}}}
	for run, want := range map[*store.Run]string{
		usual: "keepcut ablate --resume",
		shard: "keepcut run --resume --shard 2/4 --out '/my runs'",
	} {
		if got := resumeCommand(run, o); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProblemChanges(t *testing.T) {
	problem := func() ablate.Problem {
		return ablate.Problem{Margin: 0.2, Cases: []ablate.Case{{Names: []int{0}}}}
	}
	if changes := problemChanges(problem(), problem()); changes != nil {
		t.Errorf("equal problems differ: %q", changes)
	}
	for want, change := range map[string]func(*ablate.Problem){
		"the margin was 0.2":       func(p *ablate.Problem) { p.Margin = 0.3 },
		"--cut-untested was false": func(p *ablate.Problem) { p.CutUntested = true },
		"the units changed":        func(p *ablate.Problem) { p.Focused = true },
		"the units that the cases": func(p *ablate.Problem) { p.Cases[0].Names = []int{1} },
	} {
		now := problem()
		change(&now)
		if changes := problemChanges(problem(), now); len(changes) != 1 || !strings.HasPrefix(changes[0], want) {
			t.Errorf("got %q, want only %q", changes, want)
		}
	}
}
