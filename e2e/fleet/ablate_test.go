//go:build unix && integration

package fleet

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A worker does not look for unrun guards or try an idle agent, so what was found must reach it with the plan.
func TestWhatBlocksACutReachesTheWorkers(t *testing.T) {
	r := newRig(t)
	r.worker(2)
	const passes = "execution: {prompt: Go.}\nrehearsal: [{say: GOOD}]\ngraders: [{type: regex, pattern: GOOD, margin: 0.5}]\n"
	m := r.machine(map[string]string{
		"keepcut.yaml":          "harness: scripted\n",
		"CLAUDE.md":             "## Tested\n\nBe nice.\n\n## Idle\n\nNever say BAD.\n\n## Unrun\n\nBe brief.\n",
		"evals/works/case.yaml": "guards: ['CLAUDE.md#tested', 'CLAUDE.md#unrun']\n" + passes,
		"evals/idle/case.yaml": "guards: ['CLAUDE.md#idle']\nexecution: {prompt: Go.}\n" +
			"graders: [{type: regex, pattern: BAD, match: not_contains, margin: 0.5}]\n",
		"evals/unrun/case.yaml": "guards: ['CLAUDE.md#unrun']\n" + passes,
	})
	args := []string{
		"ablate", "--seed", "7", "--case", "works,idle",
		"--unit", "CLAUDE.md#tested", "--unit", "CLAUDE.md#idle", "--unit", "CLAUDE.md#unrun",
	}
	local := m.result(0, "keepcut", args...)
	m.result(3, "keepcut-fleet", append(args, "--max-trials", "2")...)
	remote := m.result(0, "keepcut-fleet", "ablate", "--resume")
	if diff := cmp.Diff(local.Ablation, remote.Ablation); diff != "" {
		t.Error(diff)
	}
	var cut []string
	for _, u := range remote.Units {
		if u.Verdict == ablate.Cut {
			cut = append(cut, u.ID)
		}
	}
	if diff := cmp.Diff([]string{"CLAUDE.md#tested"}, cut); diff != "" {
		t.Errorf("the units that were cut:\n%s", diff)
	}
}

// The search runs in the workflow, so each trial's rule outcomes must reach it, also when the run is resumed.
func TestRuleGradersDecideOnAFleet(t *testing.T) {
	r := newRig(t)
	r.worker(2)
	const examples = "margin: 0.5, follows: [{say: GOOD BRIEF KIND}], breaks: [{say: Hello.}]}\n"
	m := r.machine(map[string]string{
		"keepcut.yaml": "harness: scripted\n",
		"CLAUDE.md":    "## Needed\n\nSay BRIEF.\n\n## Habit\n\nBe good.\n\n## Faulty\n\nBe kind.\n",
		"evals/task/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: regex, pattern: GOOD, margin: 0.5}]\n" +
			"rehearsal: [{when: Say BRIEF, then: [{say: GOOD BRIEF}], else: [{say: GOOD}]}]\n",
		"evals/graders.yaml": "- {name: needed, guards: 'CLAUDE.md#needed', type: regex, pattern: BRIEF, " + examples +
			"- {name: habit, guards: 'CLAUDE.md#habit', type: regex, pattern: GOOD, " + examples +
			"- {name: faulty, guards: 'CLAUDE.md#faulty', type: regex, pattern: ., " + examples,
	})
	m.result(3, "keepcut-fleet", "ablate", "--seed", "7", "--max-trials", "10")
	remote := m.result(0, "keepcut-fleet", "ablate", "--resume")
	var got []ablate.Verdict
	for _, u := range remote.Units {
		got = append(got, u.Verdict)
	}
	if diff := cmp.Diff([]ablate.Verdict{ablate.Keep, ablate.Cut, ablate.Untested}, got); diff != "" {
		t.Errorf("%s%+v", diff, remote.Units)
	}
}

func TestAnEditIsCertifiedOnAFleet(t *testing.T) {
	r := newRig(t)
	r.worker(2)
	m := r.machine(map[string]string{
		"keepcut.yaml": "harness: scripted\n",
		"CLAUDE.md":    "## Needed\n\nSay BRIEF, whenever you are asked to go.\n",
		"evals/task/case.yaml": "guards: ['CLAUDE.md#needed']\nexecution: {prompt: Go.}\ngraders: [{type: regex, pattern: BRIEF}]\n" +
			"rehearsal: [{when: Say BRIEF, then: [{say: BRIEF}], else: [{say: Well.}]}]\n",
	})
	m.run(0, "bash", "-ec", "git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m start\n"+
		"printf '## Needed\\n\\nSay BRIEF.\\n' >CLAUDE.md")
	m.result(3, "keepcut-fleet", "certify", "--max-trials", "5")
	remote := m.result(0, "keepcut-fleet", "certify", "--resume", "--max-trials", "30")
	if remote.Verdict != ablate.EditCertified || len(remote.Checks) != 1 {
		t.Errorf("got %+v", remote.Certificate)
	}
}
